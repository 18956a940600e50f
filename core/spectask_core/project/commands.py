"""The config's commands, which count only once the person has accepted them.

That holds for a new clone too, since its config was written by somebody else.
"""

import msgspec

from spectask_core.errors import LedgerDamage
from spectask_core.project.accepted import name_in
from spectask_core.project.config import Commands
from spectask_core.project.roots import ledger_of
from spectask_core.storage.ledger import read_undamaged
from spectask_core.wording import printable_command

COMMANDS = ".commands"  # the ending of their file, beside the ledger's copy of the config


def _commands_name(root: str) -> str:
    return name_in(ledger_of(root), root).removesuffix(".json") + COMMANDS


def accepted_commands(root: str) -> Commands:
    """Returns the accepted commands of this workspace's own config. Raises LedgerDamage."""
    path = f"{ledger_of(root).folder}/{_commands_name(root)}"
    try:
        return msgspec.convert(read_undamaged(path) or {}, Commands)
    except msgspec.ValidationError:
        raise LedgerDamage(path) from None


def accept_commands(root: str, commands: Commands) -> None:
    """Stores the commands as accepted by the person. Raises OSError."""
    ledger_of(root).write(_commands_name(root), msgspec.to_builtins(commands))


def commands_as_lines(commands: Commands) -> list[str]:
    lines = [f"checks.commands: {printable_command(each)}" for each in commands.checks.commands]
    lines += ["checks.automatic: true"] if commands.checks.automatic else []
    return lines + [
        f"worktrees.setup: {printable_command(each)}" for each in commands.worktrees.setup
    ]

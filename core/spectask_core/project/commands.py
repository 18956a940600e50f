"""The config's commands, which count only once the person has accepted them.

That holds for a new clone too, since its config was written by somebody else.
"""

import json
import re
from contextlib import suppress

import msgspec

from spectask_core.errors import Damaged, LedgerDamage
from spectask_core.project.accepted import name_in
from spectask_core.project.config import Commands, commands_in, parse_config
from spectask_core.project.roots import ledger_of
from spectask_core.storage.ledger import read_whole
from spectask_core.wording import spelled_out

COMMANDS = ".commands"  # the ending of their file, beside the ledger's copy of the config


def commands_name(root: str) -> str:
    return name_in(ledger_of(root), root).removesuffix(".json") + COMMANDS


def accepted_commands(root: str) -> Commands:
    """Returns those of this workspace's own config. Raises LedgerDamage."""
    path = f"{ledger_of(root).folder}/{commands_name(root)}"
    try:
        return msgspec.convert(read_whole(path) or {}, Commands)
    except msgspec.ValidationError:
        raise LedgerDamage(path) from None


def accept_commands(root: str, commands: Commands) -> None:
    """Raises OSError."""
    ledger_of(root).write(commands_name(root), msgspec.to_builtins(commands))


def commands_as_lines(commands: Commands) -> list[str]:
    lines = [f"checks.commands: {spelled_out(each)}" for each in commands.checks.commands]
    lines += ["checks.automatic: true"] if commands.checks.automatic else []
    return lines + [f"worktrees.setup: {spelled_out(each)}" for each in commands.worktrees.setup]


def with_commands(source: str, commands: Commands) -> str:
    """Returns a config's text with these commands. Its other sections keep their comments."""
    from spectask_core.storage.yaml_writer import dump_yaml

    edited = source
    wanted = dict(parse_config(source))
    for name in Commands.__struct_fields__:
        section = getattr(commands, name)
        if section == getattr(commands_in(source), name):
            continue
        edited = re.sub(rf"(?m)^{name}[ \t]*:.*\n?(?:(?:\r?\n)*[ \t].*\n?)*", "", edited)
        wanted.pop(name, None)
        if section != getattr(Commands(), name):
            wanted[name] = json.loads(msgspec.json.encode(section))
            edited = f"{edited.rstrip()}\n\n{dump_yaml({name: wanted[name]})}".lstrip()
    with suppress(Damaged):
        if parse_config(edited) == wanted:
            return edited
    return dump_yaml(wanted)  # its layout has no lines to replace

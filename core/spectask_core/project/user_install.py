"""Repositories that are supervised because the person has connected a host in their own settings.

Such a repository has no config, so its ledger says that the safe settings are in force. The tool
hook imports this, so it stays light.
"""

import os

from spectask_core.project.roots import ledger_of
from spectask_core.storage.files import content_of, list_folder, remove, write_durably
from spectask_core.storage.ledger import Ledger

_ADOPTED = "adopted"  # empty files in a repository's ledger
LEFT_OUT = "left-out"
SAFE_SETTINGS = "approvals: {require_human: true}\ncompletion: {requires_human: true}\n"
_EXCLUDES = b"""# spectask: task records and locks stay out of commits
/spec-task/*/
/spec-task/.*
/memory/task-history/
/memory/task-lessons/
.*.flock
.*.turn
"""


def own_ledger() -> Ledger:
    """Returns the person's own ledger, which belongs to no project."""
    import platformdirs

    return Ledger(f"{platformdirs.user_state_dir('spectask')}/install", os.path.expanduser("~"))


def connected_hosts() -> list[str]:
    return sorted(list_folder(f"{own_ledger().folder}/hosts"))


def is_adopted(root: str) -> bool:
    return os.access(f"{ledger_of(root).folder}/{_ADOPTED}", os.F_OK)


def is_left_out(root: str) -> bool:
    return os.access(f"{ledger_of(root).folder}/{LEFT_OUT}", os.F_OK)


def may_be_adopted(root: str) -> bool:
    """Returns whether the repository is to be adopted, provided that it has no config."""
    ledger = ledger_of(root)
    if ledger.tree is None or is_adopted(root) or not connected_hosts():
        return False
    # A home folder under git holds every other folder, and is no project.
    return os.path.realpath(ledger.top) != os.path.realpath(own_ledger().top)


def adopt(root: str) -> None:
    """Puts the safe settings in force. It writes only into git's own folder."""
    ledger = ledger_of(root)
    assert ledger.tree
    if _EXCLUDES not in content_of(exclude := f"{ledger.tree.common_dir}/info/exclude"):
        os.makedirs(os.path.dirname(exclude), exist_ok=True)
        with open(exclude, "ab") as file:
            file.write(b"\n" + _EXCLUDES)
    ledger.write(_ADOPTED, "")


def end_adoption(root: str) -> None:
    """Undoes `adopt`, so that the project's own settings count from now on. Raises OSError."""
    ledger = ledger_of(root)
    if ledger.tree and remove(f"{ledger.folder}/{_ADOPTED}"):
        exclude = f"{ledger.tree.common_dir}/info/exclude"
        if _EXCLUDES in (rules := content_of(exclude)):
            write_durably(exclude, rules.replace(b"\n" + _EXCLUDES, b"").replace(_EXCLUDES, b""))

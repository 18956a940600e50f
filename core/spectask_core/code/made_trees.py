"""The ledger's records of the work trees that spectask created. It removes no other tree."""

from collections.abc import Iterable
from contextlib import suppress

import msgspec
from msgspec import Struct

from spectask_core.code.patch import FilePatch
from spectask_core.code.snapshots import birth_of
from spectask_core.code.versions import Version
from spectask_core.storage.files import digest
from spectask_core.storage.ledger import ledger_in
from spectask_core.storage.repository import WorkTree

MADE = "made"  # in the ledger
_REMOVED = "removed"


class Window(Struct, frozen=True):
    """The tmux pane in which a tree's agent was started."""

    socket: str
    pane: str
    process: str


class MadeTree(Struct, frozen=True, omit_defaults=True):
    birth: int
    branch: str
    source_branch: str
    work: str  # for which it was made; see `ledger.file_name`
    start: str = ""  # the commit
    is_ready: bool = False
    # What differed from that when the set-up was done. An ignored folder ends with a slash.
    seeded: dict[str, Version] = {}
    window: Window | None = None
    removed_at: str = ""  # the branch's commit, from just before the tree is removed

    def has_copied(self, file: FilePatch) -> bool:
        """Whether the set-up added this file, which the branch lacks. It may hold a secret."""
        folders = tuple(path for path in self.seeded if path.endswith("/"))
        return not file.base.mode and (file.path in self.seeded or file.path.startswith(folders))


def _made_name(tree: WorkTree) -> str:
    return f"{MADE}/{digest(tree.id)}"


def made_tree(tree: WorkTree) -> MadeTree | None:
    """Returns the tree's record, or None if spectask did not create it.

    A tree that someone has created in place of ours has no record.
    """
    with suppress(msgspec.ValidationError):
        made = msgspec.convert(ledger_in(tree).read(_made_name(tree)), MadeTree)
        return made if made.birth == birth_of(tree) else None
    return None


def note_made_tree(tree: WorkTree, made: MadeTree) -> None:
    """Saves the record of a tree that spectask created. Raises OSError."""
    ledger_in(tree).write(_made_name(tree), msgspec.to_builtins(made))


def note_removal(tree: WorkTree, made: MadeTree) -> None:
    """Records that spectask removed the tree that it created for this work. Raises OSError."""
    ledger_in(tree).write(f"{_REMOVED}/{made.work}", tree.id)


def was_removed_by_us(home: WorkTree, tree_id: str, work_names: Iterable[str]) -> bool:
    """Returns whether we removed that tree, which we had made for work of one of these names."""
    return any(ledger_in(home).read(f"{_REMOVED}/{name}") == tree_id for name in work_names)

"""A work tree at one moment: its commit, and the files that differ from that."""

from typing import NamedTuple

from msgspec import Struct

from spectask_core.code.versions import Version, is_aside
from spectask_core.storage.files import signature
from spectask_core.storage.repository import WorkTree


class Dirty(NamedTuple):
    committed: Version
    on_disk: Version


class TreeSnapshot(Struct, frozen=True, omit_defaults=True):
    head: str = ""  # empty before the first commit
    branch: str = ""
    last_move: str = ""  # stands for the latest entry of HEAD's reflog
    is_merging: bool = False
    files: dict[str, Dirty] = {}
    ignored_folders: tuple[str, ...] = ()  # each ends with a slash
    excludes: tuple[str, ...] = ()  # the rules in `info/exclude`
    hidden: tuple[str, ...] = ()  # of the files, those that an agent's own ignore rules hide
    is_rebasing: bool = False
    nested: "dict[str, TreeSnapshot]" = {}  # submodules and nested repositories, by path


class TimedSnapshot(NamedTuple):
    snapshot: TreeSnapshot
    time: float  # at which taking it began


def birth_of(tree: WorkTree) -> int:
    """Returns a linked tree's creation time, which tells it from an earlier one of its name."""
    return signature(f"{tree.git_dir}/commondir")[0]


def aside_in(snapshot: TreeSnapshot) -> dict[str, Dirty]:
    """Returns the files that no commit would have, such as ignored ones."""
    return {path: each for path, each in snapshot.files.items() if is_aside(each.on_disk)}

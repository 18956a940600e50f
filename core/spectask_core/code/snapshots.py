"""A work tree at one moment: its commit, and the files that differ from that."""

import os
from contextlib import suppress
from typing import NamedTuple

import msgspec
from msgspec import Struct

from spectask_core.code.store import ContentStore
from spectask_core.code.versions import Version, as_json, is_aside
from spectask_core.storage.files import digest, write_disposable
from spectask_core.storage.ledger import read_json

SNAPSHOTS = "snapshots"  # in the store


class Dirty(NamedTuple):
    committed: Version
    on_disk: Version


class TreeSnapshot(Struct, frozen=True, omit_defaults=True):
    head: str = ""  # empty before the first commit
    branch: str = ""
    last_move: str = ""  # stands for the latest entry of HEAD's reflog
    is_merging: bool = False
    birth: int = 0  # tells a linked work tree from an earlier one of the same name
    files: dict[str, Dirty] = {}
    ignored_folders: tuple[str, ...] = ()  # each ends with a slash
    excludes: tuple[str, ...] = ()  # the rules in `info/exclude`
    hidden: tuple[str, ...] = ()  # of the files, those that the work's own ignore rules hide
    is_rebasing: bool = False
    arrivals: int = 0  # the length of the tree's journal; see `arrivals`
    nested: "dict[str, TreeSnapshot]" = {}  # submodules and nested repositories, by path


class TimedSnapshot(NamedTuple):
    """A snapshot, with the time at which taking it began."""

    snapshot: TreeSnapshot
    time: float


def save_snapshot(store: ContentStore, snapshot: TreeSnapshot) -> str:
    """Returns its name."""
    data = as_json(snapshot)
    name = digest(data.decode())
    if not os.path.exists(path := f"{store.folder}/{SNAPSHOTS}/{name}"):
        write_disposable(path, data)
    return name


def load_snapshot(store: ContentStore, name: str) -> TreeSnapshot | None:
    with suppress(msgspec.ValidationError):
        return msgspec.convert(read_json(f"{store.folder}/{SNAPSHOTS}/{name}"), TreeSnapshot)
    return None


def aside_in(snapshot: TreeSnapshot) -> dict[str, Dirty]:
    """Returns the files that no commit ever has, such as ignored ones."""
    return {path: each for path, each in snapshot.files.items() if is_aside(each.on_disk)}

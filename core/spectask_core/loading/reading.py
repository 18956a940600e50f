"""Reading a whole project once, for a person's command."""

import os
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from spectask_core.errors import as_refusal
from spectask_core.items.base import ItemKey
from spectask_core.items.naming import distinct_targets
from spectask_core.items.snapshot import Snapshot, WorkspaceView
from spectask_core.items.unreadable import BrokenProject
from spectask_core.loading.loader import Loader
from spectask_core.loading.roster import Roster
from spectask_core.loading.safeguards import load_alarms, load_ledger_faults
from spectask_core.project.census import Census
from spectask_core.project.config import Config
from spectask_core.project.discovery import EVERYWHERE, QUICK_LOOK
from spectask_core.project.known_projects import known_projects
from spectask_core.project.roots import ledger_of, workspace_name
from spectask_core.project.workspaces import is_linked, project_roots
from spectask_core.sessions.open_turns import wait_for_turn_ends
from spectask_core.storage.files import signature

GONE = "its folder has been moved or deleted"


def read_snapshot(named: list[str]) -> Snapshot:
    """Reads the named workspaces and all that belong with them. It changes nothing."""
    roots = project_roots(named, EVERYWHERE)
    for ledger in {ledger_of(root).folder: ledger_of(root) for root in roots}.values():
        with suppress(OSError):  # the sessions belong to another user
            wait_for_turn_ends(ledger)
    census = Census(thorough=True)
    loaders = [Loader(root) for root in roots]
    for loader in loaders:
        is_searched = loader.root in named or not is_linked(loader.root)
        for _ in loader.load_all(EVERYWHERE if is_searched else QUICK_LOOK, census):
            pass
        load_ledger_faults(loader)
        load_alarms(loader)
    views = views_of(loaders, named)
    agents = Roster().agents([ledger_of(root) for root in roots], views, time.time())
    return Snapshot(views, "read", agents=agents)


def views_of(loaders: Sequence[Loader], named: Collection[str]) -> tuple[WorkspaceView, ...]:
    """Returns the loaders' views, with distinct targets.

    Work trees and nested repositories that hold no work are left out.
    """
    targets = distinct_targets([loader.view() for loader in loaders])
    for loader, own in zip(loaders, targets, strict=True):
        loader.set_targets(own)
    views = [loader.view() for loader in loaders]
    shown = [
        view
        for view in views
        if not view.is_empty or (view.root in named and not is_linked(view.root))
    ]
    return tuple(shown or views[:1])


def read_everywhere() -> Snapshot:
    """Reads all known projects. One that is broken or gone becomes a row, and stops no other."""
    roots = known_projects()
    broken = {root: GONE for root in roots if not os.path.isdir(root)}
    try:
        snapshot = read_snapshot([root for root in roots if root not in broken])
    except Exception:
        broken = broken_among(roots)
        snapshot = read_snapshot([root for root in roots if root not in broken])
    return replace(snapshot, workspaces=(*snapshot.workspaces, *broken_views(broken)))


def broken_among(roots: Iterable[str]) -> dict[str, str]:
    """Reads each project by itself, and maps those that fail to the cause."""
    broken = {}
    for root in roots:
        try:
            if os.path.isdir(root):
                read_snapshot([root])
            else:
                broken[root] = GONE
        except Exception as error:
            broken[root] = as_refusal(error).message
    return broken


def broken_views(broken: dict[str, str]) -> Iterator[WorkspaceView]:
    for root, cause in broken.items():
        since = signature(os.path.dirname(root))[0] / 1e9
        item = BrokenProject(
            ItemKey(f"{root} broken"), root, workspace_name(root), root, cause, since
        )
        yield WorkspaceView(root, Config(), {}, {}, (item,), "", "", config_is_broken=True)

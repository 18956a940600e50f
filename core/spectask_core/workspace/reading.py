"""Reading a whole project once: for a person's command, or for an agent in one work tree."""

import os
import time
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from spectask_core.storage.files import is_within
from spectask_core.storage.repository import same_place_in, work_tree_of
from spectask_core.tasks.layout import TASKS_FOLDER, task_names
from spectask_core.workspace.agents.roster import Roster
from spectask_core.workspace.census import Census
from spectask_core.workspace.discovery import QUICK_LOOK
from spectask_core.workspace.items.run import RunItem
from spectask_core.workspace.loader import Loader, read_workspace
from spectask_core.workspace.migration import take_over_old_state
from spectask_core.workspace.naming import distinct_targets
from spectask_core.workspace.project import is_linked, project_roots
from spectask_core.workspace.roots import ledger_of
from spectask_core.workspace.snapshot import Snapshot, Task, WorkspaceView

EVERYWHERE = float("inf")


def read_snapshot(named: list[str]) -> Snapshot:
    """Of the named workspaces and all that belong with them."""
    roots = project_roots(named, EVERYWHERE)
    for root in roots:
        take_over_old_state(root)
    census = Census(thorough=True)
    loaders = [Loader(root) for root in roots]
    for loader in loaders:
        is_searched = loader.root in named or not is_linked(loader.root)
        for _ in loader.load_all(EVERYWHERE if is_searched else QUICK_LOOK, census):
            pass
    views = views_of(loaders, named)
    agents = Roster().agents([ledger_of(root) for root in roots], views, time.time())
    return Snapshot(views, "read", agents=agents)


def views_of(loaders: Sequence[Loader], named: Collection[str]) -> tuple[WorkspaceView, ...]:
    """With distinct targets, and without the empty work trees and nested repositories."""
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


def read_for_agent(root: str, budget: float, own_work: str = "") -> WorkspaceView:
    """What lives in its workspace or has a copy there, unassigned tasks, and its own work."""
    census = Census(thorough=budget == EVERYWHERE)
    here = read_workspace(root, budget, census)
    tree = work_tree_of(root)
    if tree is None or not tree.has_siblings():
        return here
    names = set(task_names(f"{root}/{TASKS_FOLDER}"))
    tasks = {}
    workflows = {}
    for sibling in census.trees_beside(tree):
        if sibling.id == tree.id:
            continue
        there = read_workspace(
            same_place_in(sibling, root), 0 if is_linked(sibling.top) else QUICK_LOOK, census
        )
        for name, task in there.tasks.items():
            is_shared = name in names or is_unassigned(task)
            if is_within(own_work, task.folder) or (is_shared and name not in tasks):
                tasks[name] = task
        for file, item in there.workflows.items():
            copy = same_place_in(tree, file)
            has_copy = os.path.lexists(copy) and copy not in here.workflows
            if has_copy or os.path.dirname(file) == own_work:
                workflows[file] = item
    return replace(here, tasks=tasks | here.tasks, workflows=workflows | here.workflows)


def is_unassigned(task: Task) -> bool:
    return any(isinstance(run, RunItem) and run.is_unassigned for run in task.runs[-1:])

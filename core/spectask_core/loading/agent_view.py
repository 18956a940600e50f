"""Reading a project once, for an agent in one work tree. The prompt hook imports this."""

import os

from msgspec.structs import replace

from spectask_core.assessment import Party
from spectask_core.items.run import RunItem
from spectask_core.items.snapshot import WorkspaceView
from spectask_core.items.task_folders import Task
from spectask_core.loading.loader import Loader, read_workspace
from spectask_core.project.census import Census
from spectask_core.project.discovery import EVERYWHERE, QUICK_LOOK
from spectask_core.project.workspaces import is_linked
from spectask_core.sessions.bindings import SessionWork
from spectask_core.storage.files import is_within
from spectask_core.storage.repository import same_place_in, work_tree_of
from spectask_core.tasks.layout import TASKS_FOLDER, task_names


def read_for_session(root: str, own: SessionWork | None) -> WorkspaceView:
    """Returns only the session's own work while that is under way, else all that it can see.

    Other work does not concern a session that is busy with its own, so it is not read.
    """
    if own and _is_under_way(own, home := _read_work_alone(own)):
        here = _read_config_alone(root)
        return replace(here, tasks=home.tasks, workflows=home.workflows)
    return read_for_agent(root, QUICK_LOOK, own.folder if own else "")


def _read_work_alone(work: SessionWork) -> WorkspaceView:
    """Returns a view of this work alone. A task comes with its whole family."""
    loader = Loader(work.root, with_cache=False)
    loader.load_config()
    if work.is_workflow:
        loader.load_workflow(work.unit())
    else:
        loader.load_task(os.path.basename(work.unit()))
    return loader.view()


def _read_config_alone(root: str) -> WorkspaceView:
    loader = Loader(root, with_cache=False)
    loader.load_config()
    return loader.view()


def _is_under_way(work: SessionWork, home: WorkspaceView) -> bool:
    return any(
        item.work_folder == work.folder
        and item.assessment.waits_for in (Party.AGENT, Party.OTHER_WORK)
        for item in (*home.active_runs, *home.readable_workflows())
    )


def read_for_agent(root: str, budget: float, own_work: str = "") -> WorkspaceView:
    """Returns the work that an agent in this workspace can see.

    That is what lives there or has a copy there, unassigned tasks, and the agent's own work.
    """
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
            is_shared = name in names or _is_unassigned(task)
            if is_within(own_work, task.folder) or (is_shared and name not in tasks):
                tasks[name] = task
        for file, item in there.workflows.items():
            copy = same_place_in(tree, file)
            has_copy = os.path.lexists(copy) and copy not in here.workflows
            if has_copy or os.path.dirname(file) == own_work:
                workflows[file] = item
    return replace(here, tasks=tasks | here.tasks, workflows=workflows | here.workflows)


def _is_unassigned(task: Task) -> bool:
    latest = task.runs[-1:] if task.is_live else ()
    return any(isinstance(run, RunItem) and run.is_unassigned for run in latest)

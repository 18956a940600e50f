"""Which rows the tree has, under the folds and the filter."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from spectask_core.items.base import Item, ItemKey
from spectask_core.items.snapshot import Snapshot, WorkspaceView
from spectask_core.items.task_folders import Task
from spectask_core.project.roots import workspace_name
from spectask_core.tasks.layout import TASKS_FOLDER
from spectask_tui.presenters.registry import presenter_of
from spectask_tui.views.names import shown_workspace

_OPEN_AT_FIRST_UP_TO = 12  # children


class Filter:
    """A typed filter. All of its words must occur, and one of its `status:` words must match."""

    def __init__(self, text: str = "") -> None:
        self.text = text.strip()
        self.holder_names: dict[str, str] = {}  # so that an agent's name finds its work
        words = self.text.casefold().split()
        self.words = [word for word in words if not word.startswith("status:")]
        lists = [word.removeprefix("status:") for word in words if word not in self.words]
        self.statuses = tuple(status for each in lists for status in each.split(",") if status)

    def __bool__(self) -> bool:
        return bool(self.words or self.statuses)

    def finds(self, *texts: str) -> bool:
        searched = " ".join(texts).casefold()
        return all(word in searched for word in self.words)

    def accepts(self, item: Item, inbox_kind: str = "", reason: str = "") -> bool:
        presenter = presenter_of(item)
        names = (*presenter.status_names(item), inbox_kind)
        if self.statuses and not any(name.casefold().startswith(self.statuses) for name in names):
            return False
        workspace = workspace_name(item.root)
        holder = self.holder_names.get(item.key, "")
        return self.finds(*presenter.search_texts(item), holder, workspace, inbox_kind, reason)


class Row(NamedTuple):
    key: str
    depth: int
    item: Item | None = None
    is_open: bool | None = None  # None where there is nothing to fold
    label: str = ""  # of a row that is no item
    note: str = ""


Branch = Task | Item


def _key_of(branch: Branch) -> str:
    return branch.folder if isinstance(branch, Task) else branch.key


def ended_key(root: str) -> str:
    return ItemKey(root).with_task("\0ended")


class Outline:
    def __init__(self) -> None:
        # Whether each row is open. It is set when first shown, so that a refresh never refolds.
        self.folds: dict[str, bool] = {}
        self.filter = Filter()
        self.selected = ""
        self.pinned = ""  # work that ends while it is selected stays where it is
        self.unreviewed: frozenset[str] = frozenset()  # top-level work that stays in view
        self.attended: set[str] = set()  # top-level work that has a live agent
        self.queued: dict[str, int] = {}  # the place of each in the queue
        self.starting: frozenset[str] = frozenset()  # agents whose work has their row already

    def rows(self, snapshot: Snapshot) -> list[Row]:
        """Returns the tree's rows. Work with an agent is first, so that a short screen shows it."""
        self.attended = {
            top_key(snapshot.workspace_of(item), key)
            for key in snapshot.holder_names
            if (item := snapshot.find(key))
        }
        return self.with_agents(snapshot, self.rows_of_work(snapshot))

    def rows_of_work(self, snapshot: Snapshot) -> list[Row]:
        if len(snapshot.workspaces) == 1:
            return list(self.rows_of(snapshot.workspaces[0], 0))
        alone, groups = [], []
        for workspace in snapshot.workspaces:
            is_open = self.folds.get(workspace.root, True) or bool(self.filter)
            inner = list(self.rows_of(workspace, 1)) if is_open else []
            if workspace.work_tree and len(inner) == 1 and inner[0].key in self.attended:
                alone.append(inner[0]._replace(depth=0))  # a heading would only repeat it
            elif inner or not self.filter:
                note = _note_on(workspace, snapshot.workspaces)
                groups += [
                    Row(workspace.root, 0, None, is_open, shown_workspace(workspace.root), note),
                    *inner,
                ]
        return alone + groups

    def with_agents(self, snapshot: Snapshot, work: list[Row]) -> list[Row]:
        """Returns the rows with those of agents that have no work added.

        A subagent goes under the row of its parent, and the others go at the top.
        """
        rows = list(work)
        at_top = 0
        for agent in snapshot.agents_without_work:
            if agent.key in self.starting:
                continue
            if self.filter and not (agent.key == self.selected or self.filter.accepts(agent)):
                continue
            parent = snapshot.agents_by_key.get(agent.parent_key)
            keys = (parent.key, *parent.work) if parent else ()
            above = (
                next((at for at, row in enumerate(rows) if row.key in keys), None) if keys else None
            )
            if above is None:
                place, depth = at_top, 0
            else:
                place, depth = above + 1, rows[above].depth + 1
                while place < len(rows) and rows[place].depth >= depth:
                    place += 1
            rows.insert(place, Row(agent.key, depth, agent))
            at_top += above is None or above < at_top
        return rows

    def rows_of(self, workspace: WorkspaceView, depth: int) -> Iterator[Row]:
        nested: dict[str, list[Branch]] = {}
        live: list[Branch] = [item for item in workspace.others if item.is_live]
        ended: list[Branch] = [item for item in workspace.others if not item.is_live]
        for workflow in workspace.workflows.values():
            if holder := workspace.task_holding(workflow.file):
                nested.setdefault(holder.folder, []).append(workflow)
            elif workflow.is_live or workflow.key == self.pinned or workflow.key in self.unreviewed:
                live.append(workflow)
            else:
                ended.append(workflow)
        kept = _live_workflow_tops(workspace) | self.unreviewed
        tasks = {task.folder: task for task in workspace.live_tasks}
        tasks |= {
            key: task for key in (*kept, self.pinned) if (task := workspace.task_holding(key))
        }
        live += (tasks[folder] for folder in sorted(tasks))
        if self.attended or self.queued:
            live.sort(key=lambda branch: self.rank(_key_of(branch)))
        for branch in live:
            yield from self.unfold(branch, depth, nested)
        key = ended_key(workspace.root)
        count = len(ended) + len(workspace.tasks) - len(tasks)
        is_open = self.folds.get(key, False) or bool(self.filter)
        inner = []
        if is_open:
            rest = (task for task in workspace.tasks.values() if task.folder not in tasks)
            ended += sorted(rest, key=lambda task: -task.updated)
            inner = [row for branch in ended for row in self.unfold(branch, depth + 1, nested)]
        if inner or (count and not self.filter):
            yield Row(key, depth, None, is_open, f"Ended ({count:,})")
            yield from inner

    def rank(self, key: str) -> tuple[bool, int]:
        """Returns a sort key that puts work with an agent first, and then the queue in order."""
        return key not in self.attended, self.queued.get(key, len(self.queued))

    def unfold(self, branch: Branch, depth: int, nested: dict[str, list[Branch]]) -> list[Row]:
        """Returns the row of a branch, and those of its children if it is open."""
        item: Item | None
        parts: list[Branch]
        if isinstance(branch, Task):
            key = branch.folder
            if len(branch.runs) == 1 and not (branch.subtasks or key in nested or self.filter.text):
                return [Row(key, depth, branch.runs[0])]  # common case, at a third of the cost
            item = branch.runs[-1] if branch.runs else None
            parts = [*nested.get(key, ()), *branch.subtasks]
            opens_at_first = bool(parts) and branch.is_live
            parts += reversed(branch.runs[:-1])
            count = len(parts)
        else:
            key = branch.key
            item = branch
            parts = []
            count = branch.part_count
            opens_at_first = presenter_of(branch).opens_at_first(branch)
        is_open = None
        if count:
            opens_at_first = opens_at_first and count <= _OPEN_AT_FIRST_UP_TO
            is_open = self.folds.setdefault(key, opens_at_first) or bool(self.filter)
        if is_open and item:
            parts += item.parts()
        inner = (
            [row for part in parts for row in self.unfold(part, depth + 1, nested)]
            if is_open
            else []
        )
        if self.filter and not (
            inner or key == self.selected or (item and self.filter.accepts(item))
        ):
            return []
        return [Row(key, depth, item, is_open, "" if item else os.path.basename(key)), *inner]

    def reveal(self, workspace: WorkspaceView, key: str) -> None:
        """Opens the folds above an item."""
        path = ItemKey(key).whole
        top = top_key(workspace, key)
        task = workspace.task_holding(top)
        above = (
            [each.folder for each in task.family() if path.startswith(each.folder + "/")]
            if task
            else []
        )
        if path != key:  # a part, so its owner opens too
            above.append(path)
        self.folds |= dict.fromkeys([workspace.root, *above], True)
        if self.is_folded_away(workspace, top) and top != self.pinned:
            self.folds[ended_key(workspace.root)] = True

    def select(self, snapshot: Snapshot, key: str) -> None:
        self.selected = key
        item = snapshot.find(key)
        top = top_key(workspace := snapshot.workspace_of(item), key) if item else ""
        if top != self.pinned:
            self.pinned = top if item and not self.is_folded_away(workspace, top) else ""

    def has_moved(self, snapshot: Snapshot, pinned_before: str) -> bool:
        """Returns whether work that was pinned for the selection now belongs under "Ended"."""
        if pinned_before == self.pinned or not pinned_before:
            return False
        return any(self.is_folded_away(each, pinned_before) for each in snapshot.workspaces)

    def is_folded_away(self, workspace: WorkspaceView, top: str) -> bool:
        return top not in self.unreviewed and _has_ended(workspace, top)


def _note_on(workspace: WorkspaceView, among: tuple[WorkspaceView, ...]) -> str:
    """Returns a workspace's branch, and who decides there unless the header says it for all."""
    differ = len({each.who_decides() for each in among}) > 1
    approver = workspace.who_decides(brief=True)
    if not workspace.branch:
        return approver
    return f"{approver} · {workspace.branch}" if differ else f"on {workspace.branch}"


def _has_ended(workspace: WorkspaceView, top: str) -> bool:
    branch = workspace.task_holding(top) or workspace.workflows.get(top)
    return branch is not None and not branch.is_live and top not in _live_workflow_tops(workspace)


def _live_workflow_tops(workspace: WorkspaceView) -> set[str]:
    """Returns the top-level keys of the live workflows.

    A task stays among the live ones while a workflow in its folder does.
    """
    return {
        top_key(workspace, file)
        for file, workflow in workspace.workflows.items()
        if workflow.is_live
    }


def top_key(workspace: WorkspaceView, key: str) -> str:
    """Returns the key of the top-level task or workflow that an item belongs to."""
    path = ItemKey(key).whole
    container = f"{workspace.root}/{TASKS_FOLDER}/"
    task = workspace.tasks.get(path.removeprefix(container).partition("/")[0])
    return task.folder if task else path

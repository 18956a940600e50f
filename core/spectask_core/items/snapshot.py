"""An immutable snapshot of the open workspaces."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from operator import attrgetter

from msgspec import Struct

from spectask_core.code.ours import holds_tasks
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import Author, Item, ItemKey
from spectask_core.items.run import RunItem
from spectask_core.items.task_folders import Task
from spectask_core.items.unreadable import Unreadable
from spectask_core.items.workflow import WorkflowItem
from spectask_core.project.config import Config
from spectask_core.project.roots import workspace_name
from spectask_core.storage.files import is_within
from spectask_core.tasks.artifacts import Requirements
from spectask_core.tasks.layout import STATUS_FILE, TASKS_FOLDER
from spectask_core.tasks.model import RunStatus


class WorkspaceView(Struct, frozen=True, dict=True):
    root: str
    config: Config
    tasks: dict[str, Task]  # top-level, by name
    workflows: dict[str, WorkflowItem | Unreadable]  # by file
    others: tuple[Item, ...]  # whatever is part of no task or workflow, such as a broken config
    work_tree: str  # its id, if it is a linked work tree
    branch: str  # empty without git, or if HEAD is detached
    config_is_broken: bool

    @property
    def name(self) -> str:
        return workspace_name(self.root)

    @property
    def is_empty(self) -> bool:
        return not (self.tasks or self.workflows or self.others)

    def who_decides(self, *, brief: bool = False) -> str:
        if self.config_is_broken:
            return "broken config" if brief else "tools refuse until the config is fixed"
        return self.config.who_decides(brief=brief)

    @cached_property
    def live_tasks(self) -> list[Task]:
        return [task for task in self.tasks.values() if task.is_live]

    @cached_property
    def tasks_by_age(self) -> list[Task]:
        """Returns the top-level tasks, the most recently written last."""
        return sorted(self.tasks.values(), key=attrgetter("updated"))

    def written_since(self, time: float) -> list[Task]:
        tasks = self.tasks_by_age
        return tasks[bisect_left(tasks, time, key=attrgetter("updated")) :]

    @cached_property
    def live_items(self) -> list[Item]:
        """Returns the live items, without their parts."""
        return [
            *(item for item in self.others if item.is_live),
            *(run for task in self.live_tasks for run in task.live_runs),
            *(item for item in self.workflows.values() if item.is_live),
        ]

    @cached_property
    def live_items_by_key(self) -> dict[str, Item]:
        return {item.key: item for item in self.live_items}

    @cached_property
    def active_runs(self) -> list[RunItem]:
        return [run for task in self.live_tasks for run in task.active_runs]

    def all_tasks(self) -> Iterator[Task]:
        """Yields every task and subtask by name, as the order of reading depends on the cache."""
        for name in sorted(self.tasks):
            yield from self.tasks[name].family()

    def latest_runs(self) -> list[RunItem]:
        latest = (task.runs[-1] for task in self.all_tasks() if task.runs)
        return [item for item in latest if isinstance(item, RunItem)]

    def readable_workflows(self) -> list[WorkflowItem]:
        return [item for item in self.workflows.values() if isinstance(item, WorkflowItem)]

    def problems(self) -> list[Unreadable]:
        return [item for item in self.live_items if isinstance(item, Unreadable)]

    def items(self) -> Iterator[Item]:
        yield from self.others
        for task in self.all_tasks():
            yield from task.runs
        for workflow in self.workflows.values():
            yield workflow
            yield from workflow.parts()

    def level(self) -> str:
        """Returns the workspace's stage: none, empty, skeleton, in_progress or all_done."""
        if not (self.tasks or holds_tasks(self.root)):
            return "none"
        if not self.tasks:
            return "empty"
        if not self.active_runs:
            is_unknown = any(each.file.endswith(STATUS_FILE) for each in self.problems())
            return "in_progress" if is_unknown else "all_done"
        required = Requirements(self.root, self.config.tracking.required)
        lacks_artifact = any(required.missing(item.task_dir) for item in self.active_runs)
        return "skeleton" if lacks_artifact else "in_progress"

    def task_holding(self, path: str) -> Task | None:
        """Returns the innermost task whose folder contains the path, or None."""
        top = self.tasks.get(path.removeprefix(f"{self.root}/{TASKS_FOLDER}/").partition("/")[0])
        holders = [task for task in top.family() if is_within(path, task.folder)] if top else []
        return holders[-1] if holders else None

    def find(self, key: str) -> Item | None:
        key = ItemKey(key)
        if workflow := self.workflows.get(key.whole):
            return workflow.part(key.task_id) if key.task_id else workflow
        task = self.task_holding(key.whole)
        candidates = (*task.runs, *self.others) if task else self.others
        return next((item for item in candidates if item.key == key), None)


class Snapshot(Struct, frozen=True, dict=True):
    workspaces: tuple[WorkspaceView, ...] = ()
    mode: str = "loading"  # then starting, live or polling; stopped after a fault
    note: str = ""  # how far the loading is, or why it polls
    agents: tuple[AgentItem, ...] = ()  # each under its parent

    @cached_property
    def agents_by_key(self) -> dict[str, AgentItem]:
        return {agent.key: agent for agent in self.agents}

    @cached_property
    def holders(self) -> dict[ItemKey, list[AgentItem]]:
        """Returns the agents that own each piece of work, by its key: live first, then latest."""
        holders: dict[ItemKey, list[AgentItem]] = {}
        for agent in sorted(self.agents, key=lambda each: (each.is_live, each.activity.since))[
            ::-1
        ]:
            for key in agent.work:
                holders.setdefault(key, []).append(agent)
        return holders

    @cached_property
    def holder_names(self) -> dict[str, str]:
        """Returns the name of the first live agent that owns each piece of work, by its key."""
        firsts = {key: agents[0] for key, agents in self.holders.items()}
        return {key: agent.name for key, agent in firsts.items() if agent.is_live}

    @cached_property
    def shown_agents(self) -> list[AgentItem]:
        """Returns the agents to list, with their parents.

        One that has long gone is included if it was the last to own work that is unfinished.
        """
        keys: set[str] = {agent.key for agent in self.agents if agent.is_shown}
        keys.update(
            agents[0].key
            for key, agents in self.holders.items()
            if not agents[0].parent_key and (item := self.find(key)) and item.is_live
        )
        for agent in reversed(self.agents):
            if agent.key in keys:
                keys.add(agent.parent_key)
        return [agent for agent in self.agents if agent.key in keys]

    @cached_property
    def agents_without_work(self) -> list[AgentItem]:
        """Returns the agents for which no task's row can stand.

        Those are the live ones that own no live work, and any that has an open change.
        """
        return [
            agent
            for agent in self.agents
            if (
                agent.is_live
                and not any((work := self.find(key)) and work.is_live for key in agent.work)
            )
            or agent.has_open_change
        ]

    @cached_property
    def live_authors(self) -> list[Author]:
        """Returns the live work with its parts, and every agent."""
        whole = [item for workspace in self.workspaces for item in workspace.live_items]
        items = (*whole, *(part for item in whole for part in item.parts()), *self.agents)
        return [item for item in items if isinstance(item, Author)]

    @cached_property
    def begun_authors(self) -> list[Author]:
        """Returns the live authors without the tasks that have never run, which may be many."""
        return [
            item
            for item in self.live_authors
            if not (isinstance(item, RunItem) and item.status == RunStatus.PENDING)
            or item.code.started
        ]

    @property
    def waiting_to_land(self) -> list[Author]:
        return [item for item in self.live_authors if item.waits_to_land]

    def find(self, key: str) -> Item | None:
        found = (each.find(key) for each in self.workspaces)
        return self.agents_by_key.get(key) or next(filter(None, found), None)

    def items(self) -> list[Item]:
        work = (item for workspace in self.workspaces for item in workspace.items())
        return [*work, *self.agents]

    def workspace_of(self, item: Item) -> WorkspaceView:
        return next(each for each in self.workspaces if each.root == item.root)

    def family_of(self, item: Item) -> list[Item]:
        """Returns all runs of the item's task and its subtasks if it is the latest run.

        For any other item it returns just that item.
        """
        task = self.workspace_of(item).task_holding(item.key)
        return [*task.all_runs()] if task and task.folder == item.key else [item]

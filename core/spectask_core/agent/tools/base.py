"""The declaration of a tool, and the state of one call."""

import math
import os
import threading
import time
from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any

from msgspec import Struct

from spectask_core.agent import announcements
from spectask_core.agent.announcements import Announcement
from spectask_core.agent.sources import Source, readers, sources_of_agent
from spectask_core.agent.tools.params import Text, ToolParams, remark
from spectask_core.code.records import store_of
from spectask_core.errors import Refusal, refuse_if
from spectask_core.project.config import Config
from spectask_core.project.documents import documents_of
from spectask_core.project.locating import locate_run
from spectask_core.project.roots import absolute, existing_folder, root_for
from spectask_core.project.settings import load_config
from spectask_core.sessions import reports
from spectask_core.sessions.upgrade import upgrade
from spectask_core.storage.events import UNNAMED, Actor
from spectask_core.storage.fields import Doc
from spectask_core.storage.register import missing_files
from spectask_core.storage.repository import same_place_in, work_tree_of
from spectask_core.storage.transaction import Edit
from spectask_core.tasks.advice import next_action
from spectask_core.tasks.assess import assess_run_file
from spectask_core.tasks.changes import change_run
from spectask_core.tasks.layout import STATUS_FILE, task_folder
from spectask_core.tasks.model import Run, RunEdit
from spectask_core.tasks.store import RUN_STORE
from spectask_core.workflows.model import Workflow, WorkflowSettings

TaskDir = Annotated[Text, remark("A run's folder, or its task's")]
ProjectRoot = Annotated[str | None, remark("The workspace; default: the current one")]


class OnRun(ToolParams, kw_only=True):
    task_dir: TaskDir


class Caller(Struct, frozen=True):
    """Where a call comes from."""

    cwd: str
    session: str = ""
    connection: str = ""
    clock: Callable[[], float] = time.time
    gave_up: threading.Event | None = None
    call_id: str = ""  # the host's id for the call, which its tool hook was told too
    longest_wait: float = math.inf  # seconds for which the host listens for an answer
    host: str = ""  # if it is one whose tool hook should have announced the call
    takes_decisions: bool = True  # a hook that calls for an agent hands them over itself


class Call:
    """Finds the workspace and the file that a call is about, and remembers them for afterwards."""

    def __init__(self, tool: str, caller: Caller, given: object) -> None:
        self.tool = tool
        self.caller = caller
        self.given = given
        self.agent = ""
        self.root = ""
        self.file = ""
        self.named_folder = ""  # the caller may have named a copy
        self.task_ids: tuple[str, ...] = ()
        self.started: tuple[str, ...] = ()  # those of `task_ids` that this call has started
        self.record: Run | Workflow | None = None
        self.changed = False
        self.edit: Edit[Any] | None = None
        self.leaves_execute = False  # its session turns from its execute tasks to another phase

    @property
    def actor(self) -> Actor:
        return Actor(self.agent or UNNAMED, clock=self.caller.clock)

    @cached_property
    def announcement(self) -> Announcement:
        caller = self.caller
        known = Announcement(caller.session, caller.call_id, caller.cwd)
        return announcements.take(self.tool, self.given, known, self.root, caller.cwd)

    @property
    def session(self) -> str:
        return self.announcement.session

    @property
    def places(self) -> tuple[str, ...]:
        """The folders in which the session's hooks will look for its work."""
        return self.announcement.cwd, self.announcement.project_dir, self.caller.cwd

    @cached_property
    def agent_folder(self) -> str:
        """The session's folder in the ledger."""
        return reports.folder_of(self.session, self.announcement.project_dir, *self.places)

    @property
    def sources_of_agent(self) -> list[Source]:
        return sources_of_agent(self.agent_folder) if self.session else []

    @property
    def is_abandoned(self) -> bool:
        """Whether the host no longer listens for the answer."""
        return self.caller.gave_up is not None and self.caller.gave_up.is_set()

    @property
    def readers(self) -> list[str]:
        return readers(self.agent, self.session, self.caller.connection)

    @cached_property
    def config(self) -> Config:
        return load_config(self.root)

    @property
    def workflow_settings(self) -> WorkflowSettings:
        return self.config.for_workflows(self.root)

    @property
    def folder(self) -> str:
        return os.path.dirname(self.file)

    @property
    def roots(self) -> list[str]:
        """The project's root: as the caller's work tree has it, and where the record lives."""
        own = work_tree_of(self.announcement.cwd or self.caller.cwd)
        home = work_tree_of(self.root)
        if own and home and own.common_dir == home.common_dir:
            return [same_place_in(own, self.root), self.root]
        return [self.root]

    def next_action(self, run: Run) -> str:
        return next_action(assess_run_file(self.file, run, self.config))

    def path(self, given: str) -> str:
        return absolute(given, self.caller.cwd)

    def enter(self, root: str) -> None:
        self.root = root
        upgrade(root, self.caller.session, is_writing=True)

    def in_project(self, project_root: str | None) -> str:
        cwd = self.caller.cwd
        self.enter(existing_folder(project_root, cwd) if project_root else root_for(cwd, cwd))
        return self.root

    def on_file(self, file: str) -> None:
        self.file = file
        self.enter(root_for(self.folder, self.caller.cwd))
        if not os.path.lexists(file) and file in missing_files(store_of(file).unit_of(file)):
            # Only the ledger has it, and the agent needs its brief.
            documents_of(self.root, file, store_of(file).read(file)[1]).put_back()

    def on_run(self, task_dir: str) -> None:
        self.named_folder = self.path(task_dir)
        self.on_file(locate_run(self.path(task_dir), self.caller.cwd))

    @property
    def work_folder(self) -> str:
        return task_folder(self.file) if self.file.endswith(STATUS_FILE) else self.folder

    def other_work_refusal(self, folder: str) -> Refusal | None:
        if not self.session:
            return None
        from spectask_core.sessions.restrictions import other_work_refusal

        places = (self.root, *self.places)
        return other_work_refusal(self.session, self.agent_folder, places, folder)

    def read_run(self, params: OnRun) -> tuple[Doc, Run]:
        self.on_run(params.task_dir)
        found = RUN_STORE.read(self.file)
        self.record = found[1]
        return found

    def change_run(self, params: OnRun, apply: Callable[[RunEdit], Doc]) -> Doc:
        def noting(edit: RunEdit) -> Doc:
            self.record = edit.before
            self.edit = edit
            return apply(edit)

        self.on_run(params.task_dir)
        refuse_if(self.other_work_refusal(self.work_folder))
        answer = change_run(self.root, self.file, self.config, self.actor, noting, self.commits_of)
        self.changed = True
        return answer

    def commits_of(self, run: Run) -> list[str]:
        from spectask_core.code.commits import commit_lines

        return commit_lines(self.root, self.file, run)


class Tool(Struct, frozen=True):
    name: str
    description: str
    params: Any  # a Params class, or a union of them told apart by `action`
    handler: Callable[[Any, Call], Doc]
    read_only: bool = False
    reads_unless: str = ""  # the parameter without which it changes nothing
    idempotent: bool = False
    destructive: bool = False  # whether it can replace or end what is recorded
    stored_in: str = ""  # where a cut answer is whole, if not in the call's status file

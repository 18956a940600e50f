"""The holds and gates on a session's work, and which of its calls they stop."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from spectask_core.assessment import Hold
from spectask_core.code.records import AnyRecord, store_of, target_of
from spectask_core.errors import ErrorCode, LedgerDamage, Refusal
from spectask_core.project.roots import absolute
from spectask_core.project.settings import last_good_config
from spectask_core.sessions.bindings import SessionWork, work_of
from spectask_core.sessions.decisions import read_record
from spectask_core.sessions.reports import PARENT, lineage, prompted_at
from spectask_core.storage.events import effects_of
from spectask_core.storage.files import is_within
from spectask_core.storage.ledger import read_json
from spectask_core.storage.repository import same_place_in, work_tree_of
from spectask_core.tasks.assess import assess_run_file
from spectask_core.tasks.model import Run
from spectask_core.workflows.assess import assess_workflow_file
from spectask_core.workflows.model import ExecuteTask, PhaseStatus, TaskStatus


class Stop(NamedTuple):
    """Why a session may not go on: a hold, or else a gate."""

    target: str
    hold: Hold | None = None
    gate: str = ""


class SessionRestrictions:
    """The hold and the gate on a session's work now. Raises Refusal if its file is unreadable."""

    def __init__(self, work: SessionWork) -> None:
        self.work = work
        self.file = work.file()
        self.record: AnyRecord = store_of(self.file).read(self.file, even_if_damaged=True)[1]
        self.target = target_of(self.file, self.record)
        self.gate = ""
        self.task_id = ""  # of the execute task at hand
        config = last_good_config(work.root)
        if isinstance(self.record, Run):
            self.hold = assess_run_file(self.file, self.record, config).hold
            return
        assessment = assess_workflow_file(self.file, self.record, config.for_workflows(work.root))
        self.gate = assessment.gate_that_stops_edits
        self.hold = assessment.hold
        if not self.hold and work.task_ids and (task := self.record.tasks.get(work.task_ids[-1])):
            self.task_id = task.id
            self.hold = assessment.of_task(task).hold

    @property
    def own_tasks(self) -> list[ExecuteTask]:
        tasks = {} if isinstance(self.record, Run) else self.record.tasks
        return [tasks[each] for each in self.work.task_ids if each in tasks]

    @property
    def may_stop_calls(self) -> bool:
        return bool(self.hold or self.gate or any(task.hold for task in self.own_tasks))

    def stop_for(self, real_paths: Sequence[str], knows_of: Callable[[Hold], bool]) -> Stop | None:
        """Returns what stops a call that is not harmless, and that edits these files."""
        home = work_tree_of(os.path.realpath(self.work.root))
        edited = [same_place_in(home, path) if home else path for path in real_paths]
        hold, task_id = self.hold_on_edit(edited, knows_of)
        if hold and hold.uid not in self.work.released:
            return Stop(f"{self.target}:{task_id}" if task_id else self.target, hold)
        folder = os.path.realpath(self.work.folder)
        if self.gate and not all(is_within(path, folder) for path in edited):
            return Stop(self.target, gate=self.gate)
        return None

    def hold_on_edit(
        self, edited: list[str], knows_of: Callable[[Hold], bool]
    ) -> tuple[Hold | None, str]:
        """Returns the hold, and the execute task that it is on.

        A session that has another task running is stopped once by the cancel of one, and after
        that only from the cancelled task's files.
        """
        if isinstance(self.record, Run) or self.record.hold:
            return self.hold, ""
        running = [task for task in self.own_tasks if task.status == TaskStatus.RUNNING]
        if self.hold and not running:
            return self.hold, self.task_id
        root = os.path.realpath(self.work.root)
        still_due = {absolute(path, root) for task in running for path in task.files_write}
        for task in self.own_tasks:
            if task.hold:
                files = {absolute(path, root) for path in task.files_write} - still_due
                if not knows_of(task.hold) or (running and files.intersection(edited)):
                    return task.hold, task.id
        return None, ""

    @property
    def stopped_at(self) -> float:
        """Returns when the hold or the gate began, or 0 if neither stops the session."""
        if self.hold:
            return 0.0 if self.hold.uid in self.work.released else self.hold.time
        asks = effects_of(self.record.events, "phase") if self.gate else []
        times = [event.time for move, event in asks if move.result == PhaseStatus.ASKING]
        return max(times, default=self.record.updated) if self.gate else 0.0

    def after_prompt(self, knows_of: Callable[[Hold], bool]) -> SessionWork:
        """Returns the session's binding as it is after a new prompt from the person.

        Such a prompt releases the session from a cancel that it knows of.
        """
        if self.hold and self.hold.is_cancel and knows_of(self.hold):
            return self.work._replace(released=(self.hold.uid,))
        return self.work


def restrictions_of(work: SessionWork | None) -> SessionRestrictions | None:
    """Returns the work's restrictions, or None without work. Raises LedgerDamage.

    It also returns None for a damaged status file, which the person sees.
    """
    try:
        return SessionRestrictions(work) if work else None
    except LedgerDamage:
        raise
    except Refusal:
        return None


def other_work_refusal(
    session: str, agent_folder: str, places: Sequence[str], folder: str
) -> Refusal | None:
    """Returns a refusal if a held or gated session turns to the work in another folder.

    It may do so once the person has prompted it, or has handed it that work.
    """
    parent = str(read_json(f"{agent_folder}/{PARENT}") or "") if agent_folder else ""
    work = work_of(session, *places) or work_of(parent, *places)
    if work is None or work.folder == folder:
        return None
    restrictions = restrictions_of(work)
    if restrictions is None or not (since := restrictions.stopped_at):
        return None
    hold = restrictions.hold
    is_above = is_within(work.folder, folder) and not work.is_workflow
    if hold and hold.is_cancel and is_above:  # the cancel of a subtask leaves its parent to do
        return None
    for each in lineage(agent_folder, parent) if agent_folder else ():
        handed = (event.time for event in read_record(each).events if event.subject == folder)
        if max([prompted_at(each), *handed]) > since:
            return None
    why = (
        hold.advice(restrictions.target)
        if hold
        else f"{restrictions.target} waits at {restrictions.gate}."
    )
    message = f"{why} Take up other work only when the person tells you to."
    return Refusal(ErrorCode.APPROVAL_REQUIRED, message)

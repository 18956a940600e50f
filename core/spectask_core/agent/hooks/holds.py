"""Whether a person has stopped a session's work. The assessment says so; this puts it in words."""

import os
from collections.abc import Sequence
from contextlib import suppress

from spectask_core.agent import delivery
from spectask_core.assessment import Hold
from spectask_core.errors import Refusal
from spectask_core.project.config import Config, load_config
from spectask_core.project.roots import absolute, root_for
from spectask_core.sessions.bindings import SessionWork
from spectask_core.sessions.locating import locate_run
from spectask_core.sessions.receipts import Handover, read_receipts
from spectask_core.storage.fields import Doc
from spectask_core.storage.files import is_within
from spectask_core.storage.repository import same_place_in, work_tree_of
from spectask_core.tasks.assess import assess_run_file
from spectask_core.tasks.model import Run, RunStatus
from spectask_core.tasks.store import RUN_STORE
from spectask_core.workflows.assess import WorkflowAssessment, assess_workflow_file
from spectask_core.workflows.model import TaskStatus
from spectask_core.workflows.store import WORKFLOW_STORE


def completion_refused(task_dir: str, cwd: str) -> str:
    try:
        file = locate_run(task_dir, cwd)
        config = load_config(root_for(file, cwd))
        assessment = assess_run_file(file, RUN_STORE.read(file)[1], config)
    except Refusal:  # the tool will name the cause
        return ""
    refusal = assessment.move_refusal(RunStatus.COMPLETED, by_person=False)
    return f"{refusal.code}: {refusal.message}" if refusal else ""


class SessionStanding:
    """A session's work as it is now. Raises Refusal if its file cannot be read."""

    def __init__(self, work: SessionWork, session: str) -> None:
        self.work = work
        self.file = work.file()
        self.readers = delivery.readers(session=session)
        self.record: delivery.Record
        self.workflow: WorkflowAssessment | None = None
        self.task_id = ""  # of the execute task at hand
        config = Config()
        with suppress(Refusal):  # a broken config lifts no hold
            config = load_config(work.root)
        if not work.is_workflow:
            self.record = run = RUN_STORE.read(self.file, even_if_damaged=True)[1]
            self.hold = assess_run_file(self.file, run, config).hold
            return
        self.record = workflow = WORKFLOW_STORE.read(self.file, even_if_damaged=True)[1]
        self.workflow = assess_workflow_file(self.file, workflow, config.for_workflows(work.root))
        self.hold = self.workflow.hold
        if not self.hold and work.task_ids and (task := workflow.tasks.get(work.task_ids[-1])):
            self.task_id = task.id
            self.hold = self.workflow.of_task(task).hold

    @property
    def may_stop_calls(self) -> bool:
        if self.workflow is None:
            return self.hold is not None
        tasks = self.workflow.workflow.tasks
        has_held_task = any(tasks[each].hold for each in self.work.task_ids if each in tasks)
        return bool(self.hold or has_held_task or self.workflow.gate_that_stops_edits)

    def why_held(self, real_paths: Sequence[str], cwd: str) -> str:
        home = work_tree_of(os.path.realpath(self.work.root))
        edited = [same_place_in(home, path) if home else path for path in real_paths]
        hold, task_id = self.hold_on_edit(edited)
        if hold and hold.uid not in self.work.released:
            return self.in_words(hold, task_id)
        gate = self.workflow.gate_that_stops_edits if self.workflow else ""
        folder = self.work.folder
        if gate and not all(is_within(path, os.path.realpath(folder)) for path in edited):
            tree = work_tree_of(cwd)
            return (
                f"{delivery.target_of(self.file, self.record)} waits for a person to approve "
                f"{gate}. Until then edit only in "
                f"{same_place_in(tree, folder) if tree else folder}. Call task_wait."
            )
        return ""

    def hold_on_edit(self, edited: list[str]) -> tuple[Hold | None, str]:
        """The hold, and the execute task that it is on.

        A session that has another task running is stopped once by the cancel of one, and after
        that only from the cancelled task's files.
        """
        if isinstance(self.record, Run) or self.record.hold:
            return self.hold, ""
        tasks = self.record.tasks
        own = [tasks[task_id] for task_id in self.work.task_ids if task_id in tasks]
        running = [task for task in own if task.status == TaskStatus.RUNNING]
        if self.hold and not running:
            return self.hold, self.task_id
        root = os.path.realpath(self.work.root)
        still_due = {absolute(path, root) for task in running for path in task.files_write}
        source = delivery.source_of(self.work.root, self.file, self.record)
        unseen = {each.uid for each in delivery.unseen_in(source, self.readers, source.decisions)}
        for task in own:
            if task.hold:
                files = {absolute(path, root) for path in task.files_write} - still_due
                if task.hold.uid in unseen or (running and files.intersection(edited)):
                    return task.hold, task.id
        return None, ""

    def in_words(self, hold: Hold, task_id: str) -> str:
        """The block hands over whatever else is unseen, too."""
        target = delivery.target_of(self.file, self.record, task_id)
        sentences = [hold.advice(target)]
        if hold.is_cancel:
            sentences.append("Tell the person where it stands.")
            if task_id or "/" in target:
                sentences.append(
                    "To go on with other work of yours, first change that through a spectask tool."
                )
        others = (each for each in self.deliver() if each["id"] != hold.decision_id)
        return " ".join([*sentences, *(f"{delivery.in_words(each)}." for each in others)])

    def sources(self) -> list[delivery.Source]:
        work = self.work
        return delivery.sources_for(work.root, self.file, self.record, work.task_ids, self.readers)

    def deliver(self) -> list[Doc]:
        return delivery.deliver(self.sources(), Handover(self.readers, enrols=True), self.file)

    def unseen(self) -> list[Doc]:
        return [
            source.described(decision)
            for source in self.sources()
            for decision in delivery.unseen_in(source, self.readers, source.decisions)
        ]

    def reasons_to_wake(self) -> list[str]:
        """The uids of what it has not seen, and no other agent is the one to act on."""
        found = []
        for source in self.sources():
            receipts = read_receipts(source.root, source.receipted_under)
            found += [
                each.uid
                for each in receipts.unseen(self.readers, source.decisions)
                if each.wakes
                and each.uid not in source.history
                and each.uid not in receipts.delivered
                and receipts.is_owner(self.readers, delivery.taken_task(source, each))
            ]
        return found

    def news(self, *, is_shown: bool) -> str:
        """What the host may not show to the model gets no receipt."""
        decisions = self.deliver() if is_shown else self.unseen()
        lines = [delivery.NEWS, *map(delivery.in_words, decisions)]
        return "\n".join(lines) if decisions else ""

    def knows_of(self, hold: Hold) -> bool:
        """Also true of a hold that was made elsewhere, which nobody is ever handed."""
        return not any(
            decision.uid == hold.uid
            for source in self.sources()
            for decision in delivery.unseen_in(source, self.readers, source.decisions)
        )

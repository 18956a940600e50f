"""Making items of status files, with what the ledger adds to them."""

import os
from typing import NamedTuple

from msgspec.structs import replace

from spectask_core.assessment import Party
from spectask_core.code.records import AnyRecord, store_of
from spectask_core.code.state import NO_CODE, CodeState, read_code_state
from spectask_core.errors import Damaged
from spectask_core.items.base import ItemKey
from spectask_core.items.reverted import Reversion, reversion_of, with_lost_documents
from spectask_core.items.run import RunItem
from spectask_core.items.task_folders import Task
from spectask_core.items.unreadable import Unreadable
from spectask_core.items.workflow import WorkflowItem
from spectask_core.loading.cache import Memo, RunCache
from spectask_core.loading.half_written import HalfWrittenFiles
from spectask_core.project.census import Census
from spectask_core.project.config import Config
from spectask_core.project.documents import KeptDocuments
from spectask_core.sessions.receipts import NEVER, Delivery, receipts_of_work
from spectask_core.storage.files import cause_of, signature
from spectask_core.storage.ledger import RecordId, ledger_in
from spectask_core.storage.limits import MAX_SUBTASK_DEPTH
from spectask_core.storage.recording import foreign_decisions, id_in
from spectask_core.storage.register import Entry
from spectask_core.storage.repository import WorkTree
from spectask_core.tasks import layout
from spectask_core.tasks.assess import assess_run
from spectask_core.tasks.family import NO_FAMILY, Family, Subtask, passed_down
from spectask_core.tasks.model import Run
from spectask_core.tasks.store import RUN_STORE
from spectask_core.workflows import review
from spectask_core.workflows.assess import assess_workflow_file
from spectask_core.workflows.layout import state_file
from spectask_core.workflows.model import Workflow
from spectask_core.workflows.store import WORKFLOW_STORE, NotAWorkflow

_NO_DELIVERIES: dict[str, Delivery] = {}


class RunFile(NamedTuple):
    """A status file as it was read, before its family is known."""

    path: str
    mtime: float
    run: Run | None
    problem: str = ""
    reversion: Reversion | None = None


class LedgerFacts(NamedTuple):
    """What the ledger adds to a record."""

    id: RecordId
    delivered: dict[str, Delivery]
    reversion: Reversion | None
    code: CodeState


class Reader(NamedTuple):
    """Makes items of one workspace's status files. Like its census, it is good for one pass."""

    root: str
    tree: WorkTree | None
    config: Config
    runs: RunCache
    states: Memo[Workflow]
    half_written: HalfWrittenFiles
    census: Census

    def entry_of(self, unit: str) -> Entry | None:
        return self.census.entry_of(self.tree, unit) if self.tree else None

    def task(self, folder: str, target: str) -> Task | None:
        return self.task_with_family(folder, target, self.entry_of(folder))

    def task_with_family(
        self,
        folder: str,
        target: str,
        entry: Entry | None,
        above: Family = NO_FAMILY,
    ) -> Task | None:
        missing = entry.missing_files() if entry else []
        try:
            if target.count("/") > MAX_SUBTASK_DEPTH:
                raise Damaged(f"is nested deeper than the limit of {MAX_SUBTASK_DEPTH} subtasks")
            paths = layout.with_missing_runs(folder, missing)
            subtask_folders = layout.with_missing_subtasks(folder, missing)
        except (Damaged, OSError) as error:
            fault = unreadable(self.root, folder, target, folder, cause_of(error))
            return Task(folder, (), is_live=True, updated=fault.mtime, runs=(fault,))
        files = [file for path in paths if (file := self.run_file(path, entry))]
        subtasks: list[Task] = []
        if subtask_folders:
            inherited = passed_down(folder, files[-1].run if files else None, above)
            for each in subtask_folders:
                if subtask := self.task_with_family(
                    each, f"{target}/{os.path.basename(each)}", entry, inherited
                ):
                    subtasks.append(subtask)
        if not files and not subtasks:
            return None
        family = replace(above, subtasks=_latest_runs(subtasks)) if subtasks else above
        runs = [self.run_item(file, files[-1], folder, target, family, entry) for file in files]
        is_live = False
        updated = 0.0
        for run in runs:  # plain loops, because a start spends its time here
            is_live = is_live or run.is_live
            updated = max(updated, run.mtime)
        for subtask in subtasks:
            is_live = is_live or subtask.is_live
            updated = max(updated, subtask.updated)
        return Task(folder, tuple(subtasks), is_live, updated, tuple(runs))

    def run_file(self, path: str, entry: Entry | None) -> RunFile | None:
        try:
            run, mtime = self.runs.load(path)
        except (Damaged, OSError) as error:
            if self.half_written.is_in_doubt(path):
                return self.last_good_run_file(path)
            if os.path.lexists(path):
                return RunFile(path, 0.0, None, cause_of(error))
            kept = reversion_of(RUN_STORE, entry, path, None)
            return RunFile(path, 0.0, kept[0], "", kept[1]) if kept else None
        self.half_written.clear(path)
        if entry and (kept := reversion_of(RUN_STORE, entry, path, run)):
            return RunFile(path, mtime, kept[0], "", kept[1])
        return RunFile(path, mtime, run)

    def last_good_run_file(self, path: str) -> RunFile | None:
        task = self.half_written.shown().task_holding(path)
        for item in task.runs if task else ():
            if item.file == path and isinstance(item, RunItem):
                return RunFile(path, item.mtime, item.run, "", item.reversion)
        return None

    def run_item(
        self,
        file: RunFile,
        latest: RunFile,
        folder: str,
        target: str,
        family: Family,
        entry: Entry | None,
    ) -> RunItem | Unreadable:
        key = folder
        if file is not latest:
            key = file.path
            target = f"{target}@{os.path.basename(os.path.dirname(file.path))}"
            family = replace(family, later_run=os.path.dirname(latest.path))
        if file.run is None:
            return unreadable(self.root, key, target, file.path, file.problem)
        assessment = assess_run(file.run, family, self.config)
        is_live = assessment.waits_for != Party.NOBODY
        facts = self.in_ledger(file.path, file.run, entry, file.reversion, is_live=is_live)
        return RunItem(
            ItemKey(key),
            self.root,
            target,
            file.path,
            facts.id,
            file.mtime,
            self.config,
            facts.delivered,
            facts.reversion,
            facts.code,
            folder,
            assessment,
        )

    def in_ledger(
        self,
        file: str,
        record: AnyRecord,
        entry: Entry | None,
        reversion: Reversion | None,
        *,
        is_live: bool,
    ) -> LedgerFacts:
        """Returns what the ledger adds to the record.

        It also updates the ledger's copies of the record's documents, which a person may edit.
        """
        is_listed = entry is not None and entry.of_file(file).id
        is_wanted = not is_listed and (is_live or record.has_decisions)
        if is_wanted and self.tree and self.census.may_have_moved(self.tree, record.created):
            entry = store_of(file).entry_of(file)
        record_id = id_in(entry, self.tree, file, record.created)
        delivered = _NO_DELIVERIES
        if record.has_decisions:
            foreign = foreign_decisions(entry, self.tree, file, record.events)
            receipts = receipts_of_work(self.root, file, record_id).read()
            delivered = dict.fromkeys(foreign, NEVER) | receipts.delivered
        if entry and entry.of_file(file).is_kept and (is_live or reversion):
            documents = KeptDocuments(self.root, file, record, record_id)
            documents.keep()
            reversion = with_lost_documents(reversion, documents, record.updated)
        code = NO_CODE
        if self.tree and (
            record.has_decisions
            or isinstance(record, Workflow)
            or record.is_handed_over
            or self.census.asks_for_approval(self.tree, record_id)
        ):
            folder = f"{ledger_in(self.tree).folder}/{record_id}"
            code = read_code_state(self.tree, folder, record.events)
        return LedgerFacts(record_id, delivered, reversion, code)

    def workflow(self, file: str, target: str) -> WorkflowItem | Unreadable | None:
        """Returns the item for a state file, or None if it holds no workflow.

        `target` is empty unless the workflow's name is ambiguous.
        """
        entry = self.entry_of(file)
        folder = os.path.dirname(file)
        if file != state_file(folder):
            return None
        try:
            on_disk, mtime = self.states.load(file) if os.path.lexists(file) else (None, 0.0)
        except NotAWorkflow:
            return None
        except (Damaged, OSError) as error:
            if self.half_written.is_in_doubt(file):
                return self.half_written.shown().workflows.get(file)
            target = target or os.path.basename(folder)
            return unreadable(self.root, file, target, file, cause_of(error))
        self.half_written.clear(file)
        workflow, reversion = reversion_of(WORKFLOW_STORE, entry, file, on_disk) or (on_disk, None)
        if workflow is None:
            return None
        paths = (
            path
            for phase in workflow.phases
            for path in review.document_paths(workflow, phase, file, self.root)
        )
        facts = self.in_ledger(file, workflow, entry, reversion, is_live=not workflow.ended)
        assessment = assess_workflow_file(file, workflow, self.config.for_workflows(self.root))
        waiting = {task_id for task_id, each in facts.code.landings.items() if each.is_waiting}
        unlanded_tasks = {
            key: each for key, each in assessment.unlanded_tasks.items() if key in waiting
        }
        return WorkflowItem(
            key=ItemKey(file),
            record_id=facts.id,
            root=self.root,
            target=target or workflow.name or os.path.basename(folder),
            file=file,
            mtime=mtime,
            config=self.config,
            delivered=facts.delivered,
            reversion=facts.reversion,
            code_state=facts.code,
            assessment=replace(assessment, unlanded_tasks=unlanded_tasks),
            document_times={path: signature(path)[0] / 1e9 for path in paths},
        )


def unreadable(root: str, key: str, target: str, file: str, cause: str) -> Unreadable:
    return Unreadable(ItemKey(key), root, target, file, cause, signature(file)[0] / 1e9)


def _latest_runs(subtasks: list[Task]) -> tuple[Subtask, ...]:
    latest = (task.runs[-1] for subtask in subtasks for task in subtask.family() if task.runs)
    return tuple(
        Subtask(each.file, each.run if isinstance(each, RunItem) else None) for each in latest
    )

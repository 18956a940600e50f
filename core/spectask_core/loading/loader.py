"""Reading a workspace into items, whole or one part at a time. It changes no status file."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from spectask_core.assessment import Party, Reason
from spectask_core.code.checkpoints import Size, latest_sizes
from spectask_core.code.records import AnyRecord, store_of
from spectask_core.errors import Damaged, Refusal
from spectask_core.items.alarms import Alarm, hook_alarms, settings_alarms
from spectask_core.items.base import Item, ItemKey
from spectask_core.items.ledger_fault import LedgerFault, fault_at
from spectask_core.items.reverted import Reversion, reversion_of, with_lost_documents
from spectask_core.items.run import RunItem
from spectask_core.items.snapshot import WorkspaceView
from spectask_core.items.task_folders import DormantTask, LoadedTask, Task, only_file
from spectask_core.items.unreadable import Unreadable
from spectask_core.items.workflow import WorkflowItem
from spectask_core.loading import dormancy
from spectask_core.loading.cache import Memo, RunCache
from spectask_core.project.census import Census
from spectask_core.project.config import Config
from spectask_core.project.discovery import find_workflows
from spectask_core.project.documents import KeptDocuments
from spectask_core.project.roots import CONFIG_FILE, find_root, holds_tasks, ledger_of
from spectask_core.project.settings import load_config
from spectask_core.project.workspaces import is_linked
from spectask_core.sessions.damage import checked_files
from spectask_core.sessions.receipts import NEVER, Delivery, receipts_of_work
from spectask_core.sessions.upgrade import upgrade
from spectask_core.storage.files import cause_of, signature
from spectask_core.storage.landings import NO_LANDINGS, Landing, read_landings
from spectask_core.storage.ledger import RecordId, ledger_in
from spectask_core.storage.limits import MAX_SUBTASK_DEPTH
from spectask_core.storage.recording import foreign_decisions, id_in
from spectask_core.storage.register import Entry
from spectask_core.storage.repository import work_tree_of
from spectask_core.tasks import layout
from spectask_core.tasks.assess import assess_run
from spectask_core.tasks.family import NO_FAMILY, Family, Subtask, passed_down
from spectask_core.tasks.model import Run
from spectask_core.tasks.store import RUN_STORE
from spectask_core.workflows import review
from spectask_core.workflows.assess import assess_workflow_file
from spectask_core.workflows.layout import STATE_FILES, state_file
from spectask_core.workflows.model import Workflow
from spectask_core.workflows.store import WORKFLOW_STORE, NotAWorkflow

T = TypeVar("T")
HANDED_OVER = (Reason.VERIFICATION, Reason.SIGN_OFF, Reason.COMPLETION)
SAVE_INTERVAL = 2.0  # seconds; a long first reading may be cut short, as by a hook's time-out
NO_SIZES: dict[str, Size] = {}
NO_DELIVERIES: dict[str, Delivery] = {}


def read_workspace(
    root: str, budget: float = float("inf"), census: Census | None = None
) -> WorkspaceView:
    """What lives there. A copy of a record that lives in another work tree is left out."""
    loader = Loader(root)
    for _ in loader.load_all(budget, census or Census(thorough=True)):
        pass
    return loader.view()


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
    landings: dict[str, Landing]


class Loader:
    """Each `load_` method says whether anything changed."""

    def __init__(self, root: str) -> None:
        upgrade(root)
        self.root = root
        self.container = f"{root}/{layout.TASKS_FOLDER}"
        self.tree = work_tree_of(root)
        self.branch = ""
        self.config = Config()
        self.config_is_broken = False
        self.copies: set[str] = set()  # the names of the tasks here that live in another work tree
        self.targets: dict[str, str] = {}  # where the name is not enough, by task name or file
        self.tasks: dict[str, Task] = {}
        self.workflows: dict[str, WorkflowItem | Unreadable] = {}
        self.others: dict[str, Item] = {}
        self.runs = RunCache(root)
        self.states = Memo(WORKFLOW_STORE)
        self.grace_period = 0.0  # how long a file may look half-written before it is reported
        self.damaged_since: dict[str, float] = {}
        self.doubtful: set[str] = set()
        self.shown: WorkspaceView | None = None

    def view(self) -> WorkspaceView:
        if self.shown is None:
            self.shown = WorkspaceView(
                self.root,
                self.config,
                self.tasks.copy(),
                dict(sorted(self.workflows.items())),
                tuple(self.others.values()),
                self.tree.id if self.tree else "",
                self.branch,
                self.config_is_broken,
            )
        return self.shown

    def load_all(self, budget: float, census: Census) -> Iterator[tuple[int, int]]:
        """Yields how many tasks are read, and of how many."""
        self.load_config()
        self.load_branch()
        self.load_workflows(budget, census)
        names = sorted(self.task_names(), key=self.runs.dormant.__contains__)  # live work first
        saved_at = time.monotonic()
        for done, name in enumerate(names):
            self.load_task(name, census)
            yield done, len(names)
            if self.runs.parsed and time.monotonic() - saved_at > SAVE_INTERVAL:
                self.runs.save()
                saved_at = time.monotonic()
        self.load_missing(census)
        loaded = (task for task in self.tasks.values() if not task.is_dormant)
        self.runs.keep_only({run.file for task in loaded for run in task.all_runs()}, self.tasks)
        self.runs.save()

    def load_workflows(self, budget: float, census: Census) -> None:
        for file in {*find_workflows(self.root, self.config, budget), *self.workflows}:
            self.load_workflow(file, census)

    def load_missing(self, census: Census) -> None:
        """What only the ledger still has. It comes last, because it may merely have been moved."""
        for entry in census.missing_from(self.tree) if self.tree else ():
            unit = entry.tree.absolute(entry.unit)
            if os.path.dirname(unit) == self.container:
                self.load_task(os.path.basename(unit))
            elif os.path.basename(unit) in STATE_FILES and find_root(unit) == self.root:
                self.load_workflow(unit)

    def load_ledger_faults(self, paths: Iterable[str] | None = None) -> bool:
        """Checks these files of the ledger, or all that bear on unfinished work."""
        ledger = ledger_of(self.root)
        if ledger.top != self.root or is_linked(self.root):  # its workspaces share it
            return False
        known = [key for key, item in self.others.items() if isinstance(item, LedgerFault)]
        if paths is None:
            paths = {*known, *checked_files(ledger)}
        changes = [self.put(self.others, path, fault_at(self.root, ledger, path)) for path in paths]
        return any(changes)

    def load_alarms(self) -> None:
        found = list(hook_alarms(self.root))
        with suppress(Refusal):  # a broken config is an item of its own
            found += settings_alarms(self.root)
        known = {key: item for key, item in self.others.items() if isinstance(item, Alarm)}
        for key in known.keys() - {each.key for each in found}:
            self.put(self.others, key, None)
        for each in found:
            # A file that was only just changed may be half-written, or in the middle of a rebase.
            if each.key in known or abs(time.time() - each.since) >= self.grace_period:
                since = known[each.key].since if each.key in known else each.since
                self.put(self.others, each.key, replace(each, since=since))

    def load_branch(self) -> None:
        branch = self.tree.branch() if self.tree else ""
        if branch != self.branch:
            self.branch = branch
            self.shown = None

    def set_targets(self, targets: dict[str, str]) -> None:
        changed = dict(targets.items() ^ self.targets.items())
        self.targets = targets
        for key in changed:
            if key in self.workflows:
                self.load_workflow(key)
            elif key in self.tasks:
                self.load_task(key)

    def task_names(self) -> list[str]:
        """Those on disk, and those last seen."""
        names = []
        fault = None
        try:
            if holds_tasks(self.root):
                names = layout.task_names(self.container)
        except OSError as error:
            folder = self.container
            fault = self.unreadable(folder, layout.TASKS_FOLDER, folder, cause_of(error))
        self.put(self.others, self.container, fault)
        return [*names, *(self.tasks.keys() - names)]

    def load_config(self) -> bool:
        path = f"{self.root}/{CONFIG_FILE}"
        config = self.config
        is_broken = False
        fault = None
        try:
            config = load_config(self.root)
            self.damaged_since.pop(path, None)
        except Refusal as refusal:
            is_broken = not self.is_in_doubt(path)
            if is_broken and refusal.path == path:  # an inherited one is shown where it lies
                fault = self.unreadable(path, "config.yaml", path, refusal.cause)
        has_changed = self.put(self.others, path, fault)
        if config == self.config and is_broken == self.config_is_broken:
            return has_changed
        self.config = config
        self.config_is_broken = is_broken
        self.shown = None
        return True

    def load_task(self, name: str, census: Census | None = None) -> bool:
        census = census or Census(thorough=True, whole=False)
        folder = f"{self.container}/{name}"
        if self.tree and not census.lives_in(self.tree, folder):
            if name in self.tasks and not census.thorough:  # a quick look is not enough to drop it
                return self.load_task(name)
            self.copies.add(name)
            return self.put(self.tasks, name, None)
        if name in self.copies and not census.thorough:
            return self.load_task(name)
        self.copies.discard(name)
        stored = None if name in self.targets else self.runs.dormant.get(name)
        if stored is None or not dormancy.is_unchanged(folder, stored):
            began = time.time_ns()
            entry = census.entry_of(self.tree, folder) if self.tree else None
            task = self.read_task(folder, self.targets.get(name, name), entry, census)
            # One that is in view stays as it is, or it would count as changed.
            known = self.tasks.get(name)
            may_sleep = name not in self.targets and (known is None or known.is_dormant)
            stored = dormancy.dormant_form(task, began) if task and may_sleep else None
            if stored is None:
                self.runs.dormant.pop(name, None)
                return self.put(self.tasks, name, task)
            self.runs.add_dormant(name, stored, only_file(folder, stored.run_id))
        task = DormantTask(folder, (), False, stored.mtime, stored, self.root, self.config)
        return self.put(self.tasks, name, task)

    def load_workflow(self, file: str, census: Census | None = None) -> bool:
        census = census or Census(thorough=True, whole=False)
        if self.tree and not census.lives_in(self.tree, file, thorough=True):
            return self.put(self.workflows, file, None)
        entry = census.entry_of(self.tree, file) if self.tree else None
        return self.put(self.workflows, file, self.read_workflow(file, entry, census))

    def put(self, table: dict[str, T], key: str, value: T | None) -> bool:
        if table.get(key) == value:
            return False
        if value is None:
            del table[key]
        else:
            table[key] = value
        self.shown = None
        return True

    def read_task(
        self,
        folder: str,
        target: str,
        entry: Entry | None,
        census: Census,
        above: Family = NO_FAMILY,
    ) -> Task | None:
        missing = entry.missing_files() if entry else []
        try:
            if target.count("/") > MAX_SUBTASK_DEPTH:
                raise Damaged(f"is nested deeper than the limit of {MAX_SUBTASK_DEPTH} subtasks")
            paths = layout.with_missing_runs(folder, missing)
            subtask_folders = layout.with_missing_subtasks(folder, missing)
        except (Damaged, OSError) as error:
            fault = self.unreadable(folder, target, folder, cause_of(error))
            return LoadedTask(folder, (), is_live=True, updated=fault.mtime, runs=(fault,))
        files = [file for path in paths if (file := self.read_run_file(path, entry))]
        subtasks: list[Task] = []
        if subtask_folders:
            inherited = passed_down(folder, files[-1].run if files else None, above)
            for each in subtask_folders:
                if subtask := self.read_task(
                    each, f"{target}/{os.path.basename(each)}", entry, census, inherited
                ):
                    subtasks.append(subtask)
        if not files and not subtasks:
            return None
        family = replace(above, subtasks=latest_runs(subtasks)) if subtasks else above
        runs = [
            self.run_item(file, files[-1], folder, target, family, entry, census) for file in files
        ]
        is_live = False
        updated = 0.0
        for run in runs:  # plain loops, because a start spends its time here
            is_live = is_live or run.is_live
            updated = max(updated, run.mtime)
        for subtask in subtasks:
            is_live = is_live or subtask.is_live
            updated = max(updated, subtask.updated)
        return LoadedTask(folder, tuple(subtasks), is_live, updated, tuple(runs))

    def read_run_file(self, path: str, entry: Entry | None) -> RunFile | None:
        try:
            run, mtime = self.runs.load(path)
        except (Damaged, OSError) as error:
            if self.is_in_doubt(path):
                return self.last_good_run_file(path)
            if os.path.lexists(path):
                return RunFile(path, 0.0, None, cause_of(error))
            kept = reversion_of(RUN_STORE, entry, path, None)
            return RunFile(path, 0.0, kept[0], "", kept[1]) if kept else None
        if self.damaged_since:
            self.damaged_since.pop(path, None)
        if entry and (kept := reversion_of(RUN_STORE, entry, path, run)):
            return RunFile(path, mtime, kept[0], "", kept[1])
        return RunFile(path, mtime, run)

    def last_good_run_file(self, path: str) -> RunFile | None:
        task = self.view().task_holding(path)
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
        census: Census,
    ) -> RunItem | Unreadable:
        key = folder
        if file is not latest:
            key = file.path
            target = f"{target}@{os.path.basename(os.path.dirname(file.path))}"
            family = replace(family, later_run=os.path.dirname(latest.path))
        if file.run is None:
            return self.unreadable(key, target, file.path, file.problem)
        assessment = assess_run(file.run, family, self.config)
        is_live = assessment.waits_for != Party.NOBODY
        facts = self.in_ledger(file.path, file.run, entry, census, file.reversion, is_live=is_live)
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
            latest_sizes(self.tree, facts.id) if assessment.reason in HANDED_OVER else NO_SIZES,
            facts.landings,
            folder,
            assessment,
        )

    def in_ledger(
        self,
        file: str,
        record: AnyRecord,
        entry: Entry | None,
        census: Census,
        reversion: Reversion | None,
        *,
        is_live: bool,
    ) -> LedgerFacts:
        """It also brings the ledger's copies of documents up to date, as a person edits them."""
        is_listed = entry is not None and entry.of_file(file).id
        is_wanted = not is_listed and (is_live or record.has_decisions)
        if is_wanted and self.tree and census.may_have_moved(self.tree, record.created):
            entry = store_of(file).entry_of(file)
        record_id = id_in(entry, self.tree, file, record.created)
        delivered = NO_DELIVERIES
        if record.has_decisions:
            foreign = foreign_decisions(entry, self.tree, file, record.events)
            receipts = receipts_of_work(self.root, file, record_id).read()
            delivered = dict.fromkeys(foreign, NEVER) | receipts.delivered
        if entry and entry.of_file(file).is_kept and (is_live or reversion):
            documents = KeptDocuments(self.root, file, record, record_id)
            documents.keep()
            reversion = with_lost_documents(reversion, documents, record.updated)
        landings = NO_LANDINGS
        if self.tree and (record.has_decisions or isinstance(record, Workflow)):
            landings = read_landings(f"{ledger_in(self.tree).folder}/{record_id}")
        return LedgerFacts(record_id, delivered, reversion, landings)

    def read_workflow(
        self, file: str, entry: Entry | None, census: Census
    ) -> WorkflowItem | Unreadable | None:
        folder = os.path.dirname(file)
        if file != state_file(folder):
            return None
        try:
            on_disk, mtime = self.states.load(file) if os.path.lexists(file) else (None, 0.0)
        except NotAWorkflow:
            return None
        except (Damaged, OSError) as error:
            if self.is_in_doubt(file):
                return self.workflows.get(file)
            target = self.targets.get(file) or os.path.basename(folder)
            return self.unreadable(file, target, file, cause_of(error))
        self.damaged_since.pop(file, None)
        workflow, reversion = reversion_of(WORKFLOW_STORE, entry, file, on_disk) or (on_disk, None)
        if workflow is None:
            return None
        paths = (
            path
            for phase in workflow.phases
            for path in review.document_paths(workflow, phase, file, self.root)
        )
        facts = self.in_ledger(file, workflow, entry, census, reversion, is_live=not workflow.ended)
        return WorkflowItem(
            key=ItemKey(file),
            record_id=facts.id,
            root=self.root,
            target=self.targets.get(file) or workflow.name or os.path.basename(folder),
            file=file,
            mtime=mtime,
            config=self.config,
            delivered=facts.delivered,
            reversion=facts.reversion,
            sizes=latest_sizes(self.tree, facts.id) if workflow.asks_person else NO_SIZES,
            landings=facts.landings,
            assessment=assess_workflow_file(file, workflow, self.config.for_workflows(self.root)),
            document_times={path: signature(path)[0] / 1e9 for path in paths},
        )

    def is_in_doubt(self, file: str) -> bool:
        """Other programs write in place, so what looks damaged may be half-written."""
        now = time.monotonic()
        if in_doubt := now - self.damaged_since.setdefault(file, now) < self.grace_period:
            self.doubtful.add(file)
        return in_doubt and not self.was_unreadable(file)

    def was_unreadable(self, file: str) -> bool:
        return any(each.file == file for each in self.view().problems())

    def unreadable(self, key: str, target: str, file: str, cause: str) -> Unreadable:
        return Unreadable(ItemKey(key), self.root, target, file, cause, signature(file)[0] / 1e9)


def latest_runs(subtasks: list[Task]) -> tuple[Subtask, ...]:
    latest = (task.runs[-1] for subtask in subtasks for task in subtask.family() if task.runs)
    return tuple(
        Subtask(each.file, each.run if isinstance(each, RunItem) else None) for each in latest
    )

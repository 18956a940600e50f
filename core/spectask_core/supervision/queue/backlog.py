"""Works out what each piece of queued work waits for, and which are due to start."""

import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from spectask_core.assessment import Party, Reason
from spectask_core.errors import Refusal
from spectask_core.items.base import InboxItem, InboxKind, Work
from spectask_core.items.snapshot import Snapshot
from spectask_core.items.workflow import ExecuteTaskItem, WorkflowItem, workflow_of
from spectask_core.project.roots import ledger_of
from spectask_core.sessions.activity import AT_WORK
from spectask_core.storage.events import effects_of
from spectask_core.storage.files import signature
from spectask_core.storage.queue import QUEUE, Entry, Start
from spectask_core.supervision.own_settings import OwnSettings, load_own_settings, settings_file
from spectask_core.supervision.queue.holds import HostState, host_states, stored_states
from spectask_core.supervision.queue.refs import entries_of, find_work, ledger_folders
from spectask_core.supervision.queue.starts import (
    Stage,
    is_pending,
    places_taken,
    stage_of,
    stages_everywhere,
)
from spectask_core.supervision.queue.waits import Wait, own_wait, wait_for_earlier_work
from spectask_core.supervision.reservations import HandedOut
from spectask_core.supervision.unattended import TAKEN_UP_WITHIN
from spectask_core.wording import abridged, counted
from spectask_core.workflows.execute import contested_files, lock_holders, lock_key
from spectask_core.workflows.model import HAND_OVER

KEPT_FOR = 86_400  # seconds for which the entry of cancelled or missing work keeps its place
_CHANGES = (InboxKind.VERIFY, InboxKind.REVIEW, InboxKind.UNREVIEWED, InboxKind.LAND)
_CHORES = (InboxKind.LAND, InboxKind.IDLE, InboxKind.LOST)  # rows hidden if the queue handles them
_NOT_STARTED = (Stage.WAITING, Stage.FAILED, Stage.CUT_OFF)


class Queued(NamedTuple):
    """A piece of queued work that gets an agent of its own."""

    item: Work
    entry: Entry
    stage: Stage
    wait: Wait | None = None  # None if nothing keeps it from starting, or it has started

    @property
    def start(self) -> Start | None:
        return self.entry.starts.get(self.item.task_id)

    @property
    def whole(self) -> Work:
        """Returns what the person has queued: its workflow, or else the work itself."""
        return (workflow_of(self.item) if self.entry.runs_graph else None) or self.item

    @property
    def is_stopped(self) -> bool:
        """Returns whether it waits for the person to say that the queue may try again."""
        is_held = self.wait is not None and self.wait.is_hold
        return is_held or self.stage in (Stage.FAILED, Stage.CUT_OFF)

    @property
    def holds_its_host(self) -> bool:
        """Returns whether its start failed because of the host, which holds that host's queue."""
        start = self.start if self.stage == Stage.FAILED else None
        return start is not None and start.is_failure_of_host


class QueueView(NamedTuple):
    """The state of the queued work, before `Backlog` applies the person's limits."""

    queued: tuple[Queued, ...] = ()  # in order
    to_join: tuple[Work, ...] = ()  # finished tasks of queued workflows
    to_hand_over: tuple[WorkflowItem, ...] = ()
    hosts: dict[str, HostState] = {}
    has_ended_entries: bool = False
    settings: OwnSettings = OwnSettings()

    def with_its_rows(self, rows: list[InboxItem], now: float) -> list[InboxItem]:
        """Returns the inbox less what the queue handles, plus rows for what cannot start."""
        if not (self.queued or self.to_hand_over):
            return rows
        taken_on = {each.key for each in (*self.to_join, *self.to_hand_over)}
        taken_on.update(each.item.key for each in self.queued if _is_about_to_go_on(each, now))
        rows = [each for each in rows if not (each.kind in _CHORES and each.item.key in taken_on)]
        listed = {each.item.key for each in rows if each.kind == InboxKind.ERROR}
        told: set[tuple[int, str]] = set()  # a workflow's tasks all have the same trouble
        for each in self.queued:
            trouble = each.wait.trouble if each.wait else ""
            if trouble and each.item.key not in listed and (id(each.entry), trouble) not in told:
                told.add((id(each.entry), trouble))
                since = each.start.time if each.start else each.entry.time
                rows.append(InboxItem(InboxKind.QUEUE, each.item, trouble, since))
        return rows


def _is_about_to_go_on(queued: Queued, now: float) -> bool:
    """Returns whether it is a task that was put back, whose agent is being woken or replaced."""
    if not (queued.start and queued.item.task_id and is_pending(queued.item.code)):
        return False
    put_back_at = max((each.time for each in queued.item.events), default=0.0)
    return queued.stage != Stage.AT_WORK or now - put_back_at < TAKEN_UP_WITHIN


def queue_view(snapshot: Snapshot, handed_out: HandedOut) -> QueueView:
    entries = entries_of(snapshot) if snapshot.mode != "loading" else []
    if not entries:
        return QueueView()
    found = [(each, find_work(snapshot, each.ref)) for each in entries]
    live = [(entry, item) for entry, item in found if item and not is_over(entry, item)]
    in_hand = {*handed_out, *(item.key for _, item in live)}
    queued: list[Queued] = []
    for entry, item in live:
        earlier = wait_for_earlier_work(snapshot, entry, in_hand) if entry.after else None
        queued += _queued(entry, item, handed_out, earlier)
    hosts = host_states(snapshot.agents)
    try:
        settings = load_own_settings(each.root for each in snapshot.workspaces[:1])
    except Refusal as refusal:
        settings, queued = OwnSettings(max_agents=0), list(_held_by_settings(queued, refusal))
    graphs = [(e, item) for e, item in live if e.runs_graph and isinstance(item, WorkflowItem)]
    return QueueView(
        tuple(_with_holds(queued, hosts, snapshot)),
        tuple(task for entry, workflow in graphs for task in _to_join(entry, workflow)),
        tuple(each for _, each in graphs if awaits_hand_over(each) and not _is_led(snapshot, each)),
        hosts,
        any(item and can_be_forgotten(entry, item) for entry, item in found),
        settings,
    )


def is_over(entry: Entry, item: Work) -> bool:
    """Returns whether the queue has no more to do with the entry."""
    return not item.is_live or item.record_id != entry.ref.record


def can_be_forgotten(entry: Entry, item: Work) -> bool:
    """Returns whether the entry is over, and is not kept for the undo of a recent cancel."""
    if item.assessment.reason == Reason.CANCELLED and item.record_id == entry.ref.record:
        return time.time() - max((each.time for each in item.events), default=0.0) > KEPT_FOR
    return is_over(entry, item)


def _held_by_settings(queued: list[Queued], refusal: Refusal) -> Iterator[Queued]:
    """Yields the queued work with a hold on all that has not started, and one inbox row."""
    trouble = f"the queue is held by your settings: {refusal.message}"
    for each in queued:
        if each.stage == Stage.WAITING:
            wait = Wait("held: settings", f"your settings: {refusal.message}", trouble)
            each, trouble = each._replace(wait=wait), ""
        yield each


def _queued(
    entry: Entry, whole: Work, handed_out: HandedOut, earlier: Wait | None
) -> Iterator[Queued]:
    parts = whole.parts() if entry.runs_graph else ()
    for item in parts or [whole]:
        assert isinstance(item, Work)
        stage = stage_of(entry, item.task_id)
        reservation = handed_out.get(item.key)
        has_agent = reservation is not None and not reservation.has_failed
        is_untaken = (is_pending(item.code) and not has_agent) or (entry.runs_graph and not parts)
        if stage not in _NOT_STARTED:
            yield Queued(item, entry, stage)
        elif is_untaken and item.assessment.waits_for != Party.NOBODY:
            wait = _failure(entry.starts.get(item.task_id), stage) or earlier or own_wait(item)
            yield Queued(item, entry, stage, wait)


def _failure(start: Start | None, stage: Stage) -> Wait | None:
    if start is None or stage == Stage.WAITING:
        return None
    cause = "its host ended before it began" if start.host else "its start was interrupted"
    cause = start.failure or cause
    return Wait("no start", f"you: {cause}", f"did not start: {cause}")


def _with_holds(
    queued: list[Queued], hosts: dict[str, HostState], snapshot: Snapshot
) -> Iterator[Queued]:
    """Yields the queued work, with a hold on what would start on a host that has failed.

    Each such host gets only one row in the inbox.
    """
    errors = {host: f"broke off: {each.error}" for host, each in hosts.items() if each.error}
    failed = {each.entry.host: "did not start" for each in queued if each.holds_its_host}
    told = {*failed, *(each.origin.host for each in snapshot.agents if each.activity.error)}
    for each in queued:
        host = each.entry.host
        cause = errors.get(host) or failed.get(host)
        if cause and each.stage == Stage.WAITING and not each.wait:
            trouble = "" if host in told else f"the queue is held, because {host} {cause}"
            told.add(host)
            wait = Wait(f"held: {host}", f"{host}, which {cause}", trouble, is_hold=True)
            each = each._replace(wait=wait)
        yield each


def _to_join(entry: Entry, workflow: WorkflowItem) -> Iterator[Work]:
    """Yields the finished tasks whose code can land in the workflow's tree now.

    A task that has failed to land there is left to the person.
    """
    unlanded_tasks = {} if workflow.assessment.hold else workflow.assessment.unlanded_tasks
    for task in map(workflow.task_item, unlanded_tasks):
        landing, start = task.landing, entry.starts.get(task.task_id)
        if not (landing and landing.is_waiting) or task.needs_new_approval:
            continue
        has_failed = start is not None and start.failure and start.time > landing.approval.time
        if not has_failed and unlanded_tasks.keys().isdisjoint(task.task.depends):
            yield task


def awaits_hand_over(workflow: WorkflowItem) -> bool:
    """Returns whether every task has joined, and nobody has handed the workflow over since."""
    assessment = workflow.assessment
    if assessment.reason != Reason.WORK or assessment.unlanded_tasks or assessment.awaited_gates:
        return False
    if not workflow.workflow.tasks or workflow.graph.unfinished():
        return False
    moved = max((event.id for _, event in effects_of(workflow.events, "task")), default=0)
    return not any(each.action == HAND_OVER and each.id > moved for each in workflow.events)


def _is_led(snapshot: Snapshot, workflow: WorkflowItem) -> bool:
    return any(each.state in AT_WORK for each in snapshot.holders.get(workflow.key, ()))


class Backlog(NamedTuple):
    view: QueueView = QueueView()
    waiting: dict[str, Queued] = {}  # all that has not started, in order, by key
    due: tuple[Queued, ...] = ()
    places_taken: int = 0
    places: int = 0

    @property
    def has_chores(self) -> bool:
        """Returns whether the scheduler has anything to start or to store."""
        view = self.view
        is_news = bool(view.hosts) and view.hosts != stored_states()
        return bool(self.due) or view.has_ended_entries or is_news


def backlog_of(view: QueueView, inbox: Iterable[InboxItem]) -> Backlog:
    """Returns the backlog under the person's limits. `inbox` must not have dismissed rows."""
    if not view.queued:
        return Backlog(view)
    unstarted = [each for each in view.queued if each.stage in _NOT_STARTED]
    settings = view.settings
    changes = {each.item.key: each.item.root for each in inbox if each.kind in _CHANGES}
    # A place is free as soon as the file says so, which the inbox may not show yet.
    handed_over = (each.item for each in view.queued if each.stage == Stage.HANDED_OVER)
    changes |= {e.key: e.root for e in handed_over if e.assessment.waits_for == Party.AGENT}
    unreviewed = Counter(ledger_of(root).folder for root in changes.values())
    too_many = {name: n for name, n in unreviewed.items() if n >= settings.max_unreviewed}
    taken = places_taken()
    starting = [each.item for each in view.queued if each.stage == Stage.STARTING]
    waiting: dict[str, Queued] = {}
    due: list[Queued] = []
    for each in unstarted:
        wait = each.wait or _wait_for_files(each.item, [*starting, *(one.item for one in due)])
        if not wait and too_many and (count := too_many.get(ledger_of(each.item.root).folder)):
            wait = Wait("after your review", f"your review of {counted(count, 'change')}")
        if not wait and taken + len(due) >= settings.max_agents:
            wait = Wait("queued", "a free place")
        if not wait:
            due.append(each)
        waiting[each.item.key] = each._replace(wait=wait or Wait("due", "a console to start it"))
    return Backlog(view, waiting, tuple(due), taken, settings.max_agents)


def outside_version(snapshot: Snapshot) -> object:
    """Returns a cache key for what the backlog depends on outside the snapshot."""
    queues = [signature(f"{each}/{QUEUE}") for each in ledger_folders(snapshot)]
    if not any(map(any, queues)):
        return None
    stages = [stage for *_, stage in stages_everywhere()]
    return queues, stages, stored_states(), signature(settings_file())


def _wait_for_files(item: Work, starting: Collection[Work]) -> Wait | None:
    """Returns a wait if other tasks have locked files that this task writes.

    Tasks that are starting have yet to lock their files, so those count as locked.
    """
    if not isinstance(item, ExecuteTaskItem):
        return None
    holders = lock_holders(item.owner.workflow, item.root)
    for other in starting:
        if isinstance(other, ExecuteTaskItem) and other.file == item.file:
            holders |= {lock_key(file, item.root): other.task_id for file in other.task.files_write}
    contested = contested_files(holders, item.root, item.task_id, item.task.files_write)
    names = abridged(dict.fromkeys(contested.values()))
    return Wait(f"after {names}", f"the files of {names}") if names else None

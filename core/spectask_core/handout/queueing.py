"""The person's operations on the queue. These functions raise Refusal."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from graphlib import CycleError, TopologicalSorter

from spectask_core.assessment import Party
from spectask_core.errors import ErrorCode, Refusal, refuse_if
from spectask_core.handout.rules import has_begun
from spectask_core.handout.start import hosts_to_start_in, require_startable
from spectask_core.items.base import Item, Work
from spectask_core.items.record import RecordItem
from spectask_core.items.run import RunItem
from spectask_core.items.snapshot import Snapshot
from spectask_core.items.workflow import WorkflowItem, workflow_of
from spectask_core.project.roots import ledger_of
from spectask_core.project.user_install import own_ledger
from spectask_core.sessions.caller import require_person
from spectask_core.sessions.upgrade import upgrade
from spectask_core.storage.events import Actor
from spectask_core.storage.git import as_refusals
from spectask_core.storage.locking import locked
from spectask_core.storage.queue import Entry, Ref, changing_queue, read_queue
from spectask_core.supervision.actions.base import not_now
from spectask_core.supervision.queue.holds import HostState, host_states, store_states
from spectask_core.supervision.queue.refs import entries_of, find_work, ledger_folders, ref_of
from spectask_core.supervision.queue.starts import (
    QUEUES,
    Stage,
    is_pending,
    queues_everywhere,
    stage_of,
)
from spectask_core.wording import abridged


@contextmanager
def scheduling() -> Iterator[None]:
    """Holds the lock under which agent slots are counted and claimed, across all projects."""
    with as_refusals(), locked(own_ledger().path_to_write(QUEUES)):
        yield


def note_queue(ledger_folder: str) -> None:
    """Registers the queue, so that the consoles of other projects count its agents.

    Call it inside `scheduling`.
    """
    known = queues_everywhere()
    if ledger_folder not in known:
        own_ledger().write(QUEUES, [*filter(read_queue, known), ledger_folder])


def queue_refusal(item: Item) -> Refusal | None:
    if not isinstance(item, Work):
        words = f"Only a task or a workflow can be queued, and this is {item.noun}."
        return item.read_refusal() or not_now(words)
    if item.code.home is None:
        return not_now(f"Queued work gets a work tree, which needs git, and {item.root} has none.")
    is_workflow = isinstance(item, WorkflowItem)
    if item.assessment.waits_for == Party.NOBODY or not (is_workflow or is_pending(item.code)):
        return not_now(f"It is {item.status}. Only work that has not begun can be queued.")
    if isinstance(item, RunItem) and has_begun(item):
        return not_now(f"It has begun in {item.code.folder()}, so start an agent on it there.")
    return None


def usual_host(snapshot: Snapshot, root: str, item: Item | None = None) -> str:
    """Returns the host to queue for if none is named, or an empty string if there is none.

    That is the item's own if it is queued, else the last one queued for, else the first there is.
    """
    hosts, entries = hosts_to_start_in(root), entries_of(snapshot)
    own = [each for each in entries if isinstance(item, Work) and _is_for(each, ref_of(item))]
    last = max(own or entries, key=lambda each: each.time, default=None)
    return last.host if last and last.host in hosts else next(iter(hosts), "")


def enqueue(
    snapshot: Snapshot, items: Sequence[Item], host: str, after: Sequence[Item] = ()
) -> None:
    """Queues all of them, or none. Work that is queued already keeps its place."""
    works = [_queueable(each, host) for each in items]
    folders = {ledger_of(each.root).folder for each in (*works, *after)}
    if after and len(folders) > 1:
        raise not_now("Work can come only after other work of its own repository.")
    earlier = tuple(dict.fromkeys(map(_as_earlier_work, after)))
    by_folder = {
        folder: [each for each in works if ledger_of(each.root).folder == folder]
        for folder in folders
    }
    for folder, own in by_folder.items():  # a dry run, so that a refusal comes before any write
        _put_all(snapshot, deepcopy(read_queue(folder)), own, host, earlier)
    for own in by_folder.values():
        for item in own:  # first, so that a kill cannot leave it queued without a sign-off
            _require_sign_off(item)
        with _changing(own[0]) as entries:
            _put_all(snapshot, entries, own, host, earlier)
    _have_workflows_assessed_again(works)


def _queueable(item: Item, host: str) -> Work:
    require_person(item.root)
    if refusal := queue_refusal(item):
        raise Refusal(refusal.code, f"{item.target}: {refusal}")
    assert isinstance(item, Work)
    require_startable(item, host)
    return item


def _as_earlier_work(item: Item) -> Ref:
    refuse_if(item.read_refusal())
    if not isinstance(item, RecordItem):
        message = f"Work can come after a task or a workflow, and {item.target} is {item.noun}."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    return ref_of(item)


@contextmanager
def _changing(item: Item) -> Iterator[list[Entry]]:
    require_person(item.root)
    upgrade(item.root, is_writing=True)
    with as_refusals(), changing_queue(ledger_of(item.root).folder) as entries:
        yield entries


def _put_all(
    snapshot: Snapshot, entries: list[Entry], items: list[Work], host: str, after: tuple[Ref, ...]
) -> None:
    for item in items:
        _put(entries, item, host, after)
    _require_no_circle(snapshot, entries)


def _put(entries: list[Entry], item: Work, host: str, after: tuple[Ref, ...]) -> None:
    ref, runs_graph = ref_of(item), isinstance(item, WorkflowItem)
    if item.task_id and any(each.runs_graph and _is_part(each, ref) for each in entries):
        raise not_now(f"{item.target} is queued with its workflow.")
    assert item.code.home
    same = [each for each in entries if _is_for(each, ref) or (runs_graph and _is_part(each, ref))]
    branch = same[0].branch if same else item.code.home.branch()
    new = Entry(ref, item.file, host, time.time(), branch, after, runs_graph)
    for each in same:
        _forget_failures(each)
        new.starts |= each.starts
    place = entries.index(same[0]) if same else len(entries)
    entries[:] = [each for each in entries if each not in same]
    entries.insert(place, new)


def _is_for(entry: Entry, ref: Ref) -> bool:
    """Returns whether the entry is that work's, whatever its folder was called then."""
    return _is_part(entry, ref) and entry.ref.task_id == ref.task_id


def _is_part(entry: Entry, workflow: Ref) -> bool:
    return entry.ref.record == workflow.record


def _forget_failures(entry: Entry) -> None:
    failed = [
        task_id
        for task_id, start in entry.starts.items()
        if start.failure or stage_of(entry, task_id) in (Stage.FAILED, Stage.CUT_OFF)
    ]
    for task_id in failed:
        del entry.starts[task_id]


def _require_no_circle(snapshot: Snapshot, entries: list[Entry]) -> None:
    def name(ref: Ref) -> str:
        item = find_work(snapshot, Ref(ref.record, ref.folder))
        return item.target if item else ref.record

    order: TopologicalSorter[str] = TopologicalSorter()
    for each in (each for each in entries if each.after):
        order.add(name(each.ref), *map(name, each.after))
    try:
        order.prepare()
    except CycleError as error:
        circle = abridged(reversed(error.args[1]), " after ")
        message = f"That would be a circle, so nothing was queued: {circle}."
        raise Refusal(ErrorCode.INVALID_DAG, message) from None


def _require_sign_off(item: Work) -> None:
    upgrade(item.root, is_writing=True)
    whole = workflow_of(item) or item
    assert isinstance(whole, RecordItem)
    with whole.store.edit(whole.file, Actor()) as edit:
        edit.doc["signoff_required"] = True


def _have_workflows_assessed_again(items: Sequence[Item]) -> None:
    """Rewrites the file of each workflow, so that readers assess it again.

    Whether its own agent rests depends on the queue, but readers notice only a write to the file.
    """
    for each in items:
        if isinstance(each, WorkflowItem):
            _require_sign_off(each)


def _entry_of(entries: list[Entry], item: Item) -> Entry:
    ref = ref_of(item) if isinstance(item, Work) else Ref("")
    if found := next((each for each in entries if _is_for(each, ref)), None):
        return found
    if item.task_id and any(each.runs_graph and _is_part(each, ref) for each in entries):
        raise not_now(f"{item.target} is queued with its workflow. Name that, or cancel the task.")
    raise not_now(f"{item.target} is not queued.")


def dequeue(item: Item) -> None:
    """Removes the work from the queue. An agent that the queue has started on it keeps running."""
    with _changing(item) as entries:
        entries.remove(_entry_of(entries, item))
    _have_workflows_assessed_again([item])


def move_before(item: Item, other: Item | None) -> None:
    """Moves the work ahead of `other` in the queue, or to the front if `other` is None."""
    with _changing(item) as entries:
        entry = _entry_of(entries, item)
        following = _entry_of(entries, other) if other else entries[0]
        if following is not entry:
            entries.remove(entry)
            entries.insert(entries.index(following), entry)


def try_again(snapshot: Snapshot, items: Sequence[Item] = ()) -> None:
    """Lifts the holds on the hosts, and lets the failed starts of these items, or of all, retry."""
    for workspace in snapshot.workspaces:
        require_person(workspace.root)
    records = {each.record_id for each in items}
    with scheduling():
        store_states({host: HostState(time.time()) for host in host_states(snapshot.agents)})
        for folder in filter(read_queue, ledger_folders(snapshot)):
            with changing_queue(folder) as entries:
                for each in entries:
                    if not records or each.ref.record in records or _holds_its_host(each):
                        _forget_failures(each)


def _holds_its_host(entry: Entry) -> bool:
    failed = (
        start for name, start in entry.starts.items() if stage_of(entry, name) == Stage.FAILED
    )
    return any(each.is_failure_of_host for each in failed)

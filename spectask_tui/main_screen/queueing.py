"""The options of the hand-out dialog that concern the queue."""

from collections.abc import Callable, Sequence
from functools import partial

from spectask_core.handout import queueing
from spectask_core.handout.start import startable_hosts
from spectask_core.items.base import Item, Work
from spectask_core.items.record import RecordItem
from spectask_core.items.workflow import WorkflowItem
from spectask_core.storage.queue import Entry
from spectask_core.supervision.checks import Progress
from spectask_core.supervision.queue.backlog import Queued
from spectask_core.supervision.queue.refs import find_work
from spectask_core.wording import abridged, counted
from spectask_tui.screens.hand_out import Way
from spectask_tui.text import Line
from spectask_tui.views.blocks import Block, text
from spectask_tui.views.board import Board

_ABOUT_TASKS = (
    "It starts when a place is free, in a new work tree from the last commit of {branch}, without "
    "uncommitted changes. It will need your sign-off."
)
_ABOUT_WORKFLOW = (
    "Each task starts when it is ready and a place is free. Its new work tree has the last commit "
    "of {branch} and the code of the tasks that it depends on, and no other uncommitted change. "
    "Once it is done and your checks pass, its code joins the workflow's tree and its own tree is "
    "removed. You sign off the whole."
)


def _way(row: Line | str, page: list[Block], done: str, change: Callable[[], None]) -> Way:
    def carry_out(progress: Progress) -> str:
        change()
        return done

    line = [(row, "")] if isinstance(row, str) else row
    return Way(line, page, "do it", carry_out)


def ways_to_queue(board: Board, items: Sequence[Item]) -> list[Way]:
    """Returns the ways to queue the items, or none unless all of them can be queued."""
    first = items[0]
    if not isinstance(first, Work) or any(map(queueing.queue_refusal, items)):
        return []
    assert first.code.home
    about = _ABOUT_WORKFLOW if isinstance(first, WorkflowItem) else _ABOUT_TASKS
    page: list[Block] = [text(about.format(branch=first.code.home.branch() or "HEAD"))]
    them = "it" if len(items) == 1 else "them"
    if len(items) > 1:
        page.append(text(f"In this order: {abridged(each.target for each in items)}"))
    ways = []
    for host in startable_hosts(first):
        row = [(f"Queue {them} for ", ""), (host, "bold")]
        done = f"queued for {host}" + (
            f", with {counted(len(items) - 1, 'other')}" if items[1:] else ""
        )
        ways.append(_way(row, page, done, partial(queueing.enqueue, board.snapshot, items, host)))
        if len(items) > 1:
            chain = partial(_enqueue_as_chain, board, items, host)
            ways.append(_way([*row, (", each after the one before", "")], page, done, chain))
        ways += _ways_after([*row, (", after…", "")], board, items, host, ())
    return [each if each.choices else each._replace(verb=f"queue {them}") for each in ways]


def _enqueue_as_chain(board: Board, items: Sequence[Item], host: str) -> None:
    for place, item in enumerate(items):
        queueing.enqueue(board.snapshot, [item], host, items[:place][-1:])


def _ways_after(
    row: Line, board: Board, items: Sequence[Item], host: str, earlier: Sequence[Item]
) -> list[Way]:
    """Returns one way that lists the other live work to wait for, if the project has any."""
    named = {each.key.whole for each in (*items, *earlier)}
    others = [
        each
        for each in board.snapshot.live_authors
        if isinstance(each, RecordItem) and each.key not in named
    ]
    choices = [
        _way(
            [(board.name_of(other), "bold"), (f"  {other.status}", "muted")],
            [text(other.title)],
            f"queued after {other.target}",
            partial(queueing.enqueue, board.snapshot, items, host, [*earlier, other]),
        )._replace(verb="queue it after that")
        for other in sorted(others, key=lambda each: -each.record.created)
    ]
    page: list[Block] = [text("It waits until that has landed, and its work tree has that code.")]
    return [Way(row, page, "choose the work", None, tuple(choices))] if choices else []


def queued_of(board: Board, item: Item) -> Queued | None:
    """Returns this work's place in the queue, or for a workflow that of its first queued task."""
    waiting = board.backlog.waiting
    if isinstance(item, WorkflowItem) and item.key not in waiting:
        queued = board.backlog.view.queued
        return next((e for e in queued if e.entry.runs_graph and e.item.file == item.file), None)
    return waiting.get(item.key)


def ways_in_queue(board: Board, queued: Queued) -> list[Way]:
    snapshot, item, entry = board.snapshot, queued.whole, queued.entry
    waits = f"It waits for {queued.wait.reason}." if queued.wait else "The queue runs its tasks."
    page: list[Block] = [text(waits)]
    ways = []
    if queued.is_stopped:
        again = partial(queueing.try_again, snapshot, [item])
        ways.append(_way("Have the queue try again", page, "the queue goes on", again))
    if entry.after:
        free = partial(queueing.enqueue, snapshot, [item], entry.host)
        ways.append(_way("Let it come after nothing", page, "it comes after nothing", free))
    front = partial(queueing.move_before, item, None)
    moving = [_way("Move it to the front", page, "moved to the front", front)]
    if places := _places(board, item, entry):
        moving.append(Way([("Move it before…", "")], page, "choose the work", None, places))
    is_stuck = bool(queued.wait and queued.wait.trouble) or queued.is_stopped
    ways = [*ways, *moving] if is_stuck else [*moving, *ways]
    earlier = [found for ref in entry.after if (found := find_work(snapshot, ref))]
    ways += _ways_after([("Let it come after…", "")], board, [item], entry.host, earlier)
    leave = partial(queueing.dequeue, item)
    return [*ways, _way(f"Take {item.target} out of the queue", page, "no longer queued", leave)]


def _places(board: Board, item: Work, entry: Entry) -> tuple[Way, ...]:
    wholes = (each.whole for each in board.backlog.waiting.values() if each.entry is not entry)
    return tuple(
        _way(
            [(board.name_of(other), "bold")],
            [text(other.title)],
            f"moved before {other.target}",
            partial(queueing.move_before, item, other),
        )
        for other in {each.key: each for each in wholes}.values()
    )

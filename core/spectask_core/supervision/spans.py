"""Derives from a record who worked on what and when, and when the work waited for a person."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from spectask_core.assessment import Party
from spectask_core.items.base import InboxItem, InboxKind, Item, ItemKey
from spectask_core.items.run import RunItem
from spectask_core.items.workflow import ExecuteTaskItem, WorkflowItem
from spectask_core.questions import ASK
from spectask_core.storage.events import UNNAMED, Event, effects_of, in_force
from spectask_core.tasks.model import RunStatus
from spectask_core.traits import Act
from spectask_core.wording import plain_names
from spectask_core.workflows.model import BROKEN, EXECUTE, PhaseStatus, TaskStatus

Period = tuple[float, float]


class Span(NamedTuple):
    start: float
    end: float
    agent: str  # who worked, or who was kept waiting; empty if the record does not say
    is_wait: bool


class Lane(NamedTuple):
    key: ItemKey
    name: str  # a task's target, a phase, or an execute task
    spans: list[Span]  # in order, and none overlaps another

    def total(self, *, is_wait: bool) -> float:
        return sum(each.end - each.start for each in self.spans if each.is_wait == is_wait)


class Move(NamedTuple):
    """A change of state: who works or waits from this time on."""

    time: float
    agent: str
    works: bool = False
    waits: bool = False


def lanes_of(item: Item, waiting: Sequence[InboxItem], now: float) -> list[Lane]:
    """Returns the item's lanes. `waiting` is the inbox, which has the waits that have not ended."""
    if isinstance(item, RunItem):
        lanes = [_run_lane(item, waiting, now)]
    elif isinstance(item, WorkflowItem):
        lanes = list(_workflow_lanes(item, waiting, now))
    else:
        lanes = []
    return [lane for lane in lanes if lane.spans]


def _run_lane(item: RunItem, waiting: Sequence[InboxItem], now: float) -> Lane:
    run = item.run
    decided = {each.time for each in run.events if each.is_decision}
    revisions = [each for each in run.revisions if each.status_after]
    moves = []
    for index, each in enumerate(revisions, 1):
        waits = each.status_after == RunStatus.BLOCKED
        if each.status_after == RunStatus.FAILED:  # unless the agent has tried again by itself
            is_last = index == len(revisions)
            waits = item.is_unfinished if is_last else revisions[index].time in decided
        moves.append(Move(each.time, each.agent, each.status_after == RunStatus.RUNNING, waits))
    waits_so_far = [*_question_waits(run.events), *_judgement_waits(item)]
    end = now if item.is_unfinished else max(run.updated, item.last_move)
    spans = _spans_of(
        moves, waits_so_far, [each for each in waiting if each.item.key == item.key], end
    )
    named = [each._replace(agent=each.agent or _known(run.assigned_to)) for each in spans]
    return Lane(item.key, item.target, named)


def _judgement_waits(item: RunItem) -> Iterator[Period]:
    """Yields the period before each of the person's verdicts, from the last activity on the run."""
    words = [each.time for each in item.events if not each.is_decision]
    steps = [step.completed_at for step in item.run.steps]
    moves = [each.time for each in item.run.revisions]
    verdicts = [
        each.time for each in item.events if each.traits.judges and each.action != Act.REOPEN
    ]
    for verdict in verdicts:
        if earlier := [time for time in (*words, *steps, *moves) if 0 < time < verdict]:
            yield max(earlier), verdict


def _workflow_lanes(item: WorkflowItem, waiting: Sequence[InboxItem], now: float) -> Iterator[Lane]:
    workflow = item.workflow
    end = now if item.is_unfinished else workflow.updated
    pauses = list(_pause_waits(item.events, end))
    phases: dict[str, list[Move]] = {name: [] for name in workflow.phases}
    first = next(iter(phases), "")
    if first:
        phases[first].append(Move(workflow.created, workflow.created_by, works=True))
    for effect, event in effects_of(item.events, "phase"):
        works = effect.result == PhaseStatus.RUNNING
        move = Move(event.time, _agent_of(event), works, effect.result == PhaseStatus.ASKING)
        phases.setdefault(effect.subject, []).append(move)
    if first and len(phases[first]) == 1 and workflow.status_of(first) != PhaseStatus.RUNNING:
        phases[first] = []  # another program's file does not say when a phase has ended
    events: dict[str, list[Event]] = {}
    for event in item.events:
        for task_id in {event.task_id, *(each.task_id for each in event.effects)}:
            events.setdefault(task_id, []).append(event)
    rows: dict[str, list[InboxItem]] = {}
    for each in waiting:
        if each.item.file == item.file:
            rows.setdefault(each.item.task_id, []).append(each)
    questions = list(_question_waits(tuple(each for each in item.events if not each.task_id)))
    for name, moves in phases.items():
        own = rows.get("", []) if name == workflow.effective_phase else []
        if name == EXECUTE and workflow.tasks:  # the work is shown in its tasks' lanes
            yield Lane(item.key, plain_names(name), _spans_of([], [], own, end))
            for task in item.parts():
                its = tuple(events.get(task.task_id, ()))
                yield _task_lane(task, its, pauses, rows.get(task.task_id, []), end)
        else:
            yield Lane(
                item.key, plain_names(name), _spans_of(moves, [*pauses, *questions], own, end)
            )


def _task_lane(
    item: ExecuteTaskItem,
    events: tuple[Event, ...],
    pauses: list[Period],
    waiting: list[InboxItem],
    end: float,
) -> Lane:
    task = item.task
    own = [pair for pair in effects_of(events, "task") if pair[0].task_id == task.id]
    moves = []
    for index, (effect, event) in enumerate(own, 1):
        is_last = index == len(own)
        is_persons = (
            item.assessment.waits_for == Party.PERSON if is_last else own[index][1].is_decision
        )
        is_handed_over = effect.result in (*BROKEN, TaskStatus.EXECUTED)
        waits = is_handed_over and (is_persons or effect.result == TaskStatus.HUMAN_REVIEW)
        moves.append(Move(event.time, _agent_of(event), effect.result == TaskStatus.RUNNING, waits))
    if not moves and (task.completed_at or task.status == TaskStatus.RUNNING):
        moves = [Move(task.started_at, "", works=True), Move(task.completed_at, "")]
    spans = _spans_of(moves, [*pauses, *_question_waits(events)], waiting, end)
    named = [each._replace(agent=each.agent or _known(task.claimed_by)) for each in spans]
    return Lane(item.key, f"{task.id} {task.name}", named)


def _known(name: str) -> str:
    return "" if name == UNNAMED else name


def _agent_of(event: Event) -> str:
    return "" if event.is_decision else _known(event.actor)


def _question_waits(events: tuple[Event, ...]) -> Iterator[Period]:
    asked = {each.uid: each.time for each in events if each.action == ASK}
    for each in in_force(events):
        if each.action == Act.ANSWER and each.is_decision and each.subject in asked:
            yield asked[each.subject], each.time


def _pause_waits(events: tuple[Event, ...], end: float) -> Iterator[Period]:
    paused_at = 0.0
    for each in in_force(events):
        if not each.is_decision or each.task_id:
            continue
        if each.action == Act.PAUSE:
            paused_at = paused_at or each.time
        elif paused_at and each.action in (Act.UNBLOCK, Act.CANCEL):
            yield paused_at, each.time
            paused_at = 0.0
    if paused_at:
        yield paused_at, end


def _spans_of(
    moves: Iterable[Move], waits: list[Period], waiting: Sequence[InboxItem], end: float
) -> list[Span]:
    """Returns the spans of work and waiting that the moves describe.

    Work during one of `waits` counts as waiting. So does time in the inbox, whatever the status.
    """
    open_waits = [each.since for each in waiting if each.kind != InboxKind.STALE and each.since]
    waits_from = min(open_waits, default=end)
    silences = (each for each in waiting if each.kind == InboxKind.STALE)
    works_until = min((each.since for each in silences if not each.is_about_delivery), default=end)
    coming = sorted((each for each in moves if each.time), key=lambda each: each.time)[::-1]
    edges = {waits_from, works_until, end, *(each.time for each in coming)}
    times = sorted(time for time in edges.union(*waits) if time <= end)
    spans: list[Span] = []
    state = Move(0.0, "")
    for start, stop in pairwise(times):
        while coming and coming[-1].time <= start:
            move = coming.pop()
            state = move._replace(agent=move.agent or state.agent)
        is_interrupted = state.works and any(first <= start < last for first, last in waits)
        is_wait = state.waits or is_interrupted or start >= waits_from
        if not (is_wait or (state.works and start < works_until)):
            continue
        if spans and spans[-1][1:] == (start, state.agent, is_wait):
            start = spans.pop().start
        spans.append(Span(start, stop, state.agent, is_wait))
    return spans

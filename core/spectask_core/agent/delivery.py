"""Handing a person's decisions to an agent."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import asdict, replace

from spectask_core.agent import history
from spectask_core.agent.room import Room
from spectask_core.errors import Damaged, Refusal
from spectask_core.sessions.receipts import Handover, hand_over, read_receipts
from spectask_core.storage.events import Event
from spectask_core.storage.fields import Doc
from spectask_core.storage.register import MAY_HOLD_A_DECISION, with_kept_copy
from spectask_core.storage.times import format_time
from spectask_core.tasks import layout
from spectask_core.tasks.model import Run, RunStatus
from spectask_core.tasks.store import RUN_STORE
from spectask_core.traits import Act
from spectask_core.workflows.model import ExecuteTask, TaskStatus, Workflow

SHARED_READER = "default"
LATEST = 10
NEWS = "spectask: a person has decided. Act on it:"
MORE_WAIT = (
    "More decisions wait than fit here. Call task_wait now; "
    "if you gave `after`, give the last id here."
)

Record = Run | Workflow


class Source(NamedTuple):
    """Some of the decisions in one status file."""

    root: str
    file: str
    record: Record
    decisions: list[Event]
    receipted_under: str  # the status file whose receipts say who has seen them
    history: set[str]  # the uids of those that order nothing
    foreign: list[Event]  # made elsewhere, so never delivered

    def described(self, decision: Event) -> Doc:
        marked = {"history": True} if decision.uid in self.history else {}
        return described(self.file, self.record, decision) | marked


def source_of(root: str, file: str, record: Record, task_ids: Collection[str] = ()) -> Source:
    decisions = decisions_in(record, task_ids)
    elsewhere = history.made_elsewhere(file, record)
    own = [each for each in decisions if each.uid not in elsewhere]
    foreign = [each for each in decisions if each.uid in elsewhere]
    return Source(
        root, file, record, own, file, elsewhere | history.lifted(record, decisions), foreign
    )


def readers(agent: str = "", session: str = "", connection: str = "") -> list[str]:
    """The first decides what is unseen. The session gets a receipt too, for its hooks' sake."""
    names = []
    if agent:
        names.append(f"agent {agent}")
    if session:
        names.append(f"session {session}")
    return names or [f"connection {connection}" if connection else SHARED_READER]


def decisions_in(record: Record, task_ids: Collection[str] = ()) -> list[Event]:
    """With ids, only those on these execute tasks and on the workflow as a whole."""
    decisions = [event for event in record.events if event.is_decision]
    if not task_ids:
        return decisions
    return [each for each in decisions if not each.task_id or each.task_id in task_ids]


def target_of(file: str, record: Record, task_id: str = "") -> str:
    if isinstance(record, Run):
        return layout.target_of(file)
    name = record.name or os.path.basename(os.path.dirname(file))
    return f"{name}:{task_id}" if task_id else name


def described(file: str, record: Record, decision: Event) -> Doc:
    description: Doc = {
        "id": decision.id,
        "action": decision.action,
        "target": target_of(file, record, decision.task_id),
        "by": decision.actor,
        "comment": decision.full_comment,
        "at": format_time(decision.time),
        "summary": decision.summary,
        "task_dir" if isinstance(record, Run) else "kb_dir": os.path.dirname(file),
    }
    if decision.task_id:
        description["task_id"] = decision.task_id
    if decision.comments:
        description["comments"] = [asdict(each) for each in decision.comments]
    return description


def latest_decisions(root: str, file: str, record: Record) -> list[Doc]:
    return list(map(source_of(root, file, record).described, decisions_in(record)[-LATEST:]))


def sources_for(
    root: str, file: str, record: Record, task_ids: Collection[str], to: list[str]
) -> list[Source]:
    """Wherever there may be decisions for a reader who works on this file."""
    own = source_of(root, file, record, task_ids)
    if not isinstance(record, Run):
        return [own]
    task_dir = layout.task_folder(file)
    runs = layout.run_files(task_dir)
    earlier = runs[: runs.index(file)] if file in runs else []
    # A retry after a cancel is recorded in a new run, which the agent cannot know of yet.
    later = runs[len(earlier) + 1 :] if record.status == RunStatus.CANCELLED else []
    above = decided_runs(root, layout.runs_above(task_dir))
    return [
        *map(comments_only, decided_runs(root, earlier)),
        *(from_parent(parent, own, to) for parent in above),
        own,
        *decided_runs(root, later),
    ]


def decided_runs(root: str, files: list[str]) -> Iterator[Source]:
    for file in files:
        with suppress(Damaged, OSError):  # the person sees a damaged one in their inbox
            if re.search(MAY_HOLD_A_DECISION, with_kept_copy(layout.top_folder(file), file)):
                yield source_of(root, file, RUN_STORE.load(file)[1])


def comments_only(earlier_run: Source) -> Source:
    """What a person did to an earlier run is over, but what they said still counts."""
    said = [
        replace(each, summary=f"in an earlier run: {each.summary}")
        for each in earlier_run.decisions
        if each.comment
    ]
    over = {each.uid for each in said if not each.is_note}
    return earlier_run._replace(decisions=said, history=earlier_run.history | over)


def from_parent(parent: Source, subtask: Source, to: list[str]) -> Source:
    """A reader who works on the parent too gets all of its decisions.

    Any other gets the hold that binds its subtask, and later the decision that lifts it. Those
    are receipted with the subtask, so that the parent's own agent still gets them.
    """
    named = set(to) - {SHARED_READER}
    if named & read_receipts(parent.root, parent.file).seen.keys():
        return parent
    told = read_receipts(subtask.root, subtask.file).delivered
    hold = None if subtask.record.hold else parent.record.hold
    moves = [each for each in parent.decisions if each.result]
    wanted = [
        move
        for before, move in zip([None, *moves], moves, strict=False)
        if (hold and move.uid == hold.uid)
        or (before and before.uid in told and before.result == RunStatus.BLOCKED)
    ]
    return parent._replace(decisions=wanted, foreign=[], receipted_under=subtask.file)


def deliver(
    sources: list[Source],
    handover: Handover,
    file: str,
    after: int | None = None,
    room: Room | None = None,
) -> list[Doc]:
    """The unseen decisions, or all of this file's work after an id.

    Those that are returned are receipted, and no others.
    """
    found: list[Doc] = []
    for source in sources:
        wanted = source.decisions
        by_id = after is not None and layout.task_folder(source.file) == layout.task_folder(file)
        if by_id:
            wanted = [each for each in wanted if each.id > (after or 0)]
            foreign = [each for each in source.foreign if each.id > (after or 0)]
            due = sorted([*foreign, *wanted], key=lambda each: each.id)
        else:
            due = unseen_in(source, handover.readers, wanted)
        entries = entries_for(source, due, room)
        postponed = {each.uid for each in due} - entries.keys()
        unseen = receipt(
            source,
            [each for each in wanted if each.uid not in postponed],
            handover if source.file == file else Handover(handover.readers, counts=handover.counts),
        )
        found += (entries[each.uid] for each in (due if by_id else unseen) if each.uid in entries)
    return found


def entries_for(source: Source, decisions: list[Event], room: Room | None) -> dict[str, Doc]:
    """By uid, as far as there is room."""
    entries = {}
    for decision in decisions:
        described = source.described(decision)
        entry = room.admit(source.file, decision.uid, described) if room else described
        if entry is None:
            break
        entries[decision.uid] = entry
    return entries


def receipt(source: Source, decisions: list[Event], handover: Handover) -> list[Event]:
    """Those that are unseen."""
    if isinstance(source.record, Workflow):
        tasks = source.record.tasks.values()
        handover = replace(handover, finished={task.id for task in tasks if not is_taken(task)})
    try:
        return hand_over(source.root, source.receipted_under, decisions, handover)
    except (OSError, Refusal):  # without a receipt it is handed over again, which beats never
        return unseen_in(source, handover.readers, decisions)


def is_taken(task: ExecuteTask) -> bool:
    return task.status == TaskStatus.RUNNING or task.hold is not None


def taken_task(source: Source, decision: Event) -> str:
    """The execute task whose agent a decision is for. Empty if it is for whoever has the whole."""
    tasks = source.record.tasks if isinstance(source.record, Workflow) else {}
    task = tasks.get(decision.task_id)
    return task.id if task and is_taken(task) else ""


def unseen_in(source: Source, to: list[str], decisions: list[Event]) -> list[Event]:
    return (
        read_receipts(source.root, source.receipted_under).unseen(to, decisions)
        if decisions
        else []
    )


def as_answer(handed: list[Doc], room: Room) -> Doc:
    """The keys of a tool's answer. One that would be empty is left out."""
    answer = {
        "decisions": [each for each in handed if "history" not in each],
        "history": [each for each in handed if "history" in each],
        "more_decisions": MORE_WAIT if room.is_full else "",
    }
    return {key: value for key, value in answer.items() if value}


def in_words(decision: Doc) -> str:
    if decision["action"] == Act.NOTE:
        what = "wrote"
    else:
        what = f"decided {decision['action']} ({decision['summary']})"
    comment = f": “{decision['comment']}”" if decision["comment"] else ""
    about = f"On {decision['target']}" if {"task_dir", "kb_dir"} & decision.keys() else "To you"
    words = f"{about}, {decision['by']} {what}{comment}"
    return (
        f"History of {decision['at']}, no longer an order. {words}"
        if "history" in decision
        else words
    )

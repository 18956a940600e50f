"""A person's decisions, as agents get them."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from spectask_core.errors import Damaged, Refusal
from spectask_core.storage.events import Event
from spectask_core.storage.fields import Doc
from spectask_core.storage.files import read_bytes
from spectask_core.storage.times import format_time
from spectask_core.tasks import layout
from spectask_core.tasks.model import RUN_STORE, Run
from spectask_core.workflows.model import Workflow
from spectask_core.workspace.receipts import hand_over, read_receipts

SHARED_READER = "default"
LATEST = 10
MAY_HOLD_A_DECISION = rb"channel\W+(?:console|cli)"

Record = Run | Workflow


class Source(NamedTuple):
    root: str
    file: str
    record: Record
    decisions: list[Event]


def readers(agent: str = "", session: str = "", connection: str = "") -> list[str]:
    """The first decides what is unseen. The session gets a receipt too, so that its hooks do not repeat it."""
    named = [f"agent {agent}"] * bool(agent) + [f"session {session}"] * bool(session)
    return named or [f"connection {connection}" if connection else SHARED_READER]


def decisions_in(record: Record, task_ids: Collection[str] = ()) -> list[Event]:
    """With ids, only those on these execute tasks and on the workflow as a whole."""
    decisions = (each for each in record.events if each.is_decision)
    return [
        each for each in decisions if not (task_ids and each.task_id) or each.task_id in task_ids
    ]


def described(file: str, record: Record, decision: Event) -> Doc:
    folder = os.path.dirname(file)
    if isinstance(record, Run):
        target, place = layout.target_of(file), {"task_dir": folder}
    else:
        target = (record.name or os.path.basename(folder)) + f":{decision.task_id}" * bool(
            decision.task_id
        )
        place = {"kb_dir": folder} | ({"task_id": decision.task_id} if decision.task_id else {})
    return {
        "id": decision.id,
        "action": decision.action,
        "target": target,
        "by": decision.actor,
        "comment": decision.comment,
        "at": format_time(decision.time),
        "summary": decision.summary,
        **place,
    }


def latest_decisions(file: str, record: Record) -> list[Doc]:
    return [described(file, record, each) for each in decisions_in(record)[-LATEST:]]


def sources_for(
    root: str, file: str, record: Record, task_ids: Collection[str], to: list[str]
) -> list[Source]:
    """Wherever there may be decisions for a reader who works on this file."""
    own = Source(root, file, record, decisions_in(record, task_ids))
    if not isinstance(record, Run):
        return [own]
    task_dir = layout.task_folder(file)
    runs = layout.run_files(task_dir)
    earlier = runs[: runs.index(file)] if file in runs else []
    # A retry after a cancel is recorded in a new run, which the agent cannot know of yet.
    later = runs[len(earlier) + 1 :] if record.status == "cancelled" else []
    # Another agent may be at work on a parent, so its decisions go only to a reader that is known there.
    known = set(to) - {SHARED_READER}
    above = [
        each
        for each in layout.runs_above(task_dir)
        if known & read_receipts(root, each).readers.keys()
    ]
    return [
        *map(as_history, decided(root, earlier)),
        *decided(root, above),
        own,
        *decided(root, later),
    ]


def decided(root: str, files: list[str]) -> Iterator[Source]:
    for file in files:
        with suppress(Damaged, OSError):  # the person sees a damaged one in their inbox
            if re.search(MAY_HOLD_A_DECISION, read_bytes(file)):
                run = RUN_STORE.load(file)[1]
                yield Source(root, file, run, decisions_in(run))


def as_history(source: Source) -> Source:
    """What a person did to an earlier run is over, but what they said still counts."""
    said = [
        replace(each, summary=f"in an earlier run: {each.summary}")
        for each in source.decisions
        if each.comment
    ]
    return source._replace(decisions=said)


def deliver(
    root: str,
    file: str,
    record: Record,
    task_ids: Collection[str],
    to: list[str],
    *,
    enrol: bool,
    after: int | None = None,
) -> list[Doc]:
    """The unseen decisions, or all those after an id, now receipted."""
    found = []
    for source in sources_for(root, file, record, task_ids, to):
        is_by_id = after is not None and layout.task_folder(source.file) == layout.task_folder(file)
        wanted = [each for each in source.decisions if not is_by_id or each.id > (after or 0)]
        try:
            unseen = hand_over(root, source.file, wanted, to, enrol=enrol and source.file == file)
        except (OSError, Refusal):  # without a receipt it is handed over again, which beats never
            unseen = read_receipts(root, source.file).unseen(to, wanted)
        found += [
            described(source.file, source.record, each) for each in (wanted if is_by_id else unseen)
        ]
    return found


def in_words(decision: Doc) -> str:
    what = (
        "wrote"
        if decision["action"] == "note"
        else f"decided {decision['action']} ({decision['summary']})"
    )
    comment = f": “{decision['comment']}”" if decision["comment"] else ""
    return f"On {decision['target']}, {decision['by']} {what}{comment}"

"""Where a reader's decisions come from: its own session, its work, and the work around that."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import asdict, replace

from spectask_core.agent import history
from spectask_core.agent.cutting import cut_text
from spectask_core.code.records import AnyRecord, store_of, target_of
from spectask_core.errors import Damaged
from spectask_core.project.check_output import check_output
from spectask_core.sessions.decisions import AgentRecord, read_record
from spectask_core.sessions.receipts import (
    Handover,
    ReceiptFile,
    receipts_of_agent,
    receipts_of_work,
)
from spectask_core.sessions.reports import TARGET_PREFIX, id_of
from spectask_core.storage.events import CHECK_PASSED, Event, effects_of
from spectask_core.storage.fields import Doc
from spectask_core.storage.recording import foreign_decisions, id_in
from spectask_core.storage.register import MAY_HOLD_A_DECISION, content_in_force
from spectask_core.storage.repository import work_tree_of
from spectask_core.storage.times import format_time
from spectask_core.tasks import layout
from spectask_core.tasks.model import Run, RunStatus
from spectask_core.tasks.store import RUN_STORE
from spectask_core.workflows.model import ExecuteTask, TaskStatus, Workflow

SHARED_READER = "default"
_LATEST = 10
_LONGEST_OUTPUT = 4_000  # bytes
_LONGEST_SUMMARY = 1_000  # characters; that of an undo quotes the message which it takes back


class Source(NamedTuple):
    """Some of the decisions in one record, and whom they would be handed to."""

    target: str
    file: str  # empty for an agent's own
    decisions: list[Event]
    history: set[str]  # the uids of those that order nothing
    receipts: ReceiptFile
    handover: Handover
    foreign: list[Event]  # made elsewhere, so never delivered
    record: AnyRecord | None = None

    def described(self, decision: Event) -> Doc:
        description: Doc = {
            "id": decision.id,
            "action": decision.action,
            "target": f"{self.target}:{decision.task_id}" if decision.task_id else self.target,
            "by": decision.actor,
            "comment": decision.full_comment,
            "at": format_time(decision.time),
            "summary": cut_text(decision.summary, _LONGEST_SUMMARY),
        }
        if self.record:
            key = "task_dir" if isinstance(self.record, Run) else "kb_dir"
            description[key] = os.path.dirname(self.file)
        if decision.task_id:
            description["task_id"] = decision.task_id
        if decision.comments:
            description["comments"] = [asdict(each) for each in decision.comments]
        if output := self.output_in(decision):
            description["output"] = output
        if decision.uid in self.history:
            description["history"] = True
        return description

    def output_in(self, decision: Event) -> str:
        """Returns the end of what the failed commands of a check printed."""
        checked = effects_of((decision,), "checked")
        results = [result for result, _ in checked if result.result != CHECK_PASSED]
        printed = "".join(
            f"$ {result.subject}\n{output.rstrip()}\n"
            for result in results
            if (
                output := check_output(
                    self.receipts.ledgers[0], self.receipts.record, result, decision
                )
            )
        )
        return printed.encode(errors="replace")[-_LONGEST_OUTPUT:].decode(errors="ignore")

    def unseen(self) -> list[Event]:
        if not self.decisions:
            return []
        return self.receipts.read().unseen(self.handover.readers, self.decisions)


def readers(agent: str = "", session: str = "", connection: str = "") -> list[str]:
    """Returns the names under which a caller gets receipts.

    The first decides what is unseen. The session gets a receipt too, so that its hooks know.
    """
    names = []
    if agent:
        names.append(f"agent {agent}")
    if session:
        names.append(f"session {session}")
    return names or [f"connection {connection}" if connection else SHARED_READER]


def sources_of_agent(folder: str) -> list[Source]:
    """Returns the decisions about an agent, which is their only reader. Raises LedgerDamage."""
    record = read_record(folder) if folder else AgentRecord()
    if not record.events:
        return []
    target = f"{TARGET_PREFIX}{id_of(folder)}"
    handover = Handover([SHARED_READER])
    return [
        Source(target, "", record.to_tell, record.history, receipts_of_agent(folder), handover, [])
    ]


def source_of(
    root: str, file: str, record: AnyRecord, handover: Handover, task_ids: Collection[str] = ()
) -> Source:
    """Returns the decisions in a record.

    With `task_ids`, it has only those on these execute tasks and on the whole workflow.
    """
    decisions = [
        each
        for each in record.events
        if each.is_decision and (not (task_ids and each.task_id) or each.task_id in task_ids)
    ]
    entry = store_of(file).entry_of(file)
    tree = entry.tree if entry else work_tree_of(file)
    elsewhere = foreign_decisions(entry, tree, file, record.events)
    if isinstance(record, Workflow):
        finished = {task.id for task in record.tasks.values() if not _is_taken(task)}
        handover = replace(handover, finished=finished)
    return Source(
        target_of(file, record),
        file,
        [each for each in decisions if each.uid not in elsewhere],
        elsewhere | history.lifted(record, decisions),
        receipts_of_work(root, file, id_in(entry, tree, file, record.created)),
        handover,
        [each for each in decisions if each.uid in elsewhere],
        record,
    )


def _is_taken(task: ExecuteTask) -> bool:
    return task.status == TaskStatus.RUNNING or task.hold is not None


def latest_decisions(root: str, file: str, record: AnyRecord) -> list[Doc]:
    source = source_of(root, file, record, Handover([]))
    return [source.described(each) for each in record.events if each.is_decision][-_LATEST:]


def sources_of_work(
    root: str, file: str, record: AnyRecord, handover: Handover, task_ids: Collection[str]
) -> list[Source]:
    """Returns every source that may have decisions for a reader who works on this file."""
    own = source_of(root, file, record, handover, task_ids)
    if not isinstance(record, Run):
        return [own]
    task_dir = layout.task_folder(file)
    runs = layout.run_files(task_dir)
    earlier = runs[: runs.index(file)] if file in runs else []
    # A retry after a cancel is recorded in a new run, which the agent cannot know of yet.
    later = runs[len(earlier) + 1 :] if record.status == RunStatus.CANCELLED else []
    passing = Handover(handover.readers, counts=handover.counts)  # it owns none of these runs
    above = _decided_runs(root, layout.runs_above(task_dir), passing)
    return [
        *map(_comments_only, _decided_runs(root, earlier, passing)),
        *(_from_parent(parent, own) for parent in above),
        own,
        *_decided_runs(root, later, passing),
    ]


def _decided_runs(root: str, files: list[str], handover: Handover) -> Iterator[Source]:
    for file in files:
        with suppress(Damaged, OSError):  # the person sees a damaged one in their inbox
            content = content_in_force(layout.top_folder(file), file)
            if content is None or re.search(MAY_HOLD_A_DECISION, content):
                yield source_of(root, file, RUN_STORE.load(file)[1], handover)


def _comments_only(earlier_run: Source) -> Source:
    """Returns only the decisions with a comment from an earlier run.

    What a person did to that run is over, but what they said still counts.
    """
    said = [
        replace(each, summary=f"in an earlier run: {each.summary}")
        for each in earlier_run.decisions
        if each.full_comment
    ]
    over = {each.uid for each in said if not each.is_note}
    return earlier_run._replace(decisions=said, history=earlier_run.history | over)


def _from_parent(parent: Source, subtask: Source) -> Source:
    """Returns the parent's decisions that a reader of the subtask should get.

    A reader who works on the parent too gets all of them. Any other gets the hold on its subtask,
    and later the decision that lifts it. Their receipts are stored with the subtask, so that the
    parent's own agent still gets them.
    """
    assert parent.record and subtask.record
    named = set(parent.handover.readers) - {SHARED_READER}
    if named & parent.receipts.read().seen.keys():
        return parent
    told = subtask.receipts.read().delivered
    hold = None if subtask.record.hold else parent.record.hold
    moves = [each for each in parent.decisions if each.result]
    wanted = [
        move
        for before, move in zip([None, *moves], moves, strict=False)
        if (hold and move.uid == hold.uid)
        or (before and before.uid in told and before.result == RunStatus.BLOCKED)
    ]
    return parent._replace(decisions=wanted, foreign=[], receipts=subtask.receipts)

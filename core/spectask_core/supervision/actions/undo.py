"""Take back the person's last decision on an item. History is added to, and never rewritten."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, TypeVar

from spectask_core.code.capture import SnapshotCache
from spectask_core.code.history import History
from spectask_core.errors import Refusal, refuse_if
from spectask_core.event_words import event_in_words
from spectask_core.faults import logged
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import Author, LogEntry
from spectask_core.items.record import decision_in_brief
from spectask_core.items.run import RunItem
from spectask_core.items.snapshot import Snapshot
from spectask_core.items.workflow import ExecuteTaskItem, WorkflowItem
from spectask_core.storage.events import AUTOMATIC, NOTHING_TO_TELL, Event, effects_of, in_force
from spectask_core.storage.fields import list_at, records, sequence, texts
from spectask_core.storage.git import as_refusals
from spectask_core.storage.transaction import Edit
from spectask_core.storage.undo import restore
from spectask_core.supervision.actions.base import (
    Action,
    Outcome,
    Request,
    Rule,
    not_now,
)
from spectask_core.supervision.actions.cancel import CANCEL
from spectask_core.supervision.actions.check import CHECK
from spectask_core.supervision.actions.pause import PAUSE
from spectask_core.supervision.actions.reject import REJECT
from spectask_core.supervision.actions.reopen import REOPEN
from spectask_core.supervision.actions.retry import RETRY
from spectask_core.supervision.actions.unblock import UNBLOCK
from spectask_core.supervision.drafts import return_to_draft
from spectask_core.tasks import machine
from spectask_core.tasks.model import Run, RunEdit, RunStatus
from spectask_core.tasks.store import RUN_STORE
from spectask_core.traits import Act
from spectask_core.wording import plain_names
from spectask_core.workflows import execute
from spectask_core.workflows.model import STARTED, Verdict, WorkflowEdit

# By the decision, the actions that come nearest to undoing it. The first that applies is named.
_NEXT_BEST: dict[str, tuple[Action, ...]] = {
    Act.APPROVE: (REOPEN, REJECT, PAUSE),
    Act.VERIFY: (REOPEN, REJECT, PAUSE),
    Act.UNBLOCK: (PAUSE,),
    Act.RETRY: (PAUSE, CANCEL),
    Act.CANCEL: (RETRY,),
    Act.PAUSE: (UNBLOCK,),
    Act.CHECK: (CHECK,),
    Act.LAND: (REOPEN,),
}

W = TypeVar("W", bound=Author)


def _next_best_step(item: Author, decision: Event) -> str:
    usable = (action for action in _NEXT_BEST.get(decision.action, ()) if not action.refusal(item))
    return next((f"{action.label} it" for action in usable), "Send the agent a message")


def last_decision(events: tuple[Event, ...], task_id: str = "") -> Event | None:
    """Returns the decision that an undo would take back, or None.

    An automatic check after a drop is skipped, so that the drop can still be undone.
    """
    own = [each for each in in_force(events) if each.is_decision and each.task_id == task_id]
    persons = [each for each in own if each.actor != AUTOMATIC or each.action != Act.CHECK]
    if persons and persons[-1].action == Act.DROP:
        return persons[-1]
    return own[-1] if own else None


def last_decided(snapshot: Snapshot, entries: Sequence[LogEntry]) -> str:
    """Returns the key of the item with the person's latest decision that still stands, if any."""
    for entry in reversed(entries):
        if entry.action in ("", Act.UNDO) or entry.is_history or entry.actor == AUTOMATIC:
            continue
        item = snapshot.find(entry.key)
        if item and any(each.time == entry.time for each in in_force(item.events)):
            return entry.key
    return ""


def _events_after(events: tuple[Event, ...], decision: Event) -> tuple[Event, ...]:
    valid = in_force(events)
    return valid[valid.index(decision) + 1 :]


class Undo(Rule[W]):
    does = "Takes back your last decision on it, and tells the agent."

    @abstractmethod
    def why_too_late(self, item: W, decision: Event) -> str:
        """Returns why it is too late to undo the decision, or an empty string."""

    def after_restoring(self, edit: Edit[Any], item: W, decision: Event) -> str:
        """Finishes the undo, and returns its result, such as the status that a run was moved to."""
        return ""

    def has_landed(self, item: W, decision: Event) -> bool:
        return bool(item.landed) and not decision.is_note

    def refusal(self, item: W) -> Refusal | None:
        decision = last_decision(item.events, item.task_id)
        if decision is None:
            return not_now("You have decided nothing on it that could be undone.")
        if self.has_landed(item, decision):
            cause = "the work has landed"
        elif decision.restores is None:
            cause = "it keeps no record of what came before"
        else:
            changes_no_status = decision.action in (Act.NOTE, Act.ANSWER, Act.DROP)
            cause = "" if changes_no_status else self.why_too_late(item, decision)
        if not cause:
            return None
        instead = _next_best_step(item, decision)
        return not_now(f"Your {decision.traits.noun} cannot be undone: {cause}. {instead} instead.")

    def basis(self, item: W) -> object:
        return last_decision(item.events, item.task_id)

    def effect(self, item: W) -> str:
        decision = last_decision(item.events, item.task_id)
        assert decision is not None
        if decision.action == Act.DROP:
            return f"You have {decision.summary}. This will bring those lines back."
        what = f"message “{decision.comment}”" if decision.is_note else decision.traits.noun
        restored = "; ".join(filter(None, decision.restores or ()))
        told = "The agent will be told, and the code stays as it is."
        if decision.result == NOTHING_TO_TELL:
            told = "The code stays as it is."
        then = f" After that, {plain_names(restored)}." if restored else ""
        return f"This will take back your {what}.{then} {told}"

    def apply(self, edit: Edit[Any], item: W, request: Request) -> Outcome:
        decision = last_decision(item.events, item.task_id)
        assert decision is not None
        if decision.action == Act.DROP:
            _bring_lines_back(item, decision)
            return _undoing(decision, "")
        _restore_values(edit, decision)
        result = self.after_restoring(edit, item, decision)
        return_to_draft(item, decision)
        return _undoing(decision, result)


def _bring_lines_back(item: Author, drop: Event) -> None:
    from spectask_core.code.dropping import bring_back  # both deferred for a quick start
    from spectask_core.supervision.actions.drop import editing_refusal

    with as_refusals():
        refuse_if(editing_refusal(History(item.code, SnapshotCache())))
        bring_back(item.code, drop.subject)


def _undoing(decision: Event, result: str) -> Outcome:
    what = f"the message “{decision.comment}”" if decision.is_note else decision_in_brief(decision)
    restored = "".join(f"; {plain_names(each)}" for each in decision.restores or () if each)
    return Outcome(f"takes back {what}", result, decision.uid, restored, decision.action)


def _restore_values(edit: Edit[Any], decision: Event) -> None:
    stored = sequence(edit.doc, "events")[edit.before.events.index(decision)]
    for earlier in records(stored, "before", dict):
        restore(edit.doc, earlier)


class UndoOnRun(Undo[RunItem]):
    kind = RunItem

    def why_too_late(self, item: RunItem, decision: Event) -> str:
        if not item.is_latest:
            return "a later run has started"
        above = item.assessment.family.inherited_hold
        if above and above.is_cancel:
            return f"its {above.inherited_from} is cancelled"
        if item.assessment.family.completed_above:
            return f"{item.assessment.family.completed_above} has been completed since"
        decided = {event.time for event in item.events if event.is_decision}
        moves = [
            each
            for each in item.run.revisions
            if each.time > decision.time and each.time not in decided
        ]
        since = [each.summary for each in moves]
        since += (event_in_words(each) for each in _events_after(item.events, decision))
        return f"work has gone on since ({since[0]})" if since else ""

    def after_restoring(self, edit: RunEdit, item: RunItem, decision: Event) -> str:
        for subtask in (
            item.assessment.family.subtasks if decision.result == RunStatus.CANCELLED else ()
        ):
            with logged(
                "Undoing the cancel of a subtask", Refusal
            ):  # an unreadable one is in the inbox as such
                _undo_cancel_of_subtask(subtask.file, decision, edit)
        return _record_move(edit, item.run, decision)


def _record_move(edit: RunEdit, run: Run, decision: Event) -> str:
    status = str(edit.doc["status"])
    if status == run.status or not decision.result:
        return ""
    summary = f"{run.status} → {status}: {decision.action} undone"
    machine.set_status(edit, run, status, summary=summary)
    return status


def _undo_cancel_of_subtask(file: str, of_parent: Event, parent: RunEdit) -> None:
    """Undoes a subtask's cancel, but only if it was cancelled together with its parent."""
    with RUN_STORE.edit(file, parent.actor) as edit:
        decision = last_decision(edit.before.events)
        if not (
            decision and decision.result == RunStatus.CANCELLED and decision.time >= of_parent.time
        ):
            edit.discard()
            return
        _restore_values(edit, decision)
        result = _record_move(edit, edit.before, decision)
        outcome = _undoing(decision, result)
        edit.decide(Act.UNDO, outcome.summary + outcome.remark, **outcome.facts)


class UndoOnWorkflow(Undo[WorkflowItem]):
    kind = WorkflowItem

    def why_too_late(self, item: WorkflowItem, decision: Event) -> str:
        later = _events_after(item.events, decision)
        if item.workflow.hold and item.workflow.hold.uid == decision.uid:
            return ""  # what an agent has recorded during a hold does not rest on it
        since = [each for each in later if not each.is_decision or effects_of((each,), "task")]
        if not since:
            return ""
        return (
            f"work has gone on since ({f'{since[0].task_id} {event_in_words(since[0])}'.strip()})"
        )

    def after_restoring(self, edit: WorkflowEdit, item: WorkflowItem, decision: Event) -> str:
        judged = [each.phase for each in item.workflow.approvals if each.time == decision.time]
        is_verdict = decision.action in (Act.APPROVE, Act.REJECT)
        for phase in judged or [decision.subject] if is_verdict else ():
            record = {  # for other programs that read the history
                "phase": phase,
                "decision": Verdict.REVISED,
                "approved_by": edit.actor.name,
                "approved_at": edit.now,
                "summary": f"{decision.action} undone",
                "via": edit.actor.channel,
            }
            list_at(edit.doc, "approval_history").append(record)
        return ""


class UndoOnTask(Undo[ExecuteTaskItem]):
    kind = ExecuteTaskItem

    def why_too_late(self, item: ExecuteTaskItem, decision: Event) -> str:
        workflow = item.owner.workflow
        if workflow.hold:
            return f"its workflow is {workflow.hold.status}"
        for event in _events_after(item.owner.events, decision):
            other = workflow.tasks.get(event.task_id)
            if other is None:
                if not event.is_decision or event.effects:
                    return f"the workflow has gone on since ({event_in_words(event)})"
            elif other.id == item.task.id:
                return f"work has gone on since ({event_in_words(event)})"
            elif item.task.id in other.depends and other.status in STARTED:
                return f"{other.id} has started on top of it"
            elif other.status in STARTED and other.id in self.holders_of_its_files(item).values():
                return f"{other.id} has taken over its files"
        return ""

    def after_restoring(self, edit: WorkflowEdit, item: ExecuteTaskItem, decision: Event) -> str:
        files = texts(execute.task_entry(edit, item.task.id), "files_locked")
        if files and not item.locked_files:
            holders = execute.lock_holders(item.owner.workflow, item.root)
            taken = execute.contested_files(holders, item.root, item.task.id, files)
            execute.lock_files(
                edit, item.root, item.task.id, [each for each in files if each not in taken]
            )
        return ""

    def holders_of_its_files(self, item: ExecuteTaskItem) -> dict[str, str]:
        holders = execute.lock_holders(item.owner.workflow, item.root)
        return execute.contested_files(holders, item.root, item.task.id, item.task.files_write)


class UndoOnAgent(Undo[AgentItem]):
    kind = AgentItem

    def refusal(self, item: AgentItem) -> Refusal | None:
        decision = last_decision(item.events)
        if decision and decision.is_note and decision.subject:
            return not_now("That message handed work out. H on that work takes it back.")
        return super().refusal(item)

    def has_landed(self, item: AgentItem, decision: Event) -> bool:
        """Returns whether the decision approved or landed a change that has landed.

        An agent outlasts its landings, so they do not stop the undo of a later pause.
        """
        return bool(item.landed) and decision.action in (Act.APPROVE, Act.LAND)

    def why_too_late(self, item: AgentItem, decision: Event) -> str:
        is_as_judged = item.unreviewed is not None and item.unreviewed.time < decision.time
        return (
            "the agent has worked on since" if decision.traits.judges and not is_as_judged else ""
        )

    def after_restoring(self, edit: Edit[Any], item: AgentItem, decision: Event) -> str:
        """Returns `NOTHING_TO_TELL` if the decision was silent, so that its undo wakes nobody."""
        return NOTHING_TO_TELL if decision.result == NOTHING_TO_TELL else ""


UNDO = Action(
    name=Act.UNDO,
    key="U",
    label="Undo",
    summary="take back your last decision",
    rules=(UndoOnRun(), UndoOnWorkflow(), UndoOnTask(), UndoOnAgent()),
    can_be_undone=False,
)

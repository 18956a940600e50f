"""Take lines out of a change. It has no key on the main screen: the review and a command do it."""

import os
from typing import Any

from spectask_core.code.capture import SnapshotCache
from spectask_core.code.dropping import drop
from spectask_core.code.history import History
from spectask_core.errors import Refusal, refuse_if
from spectask_core.items.base import Author
from spectask_core.sessions.activity import AgentState, current_activity
from spectask_core.storage.git import as_refusals
from spectask_core.storage.ledger import AGENTS, ledger_in
from spectask_core.storage.transaction import Edit
from spectask_core.supervision.actions.base import Action, Outcome, Request, Rule, not_now
from spectask_core.traits import Act
from spectask_core.wording import abridged


def editing_refusal(history: History) -> Refusal | None:
    """Returns a refusal if an agent of the work may be editing its files now. Raises GitFailed."""
    agents = f"{ledger_in(history.home).folder}/{AGENTS}"
    for worker in history.own_workers:
        if worker.session:
            activity = current_activity(os.path.join(agents, worker.session))
            is_editing = activity is not None and activity.state == AgentState.WORKING
        else:  # without hooks, it is at work until it hands over or is paused
            is_editing = not (worker.is_visit or worker.rests_since)
        if is_editing:
            return not_now("Its agent is at work. Wait until it has stopped, or pause it.")
    return None


class DropLines(Rule[Author]):
    kind = Author
    does = "Takes the chosen lines out of its work tree, and tells the agent without waking it."

    def effect(self, item: Author) -> str:
        return self.does

    def refusal(self, item: Author) -> Refusal | None:
        if item.code.home is None:
            return not_now("Without git it has no change.")
        if (item.code.has_ended or item.waits_to_land) and not item.needs_new_approval:
            return not_now("Its change is settled. Undo your approval, or reopen it, first.")
        return None

    def apply(self, edit: Edit[Any], item: Author, request: Request) -> Outcome:
        with as_refusals():
            history = History(item.code, SnapshotCache())
            refuse_if(editing_refusal(history))
            undoing = drop(history, request.dropped)
        places = abridged(each.place for each in request.dropped)
        return Outcome(f"dropped {places} from the change", subject=undoing)


DROP = Action(
    name=Act.DROP,
    key="d",
    label="Drop",
    summary="take a file or a hunk out of a change",
    rules=(DropLines(),),
)

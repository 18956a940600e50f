"""The rules for actions on an agent itself. They leave its work as it is."""

from spectask_core.errors import Refusal
from spectask_core.items.agent import AgentItem
from spectask_core.sessions.decisions import AgentRecord
from spectask_core.storage.events import NOTHING_TO_TELL, in_force
from spectask_core.storage.transaction import Edit
from spectask_core.supervision.actions.base import Outcome, Preview, Request, Rule, not_now


class OnAgent(Rule[AgentItem]):
    kind = AgentItem
    outcome: str

    def refusal(self, item: AgentItem) -> Refusal | None:
        if item.is_live:
            return None
        hint = f" Its work is {item.work_target}." if item.work_target else ""
        return not_now(f"The agent is gone.{hint}")

    def apply(self, edit: Edit[AgentRecord], item: AgentItem, request: Request) -> Outcome:
        return Outcome(self.outcome, subject=request.work_folder)


class MessageAgent(OnAgent):
    does = "Sends it a message, and wakes it if it is idle."
    outcome = "message left"

    def effect(self, item: AgentItem) -> str:
        return f"{item.name} will read this. If it is idle, it will be woken."

    def basis(self, item: AgentItem) -> object:
        return None


class PauseAgent(OnAgent):
    does = "Stops its edits and commands, and those of its subagents, until you unblock it."
    outcome = "paused"

    def effect(self, item: AgentItem) -> str:
        return (
            f"{item.name} will be stopped from editing and running anything until you unblock it."
        )

    def refusal(self, item: AgentItem) -> Refusal | None:
        if hold := item.record.hold:
            return not_now(f"It is {hold.status} already.")
        return super().refusal(item)


class CancelAgent(OnAgent):
    does = "Tells it to stop, and holds it and its subagents until you prompt or unblock it."
    outcome = "cancelled"

    def effect(self, item: AgentItem) -> str:
        return f"{item.name} will be told to stop, and held until you prompt or unblock it."

    def refusal(self, item: AgentItem) -> Refusal | None:
        if (hold := item.record.hold) and hold.is_cancel:
            return not_now("It is cancelled already.")
        return super().refusal(item)

    def preview(self, item: AgentItem) -> Preview:
        warning = f"{item.work_target} itself stays as it is."
        return Preview(warnings=(warning,) if item.work else ())


class UnblockAgent(OnAgent):
    does = "Lets it go on after a pause or a cancel, and wakes it if it is idle."
    outcome = "may go on"

    def effect(self, item: AgentItem) -> str:
        return f"{item.name} will be free to go on. If it is idle, it will be woken."

    def refusal(self, item: AgentItem) -> Refusal | None:
        """Refuses unless the agent has a hold of its own.

        An agent that is gone can be unblocked too, since it would still be held once resumed.
        """
        if item.record.hold:
            return None
        if hold := item.inherited_hold:
            return not_now(f"Its {hold.inherited_from} is {hold.status}. Unblock that first.")
        return not_now("Nothing holds it.")


class JudgeAgent(Rule[AgentItem]):
    kind = AgentItem

    def refusal(self, item: AgentItem) -> Refusal | None:
        if item.awaits_review or item.is_sent_back or item.needs_new_approval:
            return None
        return not_now("It has changed nothing that waits for your review.")

    def basis(self, item: AgentItem) -> object:
        return [each.uid for each in in_force(item.events) if each.traits.judges]

    def preview(self, item: AgentItem) -> Preview:
        return Preview(shows_evidence=True)


class ApproveAgent(JudgeAgent):
    does = "Approves what it has changed outside any task."

    def effect(self, item: AgentItem) -> str:
        return f"The change of {item.name} will count as approved. Only a comment will wake it."

    def apply(self, edit: Edit[AgentRecord], item: AgentItem, request: Request) -> Outcome:
        return Outcome("its change approved", "" if request.full_comment else NOTHING_TO_TELL)


class RejectAgent(JudgeAgent):
    does = "Sends that change back, and wakes it."

    def refusal(self, item: AgentItem) -> Refusal | None:
        return None if item.waits_to_land else super().refusal(item)

    def effect(self, item: AgentItem) -> str:
        return f"{item.name} will be woken to rework its change."

    def apply(self, edit: Edit[AgentRecord], item: AgentItem, request: Request) -> Outcome:
        return Outcome("its change sent back to be reworked")

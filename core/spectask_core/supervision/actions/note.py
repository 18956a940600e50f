"""Send the agent a message."""

from typing import Any

from spectask_core.items.base import Work
from spectask_core.storage.transaction import Edit
from spectask_core.supervision.actions.base import Action, Outcome, Request, Rule
from spectask_core.supervision.actions.on_agents import MessageAgent
from spectask_core.traits import Act


class LeaveNote(Rule[Work]):
    kind = Work
    does = "Sends the agent a message."

    def effect(self, item: Work) -> str:
        return f"The agent of {item.name} will read this. If it is idle, it will be woken."

    def apply(self, edit: Edit[Any], item: Work, request: Request) -> Outcome:
        return Outcome("message left")


NOTE = Action(
    name=Act.NOTE,
    key="m",
    label="Message",
    summary="send the agent a message",
    rules=(LeaveNote(), MessageAgent()),
    needs_comment=True,
    takes_line_comments=True,
    confirm_label="send",
)

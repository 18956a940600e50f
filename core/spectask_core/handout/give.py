"""Giving work to an idle agent, as a message that wakes it like any other."""

from spectask_core.errors import refuse_if
from spectask_core.handout.prompt import prompt_for
from spectask_core.handout.reservations import handing_out
from spectask_core.handout.rules import agent_refusal
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import Work
from spectask_core.items.record import RecordItem
from spectask_core.items.snapshot import Snapshot
from spectask_core.items.workflow import workflow_of
from spectask_core.storage.events import Actor
from spectask_core.supervision.actions.base import Request
from spectask_core.supervision.actions.note import NOTE
from spectask_core.supervision.actions.perform import perform
from spectask_core.supervision.reservations import Taker


def give(snapshot: Snapshot, item: Work, agent: AgentItem, person: Actor) -> str:
    """Sends the work's prompt to the agent and reserves the work. Returns a line for the person."""
    with handing_out(snapshot, item) as reserve:
        refuse_if(agent_refusal(snapshot, agent, item))
        whole = workflow_of(item) or item
        assert isinstance(whole, RecordItem)
        perform(NOTE, agent, Request(prompt_for(item), work_folder=whole.work_folder), person)
        reserve(Taker(agent.name, agent_key=str(agent.key)))
    return f"given to {agent.name}, which is being woken"

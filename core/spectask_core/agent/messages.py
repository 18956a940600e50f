"""Handing an agent the decisions that are about itself, and not about its work."""

from spectask_core.assessment import Hold, strongest
from spectask_core.sessions import decisions
from spectask_core.sessions.decisions import AgentRecord
from spectask_core.sessions.reports import TARGET_PREFIX, id_of
from spectask_core.storage.events import Event
from spectask_core.storage.fields import Doc
from spectask_core.storage.times import format_time

AT_ONCE = 20_000  # characters of comments; the rest comes with the next call


def take(folder: str, *, is_shown: bool = True) -> list[Doc]:
    """Those that it has not been told. What the host may not show to the model gets no receipt."""
    record = decisions.read_record(folder) if folder else AgentRecord()
    due: list[Event] = []
    for decision in record.untold:
        if due and sum(len(each.comment) for each in (*due, decision)) > AT_ONCE:
            break
        due.append(decision)
    if due and is_shown:
        decisions.mark_told(folder, record, due[-1])
    return [described(folder, record, each) for each in due]


def described(folder: str, record: AgentRecord, decision: Event) -> Doc:
    return {
        "id": decision.id,
        "action": decision.action,
        "target": f"{TARGET_PREFIX}{id_of(folder)}",
        "by": decision.actor,
        "comment": decision.comment,
        "at": format_time(decision.time),
        "summary": decision.summary,
        **({"history": True} if record.is_history(decision) else {}),
    }


def hold_on(lineage: list[str]) -> Hold | None:
    """Given its own folder, then those of the agents above it."""
    own, *above = (decisions.read_record(folder).hold for folder in lineage)
    return strongest(own, *(each.inherited("parent") for each in above if each))


def advice(hold: Hold) -> str:
    who = "The agent that started you was" if hold.inherited_from else "You were"
    what_to_do = "Stop, and say where the work stands" if hold.is_cancel else "Change nothing"
    return f"{who} {hold.status} by {hold.quote}. {what_to_do}, then end your turn."

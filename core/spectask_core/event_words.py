"""Describes events for people. Files, agents and JSON keep the stored summary."""

from spectask_core.storage.events import NOTHING_TO_TELL, Event, effects_of
from spectask_core.traits import Act, traits_of
from spectask_core.wording import plain_names


def event_in_words(event: Event) -> str:
    """Returns a description of the event, or its stored summary if its fields say too little."""
    words = _decision_in_words(event) if event.is_decision else _move_in_words(event)
    return plain_names(words) + event.remark if words else _summary_in_words(event)


def _move_in_words(event: Event) -> str:
    match event.action:
        case "approval" if event.result:
            return f"says that {event.subject} is {event.result}"
        case "current_phase" if event.was:
            return f"moved from {event.was} to {event.result}"
        case "phase" if event.was:
            return f"{event.subject} is now {event.result}"
        case "task" if event.was:
            return f"is now {event.result}"
    return ""


def _decision_in_words(decision: Event) -> str:
    traits = decision.traits
    moves = [move for kind in ("task", "phase") for move, _ in effects_of((decision,), kind)]
    status = decision.result or (moves[0].result if moves else "")
    match decision.action:
        case Act.NOTE:
            return traits.noun
        case Act.UNDO if decision.undoes:
            return f"took back your {traits_of(decision.undoes).noun}"
        case Act.APPROVE if status == "completed":
            return "signed off"
        case Act.APPROVE | Act.REJECT if decision.subject:
            return f"{traits.done} {decision.subject}"
        case Act.TRANSITION if status:
            return f"set {decision.subject} to {status}" if decision.subject else f"set to {status}"
        case Act.VERIFY if status and (verdicts := effects_of((decision,), "finalize")):
            return f"verification {verdicts[-1][0].result}; now {status}"
    return traits.done if status and status != NOTHING_TO_TELL else ""


def _summary_in_words(event: Event) -> str:
    is_about_prompt = event.action == Act.ANSWER and event.result == NOTHING_TO_TELL
    needs_verb = event.is_decision and (event.action in (Act.CHECK, Act.ACCEPT) or is_about_prompt)
    return f"{event.traits.done}: {event.summary}" if needs_verb else event.summary

"""A person's actions on a workflow."""

from functools import partial

from spectask_core.errors import Refusal
from spectask_core.supervision.actions.base import Outcome, Request, Rule, no
from spectask_core.workflows import judging, phases, review
from spectask_core.workflows.model import PHASE_STATUSES, FlowEdit, Reviewed
from spectask_core.workspace.items import FlowItem


def gate_of(item: FlowItem) -> str:
    """The phase that approve and reject would judge, or nothing."""
    return judging.phase_to_judge(item.flow, item.changed) or ""


def has_asked(item: FlowItem) -> bool:
    return gate_of(item) == judging.asking_phase(item.flow, item.changed)


def read_for_review(item: FlowItem) -> Reviewed:
    return review.under_review(item.flow, gate_of(item), item.file, item.root)


def unless_free(item: FlowItem) -> Refusal | None:
    if not item.flow.hold:
        return None
    return no("It is cancelled. Retry it first." if item.flow.cancelled else "It is paused. Unblock it first.")


def unless_live(item: FlowItem) -> Refusal | None:
    return no(f"It is {item.status} already.") if item.flow.ended else None


def judge_refusal(item: FlowItem) -> Refusal | None:
    return unless_free(item) or (None if gate_of(item) else no("Every gate is approved."))


def judge(decision: str, edit: FlowEdit, item: FlowItem, request: Request) -> Outcome:
    gate, now = gate_of(item), read_for_review(item)
    if request.phase not in ("", gate):
        raise no(f"The phase to judge is {gate}, not {request.phase}. Nothing was done.")
    read = request.reviewed or now
    if not review.same_documents(read, now) or read.graph != now.graph:
        what = "graph" if review.same_documents(read, now) else "documents"
        raise Refusal("STALE_VIEW", f"The {what} of {gate} changed while you were reading. Look again.")
    judging.judge(edit, item.root, gate, decision, request.comment, now)
    missing = [review.relative(each.path, item.root) for each in now.documents if each.digest == "missing"]
    doubts = ["the agent had not asked"] * (not has_asked(item))
    doubts += [f"{', '.join(missing)} does not exist"] * bool(missing)
    warning = f" (warning: {'; '.join(doubts)})" if doubts and decision == "approved" else ""
    return Outcome(f"{gate} {decision}{warning}", subject=gate)


def unblock_refusal(item: FlowItem) -> Refusal | None:
    if item.flow.cancelled:
        return unless_free(item)
    if item.flow.hold or any(phase.is_obstructed for phase in item.flow.phases.values()):
        return None
    waits = any(phase.status == "blocked" for phase in item.flow.phases.values())
    return no("It waits only for an approval, which unblock never lifts." if waits else "Nothing blocks it.")


def lift(edit: FlowEdit, item: FlowItem, request: Request) -> Outcome:
    judging.unblock(edit)
    return Outcome(f"{item.flow.hold.action} lifted" if item.flow.hold else "blocks cleared")


def hold(action: str, edit: FlowEdit, item: FlowItem, request: Request) -> Outcome:
    judging.hold(edit, action, request.comment)
    return Outcome(f"{'paused' if action == 'pause' else 'cancelled'} in {item.flow.phase_at_hand}")


def legal_moves(item: FlowItem, phase: str) -> dict[str, Refusal | None]:
    others = (each for each in PHASE_STATUSES if each != item.flow.phases[phase].status)
    return {to: judging.person_move_refusal(item.flow, phase, to) for to in others}


def transition(edit: FlowEdit, item: FlowItem, request: Request) -> Outcome:
    phase = request.phase or item.flow.phase_at_hand
    if phase not in item.flow.phases:
        raise Refusal("INVALID_PARAMS", f"Name a phase: {', '.join(item.flow.phases)}.")
    moves = legal_moves(item, phase)
    if refusal := moves.get(request.to, no(f"{phase} can become {', '.join(moves)}.")):
        raise refusal
    phases.set_status(edit, phase, request.to)
    return Outcome(f"{phase}: {item.flow.phases[phase].status} → {request.to}", subject=phase)


APPROVE = Rule("Approves the first gate that is open or has changed.", partial(judge, "approved"), judge_refusal)
REJECT = Rule("Returns that gate to the agent.", partial(judge, "rejected"), judge_refusal)
UNBLOCK = Rule("Lifts a pause or a block, but never a missing approval.", lift, unblock_refusal)
PAUSE = Rule(
    "Blocks its current phase until you unblock it.",
    partial(hold, "pause"),
    lambda item: unless_live(item) or unless_free(item),
)
CANCEL = Rule("Cancels it: agents can no longer change it.", partial(hold, "cancel"), unless_live)
RETRY = Rule("Lifts the cancel.", lift, lambda item: None if item.flow.cancelled else no("It is not cancelled."))
TRANSITION = Rule("Sets the status of a phase.", transition, unless_free)

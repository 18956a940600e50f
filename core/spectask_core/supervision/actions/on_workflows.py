"""A person's actions on a workflow."""

from functools import partial

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.supervision.actions.base import Outcome, Request, Rule, no
from spectask_core.workflows import approvals, phases, review
from spectask_core.workflows.model import PHASE_STATUSES, Reviewed, WorkflowEdit
from spectask_core.workspace.items import WorkflowItem


def gate_of(item: WorkflowItem) -> str:
    """The phase that approve and reject would judge, or nothing."""
    return approvals.phase_to_judge(item.workflow, item.changed) or ""


def has_asked(item: WorkflowItem) -> bool:
    return gate_of(item) == approvals.asking_phase(item.workflow, item.changed)


def read_for_review(item: WorkflowItem) -> Reviewed:
    return review.under_review(item.workflow, gate_of(item), item.file, item.root)


def unless_free(item: WorkflowItem) -> Refusal | None:
    if not item.workflow.hold:
        return None
    return no(
        "It is cancelled. Retry it first."
        if item.workflow.cancelled
        else "It is paused. Unblock it first."
    )


def unless_live(item: WorkflowItem) -> Refusal | None:
    return no(f"It is {item.status} already.") if item.workflow.ended else None


def judge_refusal(item: WorkflowItem) -> Refusal | None:
    return unless_free(item) or (None if gate_of(item) else no("Every gate is approved."))


def judge(decision: str, edit: WorkflowEdit, item: WorkflowItem, request: Request) -> Outcome:
    gate, now = gate_of(item), read_for_review(item)
    if request.phase not in ("", gate):
        raise no(f"The phase to judge is {gate}, not {request.phase}. Nothing was done.")
    read = request.reviewed or now
    if not review.same_documents(read, now) or read.graph != now.graph:
        what = "graph" if review.same_documents(read, now) else "documents"
        raise Refusal(
            ErrorCode.STALE_VIEW,
            f"The {what} of {gate} changed while you were reading. Look again.",
        )
    approvals.judge(edit, item.root, gate, decision, request.comment, now)
    missing = [
        review.relative(each.path, item.root) for each in now.documents if each.digest == "missing"
    ]
    doubts = ["the agent had not asked"] * (not has_asked(item))
    doubts += [f"{', '.join(missing)} does not exist"] * bool(missing)
    warning = f" (warning: {'; '.join(doubts)})" if doubts and decision == "approved" else ""
    return Outcome(f"{gate} {decision}{warning}", subject=gate)


def unblock_refusal(item: WorkflowItem) -> Refusal | None:
    if item.workflow.cancelled:
        return unless_free(item)
    if item.workflow.hold or any(phase.is_obstructed for phase in item.workflow.phases.values()):
        return None
    waits = any(phase.status == "blocked" for phase in item.workflow.phases.values())
    return no(
        "It waits only for an approval, which unblock never lifts."
        if waits
        else "Nothing blocks it."
    )


def lift(edit: WorkflowEdit, item: WorkflowItem, request: Request) -> Outcome:
    approvals.unblock(edit)
    return Outcome(
        f"{item.workflow.hold.action} lifted" if item.workflow.hold else "blocks cleared"
    )


def hold(action: str, edit: WorkflowEdit, item: WorkflowItem, request: Request) -> Outcome:
    approvals.hold(edit, action, request.comment)
    return Outcome(
        f"{'paused' if action == 'pause' else 'cancelled'} in {item.workflow.effective_phase}"
    )


def legal_moves(item: WorkflowItem, phase: str) -> dict[str, Refusal | None]:
    others = (each for each in PHASE_STATUSES if each != item.workflow.phases[phase].status)
    return {to: approvals.person_move_refusal(item.workflow, phase, to) for to in others}


def transition(edit: WorkflowEdit, item: WorkflowItem, request: Request) -> Outcome:
    phase = request.phase or item.workflow.effective_phase
    if phase not in item.workflow.phases:
        raise Refusal(ErrorCode.INVALID_PARAMS, f"Name a phase: {', '.join(item.workflow.phases)}.")
    moves = legal_moves(item, phase)
    if refusal := moves.get(request.to, no(f"{phase} can become {', '.join(moves)}.")):
        raise refusal
    phases.set_status(edit, phase, request.to)
    return Outcome(f"{phase}: {item.workflow.phases[phase].status} → {request.to}", subject=phase)


APPROVE = Rule(
    "Approves the first gate that is open or has changed.",
    partial(judge, "approved"),
    judge_refusal,
)
REJECT = Rule("Returns that gate to the agent.", partial(judge, "rejected"), judge_refusal)
UNBLOCK = Rule("Lifts a pause or a block, but never a missing approval.", lift, unblock_refusal)
PAUSE = Rule(
    "Blocks its current phase until you unblock it.",
    partial(hold, "pause"),
    lambda item: unless_live(item) or unless_free(item),
)
CANCEL = Rule("Cancels it: agents can no longer change it.", partial(hold, "cancel"), unless_live)
RETRY = Rule(
    "Lifts the cancel.",
    lift,
    lambda item: None if item.workflow.cancelled else no("It is not cancelled."),
)
TRANSITION = Rule("Sets the status of a phase.", transition, unless_free)

"""A person's actions on an execute task."""

from collections.abc import Callable

from spectask_core.errors import Refusal
from spectask_core.supervision.actions.base import Outcome, Request, Rule, no
from spectask_core.workflows import execute
from spectask_core.workflows.model import TASK_STATUSES, FlowEdit
from spectask_core.workspace.items import NodeItem


def only_when(*statuses: str) -> Callable[[NodeItem], Refusal | None]:
    def refusal(item: NodeItem) -> Refusal | None:
        if item.node.status in statuses:
            return None
        return no(f"It is {item.node.status}; this needs {' or '.join(statuses)}.")

    return refusal


def settle(to: str, mark: str = "") -> Callable[[FlowEdit, NodeItem, Request], Outcome]:
    def effect(edit: FlowEdit, item: NodeItem, request: Request) -> Outcome:
        execute.settle(edit, item.node, to, mark, request.comment)
        return Outcome(f"{item.node.status} → {'cancelled' if mark == 'cancel' else to}")

    return effect


def unblock_refusal(item: NodeItem) -> Refusal | None:
    return None if item.owner.flow.locks_of(item.node.id) else no("It holds no file lock.")


def unblock(edit: FlowEdit, item: NodeItem, request: Request) -> Outcome:
    execute.free_files(edit, item.node.id)
    return Outcome(f"freed {', '.join(item.owner.flow.locks_of(item.node.id))}")


def cancel_refusal(item: NodeItem) -> Refusal | None:
    return no(f"It is {item.status} already.") if item.status in ("cancelled", "done") else None


def legal_moves(item: NodeItem) -> dict[str, Refusal | None]:
    others = (each for each in TASK_STATUSES if each != item.node.status)
    return {to: execute.start_refusal(item.owner.flow, item.node, to) for to in others}


def transition(edit: FlowEdit, item: NodeItem, request: Request) -> Outcome:
    moves = legal_moves(item)
    if request.to not in moves:
        raise no(f"{item.node.id} can become {', '.join(moves)}.")
    execute.move(edit, item.node, request.to)
    execute.set_mark(edit, item.node.id, None)
    return Outcome(f"{item.node.status} → {request.to}")


AWAITS_VERDICT = only_when("executed", "human_review")

APPROVE = Rule("Accepts the work as reviewed, and frees its locks.", settle("reviewed"), AWAITS_VERDICT)
REJECT = Rule("Returns it to pending to be redone, and frees its locks.", settle("pending", "reject"), AWAITS_VERDICT)
UNBLOCK = Rule("Frees its file locks.", unblock, unblock_refusal)
CANCEL = Rule("Marks it failed and cancelled, and frees its locks.", settle("failed", "cancel"), cancel_refusal)
RETRY = Rule("Returns it to pending, and frees its locks.", settle("pending"), only_when("failed", "human_review"))
TRANSITION = Rule("Sets any status.", transition)

"""Set a status."""

from abc import abstractmethod
from collections.abc import Iterator

from spectask_core.errors import ErrorCode, Refusal, refuse_if
from spectask_core.items.run import RunItem
from spectask_core.items.workflow import ExecuteTaskItem, WorkflowItem
from spectask_core.supervision.actions.base import (
    Action,
    Form,
    Move,
    Outcome,
    Preview,
    Request,
    Rule,
    W,
    not_now,
)
from spectask_core.supervision.actions.cancel import CancelRun
from spectask_core.supervision.actions.moves import move_run
from spectask_core.tasks.model import (
    MOVES,
    RunEdit,
    RunStatus,
)
from spectask_core.traits import Act
from spectask_core.workflows import execute, phases
from spectask_core.workflows.model import PHASE_STATUSES, TASK_STATUSES, WorkflowEdit


class MakeMove(Rule[W]):
    @abstractmethod
    def moves(self, item: W) -> Iterator[Move]:
        """Yields every move out of the item's status, each with its refusal if it is barred now."""

    def effect(self, item: W) -> str:
        return f"The agent of {item.name} will be told of the status that you choose."

    def refusal(self, item: W) -> Refusal | None:
        first_refusal = None
        for move in self.moves(item):
            if move.refusal is None:
                return None
            first_refusal = first_refusal or move.refusal
        return first_refusal or not_now(f"There is no move out of {item.status}.")

    def preview(self, item: W) -> Preview:
        allowed_first = sorted(self.moves(item), key=lambda move: move.refusal is not None)
        return Preview(moves=tuple(allowed_first))


class MoveRun(MakeMove[RunItem]):
    kind = RunItem
    does = "Makes any legal move."

    def moves(self, item: RunItem) -> Iterator[Move]:
        for to in MOVES.get(item.status, ()):
            if to != item.status:
                yield Move(to, item.assessment.move_refusal(to, by_person=True))

    def apply(self, edit: RunEdit, item: RunItem, request: Request) -> Outcome:
        refuse_if(item.assessment.move_refusal(request.to, by_person=True))
        if request.to == RunStatus.CANCELLED:
            return CancelRun().apply(edit, item, request)
        return move_run(edit, item, request, request.to)


class MovePhase(MakeMove[WorkflowItem]):
    kind = WorkflowItem
    does = "Sets the status of a phase."

    def moves(self, item: WorkflowItem) -> Iterator[Move]:
        workflow = item.workflow
        for phase in sorted(workflow.phases, key=lambda name: name != workflow.current_phase):
            for to in PHASE_STATUSES:
                if to != workflow.status_of(phase):
                    yield Move(to, item.assessment.person_phase_refusal(phase, to), phase)

    def preview(self, item: WorkflowItem) -> Preview:
        return Preview(moves=tuple(self.moves(item)))  # each phase's moves stay together

    def apply(self, edit: WorkflowEdit, item: WorkflowItem, request: Request) -> Outcome:
        workflow = item.workflow
        phase = request.phase or workflow.effective_phase
        if phase not in workflow.phases:
            raise Refusal(ErrorCode.INVALID_PARAMS, f"Name a phase: {', '.join(workflow.phases)}.")
        _require_among(
            [move for move in self.moves(item) if move.phase == phase], phase, request.to
        )
        phases.set_status(edit, phase, request.to)
        return Outcome(f"{phase}: {workflow.status_of(phase)} → {request.to}", subject=phase)


class MoveTask(MakeMove[ExecuteTaskItem]):
    kind = ExecuteTaskItem
    does = "Sets any status."

    def moves(self, item: ExecuteTaskItem) -> Iterator[Move]:
        assessment = item.assessment
        for to in TASK_STATUSES:
            if to != item.task.status:
                yield Move(to, assessment.person_refusal(to))

    def apply(self, edit: WorkflowEdit, item: ExecuteTaskItem, request: Request) -> Outcome:
        _require_among(list(self.moves(item)), item.task.id, request.to)
        execute.move(edit, item.task, request.to)
        execute.set_mark(edit, item.task.id, None)
        return Outcome(f"{item.task.status} → {request.to}")


def _require_among(moves: list[Move], name: str, to: str) -> None:
    refusals = {move.to: move.refusal for move in moves}
    if to not in refusals:
        raise not_now(f"{name} can become {', '.join(refusals)}.")
    refuse_if(refusals[to])


TRANSITION = Action(
    name=Act.TRANSITION,
    key="s",
    label="Status",
    summary="set a status",
    rules=(MoveRun(), MovePhase(), MoveTask()),
    form=Form.MOVE,
)

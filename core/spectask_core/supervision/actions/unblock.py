"""Clear blocks, lift a pause or free file locks."""

from spectask_core.errors import Refusal
from spectask_core.items.run import RunItem
from spectask_core.items.workflow import ExecuteTaskItem, WorkflowItem
from spectask_core.storage.documents import read_document
from spectask_core.supervision.actions.base import Action, Outcome, Preview, Request, Rule, not_now
from spectask_core.supervision.actions.moves import move_run, unless_open
from spectask_core.supervision.actions.on_agents import UnblockAgent
from spectask_core.tasks import machine
from spectask_core.tasks.model import RunEdit, RunStatus
from spectask_core.traits import Act
from spectask_core.wording import abridged
from spectask_core.workflows import approvals, execute
from spectask_core.workflows.model import PhaseStatus, WorkflowEdit

_SHOWN_BLOCKS = 20


class UnblockRun(Rule[RunItem]):
    kind = RunItem
    does = "Clears its blocks; a blocked run becomes pending."

    def effect(self, item: RunItem) -> str:
        return f"The agent will be free to go on with {item.name}."

    def refusal(self, item: RunItem) -> Refusal | None:
        if item.status == RunStatus.BLOCKED or item.run.blocks:
            return unless_open(item)
        if hold := item.assessment.family.inherited_hold:
            return unless_open(item) or hold.person_refusal()
        return unless_open(item) or not_now("Nothing blocks it.")

    def basis(self, item: RunItem) -> object:
        return item.basis, item.run.blocks

    def preview(self, item: RunItem) -> Preview:
        if item.run.is_unread_issue:  # the person vouches for the issue's text
            brief = read_document(f"{item.task_dir}/brief.md").text
            return Preview(details=tuple(filter(str.strip, brief.splitlines())))
        blocks = item.run.blocks[:_SHOWN_BLOCKS]
        return Preview(details=tuple(f"{block.task}: {block.reason}" for block in blocks))

    def apply(self, edit: RunEdit, item: RunItem, request: Request) -> Outcome:
        for task in dict.fromkeys(block.task for block in item.run.blocks):
            machine.remove_block(edit, task)
        if item.status == RunStatus.BLOCKED:
            return move_run(edit, item, request, RunStatus.PENDING)
        return Outcome("blocks cleared")


class UnblockWorkflow(Rule[WorkflowItem]):
    kind = WorkflowItem
    does = "Lifts a pause or a block, but never a missing approval."

    def effect(self, item: WorkflowItem) -> str:
        lifted = "Your pause" if item.assessment.hold else "The block"
        return f"{lifted} will be lifted, so that the agents can go on with {item.name}."

    def refusal(self, item: WorkflowItem) -> Refusal | None:
        if hold := item.assessment.hold:
            return hold.person_refusal() if hold.is_cancel else None
        if item.assessment.obstructed_phase:
            return None
        if any(phase.status == PhaseStatus.BLOCKED for phase in item.workflow.phases.values()):
            return not_now("It waits only for an approval, which unblock never lifts.")
        return not_now("Nothing blocks it.")

    def apply(self, edit: WorkflowEdit, item: WorkflowItem, request: Request) -> Outcome:
        if item.assessment.hold:
            approvals.lift_hold(edit)
            return Outcome("pause lifted")
        approvals.clear_obstacles(edit)
        return Outcome("blocks cleared")


class FreeLocks(Rule[ExecuteTaskItem]):
    kind = ExecuteTaskItem
    does = "Frees its file locks."

    def effect(self, item: ExecuteTaskItem) -> str:
        return f"Other tasks will be free to change {abridged(item.locked_files)} again."

    def refusal(self, item: ExecuteTaskItem) -> Refusal | None:
        return None if item.locked_files else not_now("It holds no file lock.")

    def apply(self, edit: WorkflowEdit, item: ExecuteTaskItem, request: Request) -> Outcome:
        execute.free_files(edit, item.task.id)
        return Outcome(f"freed {', '.join(item.locked_files)}")


UNBLOCK = Action(
    name=Act.UNBLOCK,
    key="u",
    label="Unblock",
    summary="clear blocks, lift a pause or free file locks",
    rules=(UnblockRun(), UnblockWorkflow(), FreeLocks(), UnblockAgent()),
)

"""An agent's changes to the phases, and the approvals that it reports."""

import os

from spectask_core.errors import ErrorCode, Refusal, refuse_if
from spectask_core.storage.events import Channel
from spectask_core.storage.fields import Doc, choice, list_at, map_at, text
from spectask_core.workflows.assess import assess_edit, is_approved, lacks_approval, phases_before
from spectask_core.workflows.graph import Graph
from spectask_core.workflows.model import (
    COMPLETED,
    EXECUTE,
    GATES,
    HAND_OVER,
    STARTED,
    VERDICTS,
    PhaseStatus,
    Verdict,
    Workflow,
    WorkflowEdit,
    WorkflowSettings,
    approval_block,
    phase_entry,
    position,
)
from spectask_core.workflows.review import document_paths, tree_with_documents, usual_outputs

EXECUTE_WAITS_FOR = ("dev_design", "plan")


def update_phase(
    edit: WorkflowEdit, settings: WorkflowSettings, phase: str, status: str, given: Doc
) -> None:
    """Applies an agent's update to a phase. `given` holds the call's optional fields."""
    approval = given.pop("approval", None)
    approving = bool(approval) and choice(approval, "status", VERDICTS) == Verdict.APPROVED
    refuse_if(assess_edit(edit, settings).agent_phase_refusal(phase, status, approving=approving))
    entry = phase_entry(edit, phase)
    entry.update(given)
    if "outputs" in given:
        entry.pop("output", None)
    repeats_a_persons_approval = (
        approving and is_approved(edit.before, phase) and edit.before.last_judgement(phase)
    )
    if approval and not repeats_a_persons_approval:
        stored = map_at(entry, "approval")
        stored.update(approval, via=Channel.AGENT)
        if approving:
            stored["approved_at"] = approval.get("approved_at") or edit.now
        summary = f"{phase} {stored.get('status')}, reported by the agent"
        edit.record("approval", summary, subject=phase, result=text(stored, "status"))
    if status == PhaseStatus.ASKING:
        entry.pop("asked_with", None)
    set_status(edit, phase, status)
    if approving or status == PhaseStatus.SKIPPED:
        lift_approval_block(edit, phase)


def ask_together(
    edit: WorkflowEdit, settings: WorkflowSettings, last: str, given: Doc
) -> list[str]:
    """Asks for this gate and the open ones before it in one review. Returns them."""
    workflow = edit.before
    if last not in (own := [gate for gate in GATES if gate in workflow.phases]):
        message = f"with_earlier goes with a gate of this workflow: {', '.join(own)}."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    assessment = assess_edit(edit, settings)
    refuse_if(assessment.hold_refusal())
    earlier = (gate for gate in phases_before(last) if gate in workflow.phases)
    gates = [
        *(gate for gate in earlier if lacks_approval(workflow, gate) or gate in assessment.changed),
        last,
    ]
    outputs = (
        given.get("outputs") or workflow.phases[last].outputs or usual_outputs(last, edit.path)
    )
    for gate in gates:
        entry = phase_entry(edit, gate)
        has_own = all(map(os.path.exists, document_paths(workflow, gate, edit.path, settings.root)))
        if not has_own or (gate == last and given.get("outputs")):
            entry["outputs"] = list(outputs)
        entry["asked_with"] = last
        set_status(edit, gate, PhaseStatus.ASKING)
    return gates


def note_work_tree(edit: WorkflowEdit, root: str, phase: str, named: str, agent_cwd: str) -> None:
    """Stores which work tree has the documents that the agent asks a person to read."""
    tree = tree_with_documents(edit.current(), phase, edit.path, root, named, agent_cwd)
    if tree:
        phase_entry(edit, phase)["work_tree"] = tree.id
    else:
        phase_entry(edit, phase).pop("work_tree", None)


def set_status(edit: WorkflowEdit, phase: str, status: str) -> None:
    entry = phase_entry(edit, phase)
    before = entry.get("status") or PhaseStatus.PENDING
    entry["status"] = status
    if before != status:
        edit.record(
            "phase", f"{phase}: {before} → {status}", subject=phase, was=before, result=status
        )


def unblocked_status(workflow: Workflow, phase: str) -> PhaseStatus:
    """Returns the status of a phase that nothing blocks any more."""
    has_begun = any(task.status in STARTED for task in workflow.tasks.values())
    is_under_way = phase == EXECUTE and has_begun
    return PhaseStatus.RUNNING if is_under_way else PhaseStatus.PENDING


def lift_approval_block(edit: WorkflowEdit, gate: str) -> None:
    execute = edit.current().phases.get(EXECUTE)
    if execute and approval_block(gate) in execute.blocked_by:
        remaining = [each for each in execute.blocked_by if each != approval_block(gate)]
        phase_entry(edit, EXECUTE)["blocked_by"] = remaining
        if not remaining and execute.status == PhaseStatus.BLOCKED:
            set_status(edit, EXECUTE, unblocked_status(edit.before, EXECUTE))


def update_current_phase(
    edit: WorkflowEdit,
    settings: WorkflowSettings,
    phase: str,
    account: str = "",
    commit_message: str = "",
) -> None:
    """Moves the workflow to a phase, for an agent.

    Where a person signs the work off, asking for `completed` hands it over to them instead.
    """
    workflow = edit.before
    refuse_if(assess_edit(edit, settings).current_phase_refusal(phase))
    if phase == COMPLETED and workflow.tasks and not Graph(workflow.tasks).unfinished():
        _close_last_phases(edit)
    if phase == COMPLETED and settings.signs_off(workflow) and workflow.current_phase != COMPLETED:
        if account or commit_message or not workflow.handed_over_at:
            edit.record(
                HAND_OVER,
                "handed over for the sign-off",
                comment=account,
                commit_message=commit_message,
            )
    elif phase != workflow.current_phase or workflow.handed_over_at:
        set_current_phase(edit, phase, account, commit_message)
    else:
        edit.doc["current_phase"] = phase  # a file may lack the key


def _close_last_phases(edit: WorkflowEdit) -> None:
    """Marks execute done, frees all locks and skips the later phases that have not begun.

    With every task finished, none of them is needed.
    """
    execute = phase_entry(edit, EXECUTE)
    execute.update(status=PhaseStatus.DONE, file_locks=[])
    for task_id in {lock.locked_by for lock in edit.before.locks} & edit.before.tasks.keys():
        execute["tasks"][task_id]["files_locked"] = []
    for name, phase in edit.before.phases.items():
        if position(name) > position(EXECUTE) and phase.status == PhaseStatus.PENDING:
            phase_entry(edit, name).update(status=PhaseStatus.SKIPPED, skip_reason="not needed")


def set_current_phase(
    edit: WorkflowEdit, phase: str, account: str = "", commit_message: str = ""
) -> None:
    was = edit.before.current_phase
    edit.doc["current_phase"] = phase
    edit.record(
        "current_phase",
        f"moved from {was} to {phase}",
        was=was,
        result=phase,
        comment=account,
        commit_message=commit_message,
    )


def append_reported_approval(edit: WorkflowEdit, settings: WorkflowSettings, record: Doc) -> int:
    """Appends what an agent says a person decided, and returns the length of the history.

    The entry is never taken for a person's own.
    """
    assessment = assess_edit(edit, settings)
    refuse_if(assessment.cancel_refusal())
    if record["decision"] == Verdict.APPROVED:
        refuse_if(assessment.close_refusal(record["phase"]))
    record.pop("reviewed", None)
    history = list_at(edit.doc, "approval_history")
    approved_at = record.get("approved_at") or edit.now
    reporter = edit.actor.named_as("reported_by")
    history.append({**record, "approved_at": approved_at, "via": Channel.AGENT, **reporter})
    return len(history)

"""Finding, reading, changing and assessing the workflow that a call is about."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from spectask_core.agent.tools.base import Call
from spectask_core.assessment import Assessment
from spectask_core.errors import refuse_if
from spectask_core.faults import logged
from spectask_core.project.locating import locate_workflow
from spectask_core.project.roots import find_root
from spectask_core.sessions import bindings
from spectask_core.storage.fields import Doc
from spectask_core.tasks.assess import assess_run_file
from spectask_core.tasks.model import Run
from spectask_core.workflows import advice
from spectask_core.workflows.assess import WorkflowAssessment, assess_workflow_file
from spectask_core.workflows.creation import only_draft
from spectask_core.workflows.layout import state_file
from spectask_core.workflows.model import Workflow, WorkflowEdit
from spectask_core.workflows.store import WORKFLOW_STORE


def on_workflow(call: Call, kb_dir: str | None) -> None:
    path = call.path(kb_dir) if kb_dir else only_draft(call.in_project(None))
    call.on_file(locate_workflow(path, call.caller.cwd))
    named = os.path.dirname(state_file(path))
    call.named_folder = named if find_root(named) else call.folder


def read_workflow(call: Call) -> tuple[Doc, Workflow]:
    found = WORKFLOW_STORE.read(call.file)
    call.record = found[1]
    return found


@contextmanager
def editing_workflow(call: Call) -> Iterator[WorkflowEdit]:
    refuse_if(call.other_work_refusal(call.work_folder))
    with WORKFLOW_STORE.edit(call.file, call.actor) as edit:
        call.record = edit.before
        call.edit = edit
        yield edit
    call.changed = True


def assess(call: Call, workflow: Workflow) -> WorkflowAssessment:
    assessment = assess_workflow_file(call.file, workflow, call.workflow_settings)
    if assessment.unlanded_tasks and _note_joined_code(call, assessment):
        return assess_workflow_file(call.file, workflow, call.workflow_settings)
    return assessment


def assess_record(call: Call) -> Assessment:
    """Assesses the run, workflow or execute task that the call is about, as it was last read."""
    assert call.record is not None
    if isinstance(call.record, Run):
        return assess_run_file(call.file, call.record, call.config)
    assessment = assess(call, call.record)
    task = call.record.tasks.get("".join(call.task_ids))
    return assessment.of_task(task) if task else assessment


def next_action_in(call: Call, workflow: Workflow) -> str:
    task_id = "".join(call.task_ids) or _only_task(call, workflow)
    return advice.next_action(assess(call, workflow), call.root, call.file, task_id)


def _only_task(call: Call, workflow: Workflow) -> str:
    """Returns the id of the execute task that the caller was started for, or an empty string."""
    work = bindings.work_of(call.session, call.root, *call.places)
    own = work.task_ids[-1:] if work and work.folder == call.folder else ()
    return next(
        (each for each in own if each in workflow.tasks and workflow.tasks[each].is_only_task), ""
    )


def _note_joined_code(call: Call, assessment: WorkflowAssessment) -> bool:
    """Records the tasks whose code an agent has merged itself. Returns whether there are any."""
    from spectask_core.code.landed import approvals_in_force, landing_of  # seldom needed
    from spectask_core.code.subject import WorkSubject

    whole = WorkSubject(call.root, call.file, assessment.workflow)
    assert whole.home
    approvals = (
        approvals_in_force(whole.stored, whole.events, each) for each in assessment.unlanded_tasks
    )
    landings = [landing_of(whole.home, each) for each in approvals]
    joined = [each.approval for each in landings if each and not each.is_waiting]
    with logged("Noting that code has joined", OSError), whole.changing_checkpoints() as record:
        for each in joined:
            record.replace_approval(replace(each, has_joined=True))
    return bool(joined)

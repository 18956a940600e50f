"""Replaces a task that a person wrote with the workflow that its agent makes of it."""

import os

from msgspec.structs import replace

from spectask_core.agent.tools.base import Call, OnRun
from spectask_core.agent.tools.checkpoint_after_call import note_code
from spectask_core.code.change import whole_change
from spectask_core.code.made_trees import made_tree, note_made_tree
from spectask_core.code.subject import WorkSubject
from spectask_core.project.roots import ledger_of
from spectask_core.sessions import bindings
from spectask_core.sessions.receipts import receipts_of_work
from spectask_core.storage.events import Actor
from spectask_core.storage.fields import ISSUE, Doc
from spectask_core.storage.queue import pass_place_on
from spectask_core.storage.repository import work_tree_of
from spectask_core.tasks import machine
from spectask_core.tasks.model import BECAME_WORKFLOW, RunEdit, RunStatus
from spectask_core.tasks.store import RUN_STORE
from spectask_core.workflows.store import WORKFLOW_STORE


def _written_task_of(call: Call) -> WorkSubject | None:
    """Returns the caller's running task, if a person wrote it and it has no plan of its own."""
    work = bindings.work_of(call.session, call.root, *call.places)
    if work is None or work.is_workflow:
        return None
    run = RUN_STORE.read(work.file())[1]
    if not run.is_written_by_person or run.status != RunStatus.RUNNING or run.steps:
        return None
    subject = WorkSubject(work.root, work.file(), run)
    receipts = receipts_of_work(work.root, subject.file, subject.id).read()
    return subject if receipts.is_owned_by(call.session) else None


def _is_of_workflow(call: Call, path: str) -> bool:
    """Returns whether a changed file is the new workflow's record or one of its documents."""
    tree = work_tree_of(call.folder)
    folder, name = os.path.split(path)
    is_beside_record = tree is not None and folder == tree.relative(call.folder)
    return is_beside_record and (name == os.path.basename(call.file) or name.endswith(".md"))


def replace_task(call: Call, workflow_name: str) -> Doc:
    """Cancels the caller's task in favour of its new workflow, and returns a note for the agent.

    The task would otherwise run for ever. One with a change of its own is left running.
    """
    if (task := _written_task_of(call)) is None:
        return {}
    task_dir = os.path.dirname(task.file)
    # Nobody would review the change of a cancelled task.
    if any(not _is_of_workflow(call, file.path) for file in whole_change(task).files):
        return {"note": f"The task in {task_dir} has a change of its own, so finish it too."}

    def end(edit: RunEdit) -> Doc:
        summary = f"It goes on as the workflow {workflow_name}."
        machine.transition(
            edit,
            on_task.config,
            RunStatus.CANCELLED,
            summary=summary,
            revision_type=BECAME_WORKFLOW,
        )
        return {}

    workflow = WorkSubject(call.root, call.file, WORKFLOW_STORE.load(call.file)[1])
    is_queued = pass_place_on(ledger_of(call.root).folder, task.id, workflow.id, call.file)
    inherited = {"signoff_required": is_queued, ISSUE: task.record.issue}
    if any(inherited.values()):
        with WORKFLOW_STORE.edit(call.file, Actor()) as edit:
            edit.doc |= {key: value for key, value in inherited.items() if value}
    on_task = Call(call.tool, call.caller, call.given)
    on_task.agent = call.agent
    on_task.announcement = call.announcement
    on_task.change_run(OnRun(task_dir=task_dir), end)
    if task.home:
        note_code(on_task, task.home)
    if (tree := task.work_tree()) and (made := made_tree(tree)) and made.work in task.file_names:
        note_made_tree(tree, replace(made, work=workflow.file_names[-1]))
    return {"note": f"This workflow takes the place of the task in {task_dir}, which has ended."}

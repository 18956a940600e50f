"""The `state` tool: one class per action on a workflow."""

import os
from typing import Annotated, Any, Literal

from msgspec import Meta
from msgspec.structs import replace

from spectask_core.agent.tools.base import Call, Tool
from spectask_core.agent.tools.checkpoint_after_call import note_code
from spectask_core.agent.tools.next_action import whats_next
from spectask_core.agent.tools.params import (
    COMMIT_MESSAGE,
    EMPTY_COUNTS,
    NOT_SPELLED_OUT,
    SUMMARY,
    TAG,
    Id,
    Params,
    Replies,
    Text,
    ToolParams,
    remark,
)
from spectask_core.agent.tools.workflow_calls import (
    assess,
    editing_workflow,
    on_workflow,
    read_workflow,
)
from spectask_core.errors import ErrorCode, Refusal, refuse_if
from spectask_core.faults import logged
from spectask_core.replies import record_replies
from spectask_core.storage.events import line_comments_at, with_line_comments, without_repeat
from spectask_core.storage.fields import Doc, mapping, plain, sequence
from spectask_core.storage.repository import work_tree_of
from spectask_core.wording import abridged
from spectask_core.workflows import advice, creation, execute, phases, planning
from spectask_core.workflows.assess import WorkflowAssessment
from spectask_core.workflows.graph import Graph
from spectask_core.workflows.layout import state_file
from spectask_core.workflows.model import (
    COMPLETED,
    EXECUTE,
    PHASE_STATUSES,
    PHASES,
    TASK_STATUSES,
    VERDICTS,
    PhaseStatus,
    TaskStatus,
    Workflow,
)
from spectask_core.workflows.review import plan_for

KbDir = Annotated[
    str | None,
    Meta(extra={"remark": "The workflow's folder; null for a draft", "takes_null": True}),
]
_SHOWN_OF_A_PHASE = ("user_interactions_done", "approval", "blocked_by", "skip_reason")


class StateAction(ToolParams, tag_field=TAG, kw_only=True):
    kb_dir: KbDir = None

    def run(self, call: Call) -> Doc:
        raise NotImplementedError


class Init(StateAction, tag="init"):
    """Start it, as a draft if kb_dir is null."""

    name: str = ""
    requirement: str = ""

    def run(self, call: Call) -> Doc:
        kb_dir = self.kb_dir or creation.new_draft_folder(call.in_project(None), call.actor)
        call.on_file(state_file(call.path(kb_dir)))
        refuse_if(call.other_work_refusal(call.folder))
        name = self.name or os.path.basename(call.folder)
        doc = creation.create_workflow(call.folder, name, self.requirement, call.actor)
        call.changed = True
        read_workflow(call)
        answer = {"kb_dir": call.folder, "name": name, "created_at": doc["created_at"]}
        if call.session:
            from spectask_core.agent.tools.succession import replace_task  # it loads git

            with logged("Replacing a task by a workflow", OSError, Refusal):
                answer |= replace_task(call, name)
        return answer


class GetState(StateAction, tag="get_state"):
    """Its phases."""

    def run(self, call: Call) -> Doc:
        doc, workflow = read_workflow(call)
        shown = {}
        for name, phase in workflow.phases.items():
            stored = mapping(doc["phases"], name)
            shown[name] = {"status": phase.status} | {
                key: stored[key] for key in _SHOWN_OF_A_PHASE if key in stored
            }
        answer = {
            "name": workflow.name,
            "kb_dir": call.named_folder,
            "current_phase": workflow.current_phase,
            "phases": shown,
        }
        held = {"person_hold": doc["person_hold"]} if workflow.hold else {}
        return dict(plain(answer | held | {"require_human": call.workflow_settings.require_human}))


class UpdateInfo(StateAction, tag="update_info"):
    """Rename it. Only a draft is moved."""

    name: str | None = None
    kb_dir_new: str | None = None

    def run(self, call: Call) -> Doc:
        new = call.path(self.kb_dir_new) if self.kb_dir_new else None
        if new and not os.path.lexists(call.file) and os.path.isfile(state_file(new)):
            on_workflow(call, new)  # the caller has moved the folder already
        doc, call.file = creation.update_info(call.file, call.root, self.name, new, call.actor)
        call.changed = True
        if new and call.folder == new:
            on_workflow(call, new)  # so that the ledger follows
        return {
            "name": read_workflow(call)[1].name,
            "kb_dir": new or call.named_folder,
            "updated_at": doc["updated_at"],
        }


class ReportedApproval(Params):
    status: Literal[("pending", "not_started", *VERDICTS)]  # type: ignore[valid-type]
    approved_at: str | None = None
    approved_by: str | None = None
    summary: str | None = None
    via: Annotated[str | None, remark("Ignored")] = None


class UpdatePhase(StateAction, tag="update_phase"):
    """pending_user_confirmation asks a person to approve."""

    phase: Literal[PHASES]  # type: ignore[valid-type]
    status: Literal[PHASE_STATUSES]  # type: ignore[valid-type]
    approval: Annotated[ReportedApproval | None, NOT_SPELLED_OUT] = None
    outputs: list[str] | None = None
    with_earlier: Annotated[bool, remark("Ask for the earlier gates too")] = False
    user_interactions_done: bool | None = None
    skipped: bool | None = None
    skip_reason: str | None = None

    def run(self, call: Call) -> Doc:
        given = self.given(
            "approval", "outputs", "user_interactions_done", "skipped", "skip_reason"
        )
        with editing_workflow(call) as edit:
            moved = [self.phase]
            if self.with_earlier and self.status == PhaseStatus.ASKING:
                moved = phases.ask_together(edit, call.workflow_settings, self.phase, given)
            else:
                phases.update_phase(edit, call.workflow_settings, self.phase, self.status, given)
            if self.status == PhaseStatus.ASKING or not edit.before.last_judgement(self.phase):
                for phase in moved:
                    phases.note_work_tree(
                        edit, call.root, phase, call.named_folder, call.announcement.cwd
                    )
        call.leaves_execute = self.phase != EXECUTE or self.status == PhaseStatus.DONE
        return {"phase": self.phase, "status": self.status, "updated_at": edit.now}


class UpdateCurrentPhase(StateAction, tag="update_current_phase"):
    """Move on to a phase, or back."""

    current_phase: Literal[(*PHASES, COMPLETED)]  # type: ignore[valid-type]
    summary: Annotated[str, remark(f"With completed: {SUMMARY.lower()}")] = ""
    commit_message: Annotated[str, remark(COMMIT_MESSAGE)] = ""
    replies: Replies = {}

    def run(self, call: Call) -> Doc:
        if self.current_phase == COMPLETED:
            assess(call, read_workflow(call)[1])  # this records code that was merged by hand
        with editing_workflow(call) as edit:
            record_replies(edit, self.replies)
            phases.update_current_phase(
                edit, call.workflow_settings, self.current_phase, self.summary, self.commit_message
            )
        call.leaves_execute = self.current_phase != EXECUTE
        answer = {"current_phase": edit.current().current_phase, "updated_at": edit.now}
        unfinished = Graph(edit.before.tasks).unfinished()
        if unfinished and self.current_phase == COMPLETED:
            answer["warning"] = (
                f"These tasks are not finished: {abridged(unfinished)}. Tell the person."
            )
        return answer


class ApprovalRecord(Params):
    phase: Literal[PHASES]  # type: ignore[valid-type]
    decision: Literal[VERDICTS]  # type: ignore[valid-type]
    approved_by: str | None = None
    approved_at: str | None = None
    summary: str | None = None
    document: str | None = None
    via: Annotated[str | None, remark("Ignored")] = None


class AppendApproval(StateAction, tag="append_approval"):
    """Report a decision from the chat."""

    approval_record: Annotated[ApprovalRecord, NOT_SPELLED_OUT]

    def run(self, call: Call) -> Doc:
        with editing_workflow(call) as edit:
            count = phases.append_reported_approval(
                edit, call.workflow_settings, self.approval_record.given()
            )
        return {"approval_count": count, "updated_at": edit.now}


class InitExecute(StateAction, tag="init_execute"):
    """Load the task graph, before the plan's approval."""

    tasks: Annotated[
        dict[str, dict[str, Any]],
        Meta(
            description="By id: {name, description, depends, files_write, acceptance_criteria, "
            "test_commands}"
        ),
    ]
    dag: Annotated[dict[str, Any], remark("By id: the ids that it depends on")] = {}

    def run(self, call: Call) -> Doc:
        with editing_workflow(call) as edit:
            assessment = planning.init_execute(edit, call.workflow_settings, self.dag, self.tasks)
        return {
            "execute_status": edit.doc["phases"][EXECUTE]["status"],
            **ready_tasks(assessment),
            "total_tasks": len(assessment.workflow.tasks),
            "updated_at": edit.now,
        }


class GetReadyTasks(StateAction, tag="get_ready_tasks"):
    """Tasks by readiness, and locks."""

    def run(self, call: Call) -> Doc:
        doc, workflow = read_workflow(call)
        graph = Graph(workflow.tasks)
        assessment = assess(call, workflow)
        kept_back = graph.ready() if assessment.start_refusal() else []
        return {
            **ready_tasks(assessment),
            "blocked_tasks": kept_back + graph.blocked(),
            "blocked_by_failure": graph.blocked_by_failure(),
            "running_tasks": graph.with_status(TaskStatus.RUNNING),
            "file_locks": plain(sequence(mapping(mapping(doc, "phases"), EXECUTE), "file_locks")),
        }


def ready_tasks(assessment: WorkflowAssessment) -> Doc:
    answer: Doc = {"ready_tasks": assessment.ready_tasks()}
    if why_not := advice.why_none_may_start(assessment):
        answer["next_action"] = why_not
    return answer


class CheckDependency(StateAction, tag="check_dependency"):
    """Which are not met yet."""

    task_id: Id

    def run(self, call: Call) -> Doc:
        workflow = read_workflow(call)[1]
        call.task_ids = (self.task_id,)
        task = execute.find_execute_task(workflow, self.task_id)
        unmet = Graph(workflow.tasks).unmet(task.id)
        return {
            "task_id": task.id,
            "depends": list(task.depends),
            "dependency_satisfied": not unmet,
            "pending_dependencies": unmet,
        }


class UpdateTask(StateAction, tag="update_task"):
    """files_locked adds locks; an empty list frees them."""

    task_id: Id
    status: Literal[TASK_STATUSES]  # type: ignore[valid-type]
    started_at: str | None = None
    completed_at: str | None = None
    reviewed: bool | None = None
    build_verified: bool | None = None
    build_error_type: str | None = None
    files_locked: Annotated[list[Text] | None, EMPTY_COUNTS] = None
    files_changed: list[Text] | None = None
    retry_count: Annotated[int, Meta(ge=0)] | None = None
    last_error: str | None = None
    summary: Annotated[str, remark(SUMMARY)] = ""
    replies: Replies = {}
    claim_next: Annotated[bool, remark("With done: free its locks, and start the next task")] = (
        False
    )

    def run(self, call: Call) -> Doc:
        if self.claim_next and self.status == TaskStatus.DONE:
            finished = replace(self, claim_next=False, files_locked=[]).run(call)
            return finished | _claimed_after(call, self)
        call.task_ids = (self.task_id,)
        call.started = call.task_ids if self.status == TaskStatus.RUNNING else ()
        given = self.given()
        for own in ("kb_dir", "agent", "task_id", "status", "replies", "claim_next"):
            given.pop(own, None)
        with editing_workflow(call) as edit:
            execute.update_task(edit, call.workflow_settings, self.task_id, self.status, given)
            record_replies(edit, self.replies, self.task_id)
            ready = ready_tasks(assess(call, edit.current()))
        answer = {
            "task_id": self.task_id,
            "status": self.status,
            **ready,
            "updated_at": edit.now,
        }
        if call.started and edit.before.tasks[self.task_id].status != TaskStatus.RUNNING:
            task = plain(edit.doc["phases"][EXECUTE]["tasks"][self.task_id]) | {"id": self.task_id}
            return answer | {"task": task} | _instructions_for(call, edit.before, self.task_id)
        return answer | _rejection_of(edit.before, self.task_id)


class ClaimNext(StateAction, tag="claim_next"):
    """Start your task, or the next ready one, and lock its files."""

    task_id: Id | None = None

    def run(self, call: Call) -> Doc:
        with editing_workflow(call) as edit:
            assessment = assess(call, edit.before)
            task = execute.claim_next(edit, assessment, call.root, self.agent, self.task_id)
        if task is None:
            return {
                "task": None,
                "next_action": advice.why_nothing_to_claim(assessment, call.root),
            }
        call.task_ids = call.started = (task["id"],)
        return {"task": plain(task), **_instructions_for(call, edit.before, task["id"])}


def _claimed_after(call: Call, finished: UpdateTask) -> Doc:
    """Claims the next task. A refusal goes into `next_action`, so the whole call does not fail."""
    if home := work_tree_of(call.file):
        note_code(call, home)  # the first task's change ends here
    try:
        return ClaimNext(kb_dir=finished.kb_dir, agent=finished.agent).run(call)
    except Refusal as refusal:
        return {"task": None, "next_action": refusal.message}


def _instructions_for(call: Call, workflow: Workflow, task_id: str) -> Doc:
    """Returns the task's plan and any rejection, for the answer.

    An agent in another work tree would need a permission to read the plan itself.
    """
    plan = plan_for(workflow, task_id, call.file, call.root)
    return ({"plan": plan} if plan else {}) | _rejection_of(workflow, task_id)


def _rejection_of(workflow: Workflow, task_id: str) -> Doc:
    """Returns the task's rejection, if it has one, for the answer.

    Whoever redoes the work need not be the agent that got the decision.
    """
    rejection = workflow.tasks[task_id].rejection
    if rejection is None:
        return {}
    on_lines = line_comments_at(workflow.events, rejection.time)
    comment = with_line_comments(without_repeat(rejection.comment, on_lines), on_lines)
    return {"rejection": {"by": rejection.by, "comment": comment}}


AnyAction = (
    Init
    | GetState
    | UpdateInfo
    | UpdatePhase
    | UpdateCurrentPhase
    | AppendApproval
    | InitExecute
    | GetReadyTasks
    | CheckDependency
    | UpdateTask
    | ClaimNext
)


def _state(params: StateAction, call: Call) -> Doc:
    if not isinstance(params, Init):
        on_workflow(call, params.kb_dir)
    elif params.kb_dir and os.path.isfile(call.path(params.kb_dir)):
        raise Refusal(
            ErrorCode.INVALID_PARAMS,
            f"kb_dir: {params.kb_dir} is a file. Give the workflow's folder.",
        )
    answer = params.run(call)
    return answer if "next_action" in answer else answer | whats_next(call)


TOOLS = (
    Tool(
        "state",
        "A workflow: gates that a person approves, then a task graph. Actions:\n"
        "init(kb_dir, name, requirement); init_execute(tasks); "
        "update_phase(phase, status, outputs, with_earlier): pending_user_confirmation asks; "
        "claim_next; update_task(task_id, status, summary, claim_next); "
        "update_current_phase(current_phase, summary, commit_message, replies). "
        "The state skill has the rest.",
        AnyAction,
        _state,
        destructive=True,
    ),
)

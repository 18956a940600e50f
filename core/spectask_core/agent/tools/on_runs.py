"""The tools that plan, move, resume and archive one run."""

from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import asdict

from spectask_core.agent.sources import latest_decisions
from spectask_core.agent.tools.base import Call, OnRun, ProjectRoot, Tool
from spectask_core.agent.tools.next_action import whats_next
from spectask_core.agent.tools.params import EMPTY_COUNTS, UNLISTED, Id, Params, Text, remark
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.project.config import project_context
from spectask_core.storage.documents import read_document
from spectask_core.storage.fields import Doc, plain, sequence, text
from spectask_core.tasks import layout, machine, steps
from spectask_core.tasks.layout import task_folder
from spectask_core.tasks.model import HAND_OUT, STATUSES, STEP_STATUSES, RunEdit, RunStatus

_RESUMED_REVISIONS = 200


class TaskInstructions(OnRun, kw_only=True):
    artifact_id: Annotated[
        Text, Meta(description="brief, spec, plan, apply, verify, archive, or the schema's own")
    ]


def task_instructions(params: TaskInstructions, call: Call) -> Doc:
    from spectask_core.tasks import artifacts

    call.read_run(params)
    found = artifacts.instructions(
        call.root, layout.task_folder(call.file), params.artifact_id, call.config
    )
    return {**found, "context": project_context(call.root, call.config)}


class StepSummary(Params):
    title: Text
    content: str = ""
    approach: Annotated[str, UNLISTED] = ""
    sources: Annotated[list[str], UNLISTED] = []


class NewStep(Params):
    id: Id
    summary: StepSummary
    status: Literal[STEP_STATUSES] = "pending"  # type: ignore[valid-type]
    tags: Annotated[list[str], UNLISTED] = []
    skip_reason: Annotated[str | None, UNLISTED] = None
    # `steps_read` gives these two, so they come back with the list. They are ignored.
    completed_at: Annotated[str | None, UNLISTED] = None
    completed_by: Annotated[str | None, UNLISTED] = None

    def entry(self) -> Doc:
        return self.given("id", "summary", "status", "tags", "skip_reason")


class StepChange(Params):
    id: Id
    status: Literal[STEP_STATUSES]  # type: ignore[valid-type]
    skip_reason: str | None = None


class StepsUpdate(OnRun, kw_only=True):
    steps: Annotated[list[NewStep] | None, EMPTY_COUNTS] = None
    changes: Annotated[list[StepChange] | None, EMPTY_COUNTS] = None


def steps_update(params: StepsUpdate, call: Call) -> Doc:
    if params.steps is not None and params.changes is not None:  # an empty one is only a blank
        params.steps = params.steps or None
        params.changes = params.changes or None
    if (params.steps is None) == (params.changes is None):
        raise Refusal(
            ErrorCode.INVALID_PARAMS,
            "Give one of steps (the whole list) and changes ([{id, status}] to tick).",
        )

    def apply(edit: RunEdit) -> Doc:
        dropped = []
        if params.steps is not None:
            dropped = steps.replace_steps(edit, [each.entry() for each in params.steps])
        else:
            steps.tick_steps(
                edit,
                [
                    steps.StepChange(each.id, each.status, each.skip_reason)
                    for each in params.changes or ()
                ],
            )
        run = edit.current()
        answer = {
            "task_dir": call.folder,
            "progress": asdict(run.progress),
            "all_steps_completed": run.steps_finished,
        }
        suggested = {"suggested_action": "task_verify"} if run.steps_finished else {}
        answer |= {"dropped_finished_steps": dropped} if dropped else {}
        return {**answer, **suggested, "next_action_hint": call.next_action(run)}

    return call.change_run(params, apply)


def steps_read(params: OnRun, call: Call) -> Doc:
    doc, run = call.read_run(params)
    if not run.steps:
        raise Refusal(
            ErrorCode.STEPS_NOT_FOUND, "This run has no steps yet. Plan them with steps_update."
        )
    stored = zip(plain(doc["steps"]), run.steps, strict=True)
    listed = [{**entry, "id": step.id, "status": step.status} for entry, step in stored]
    return {"steps": listed, "progress": asdict(run.progress), "task_dir": call.folder}


class TaskTransition(OnRun, kw_only=True):
    status: Literal[STATUSES]  # type: ignore[valid-type]
    trigger: str | None = None
    summary: str = ""
    revision_type: Text = "status_change"
    assigned_to: str | None = None


def task_transition(params: TaskTransition, call: Call) -> Doc:
    def apply(edit: RunEdit) -> Doc:
        details = params.given("trigger", "summary", "revision_type", "assigned_to")
        revision_id = machine.HEARTBEAT
        if params.status == RunStatus.ASSIGNED and edit.before.was_started_for_agent:
            edit.discard()
        else:
            machine.resume(edit, call.config, params.status)
            revision_id = machine.transition(edit, call.config, params.status, **details)
        moved = {"old_status": edit.before.status, "new_status": edit.doc["status"]}
        return {**moved, "progress": asdict(edit.before.progress), "revision_id": revision_id}

    return call.change_run(params, apply) | whats_next(call)


class TaskResume(OnRun, kw_only=True):
    start: Annotated[bool, remark("Also make it running")] = False


def task_resume(params: TaskResume, call: Call) -> Doc:
    if params.start:
        trigger = "" if call.caller.takes_decisions else HAND_OUT
        call.change_run(params, lambda edit: machine.start(edit, call.config, trigger))
    doc, run = call.read_run(params)
    if run.is_unread_issue:
        message = "Its brief is a GitHub issue that the person has not read yet. Leave it."
        raise Refusal(ErrorCode.APPROVAL_REQUIRED, message)
    details = {key: text(doc, key) for key in ("task_id", "title", "assigned_to")}
    times = {
        key: plain(doc.get(key)) for key in ("created", "updated", "started_at", "completed_at")
    }
    errors = zip(plain(sequence(doc, "errors")), run.errors, strict=True)
    return {
        "status": run.status,
        "next_action": call.next_action(run),
        "task_dir": call.folder,
        "brief": read_document(f"{task_folder(call.file)}/brief.md").text,
        "details": details | times | {"run_id": run.run_id or None},
        "progress": asdict(run.progress),
        "outputs": list(run.outputs),
        "errors": [{**entry, "step": error.step} for entry, error in errors],
        "blocked_by": [asdict(block) for block in run.blocks],
        "verification_status": run.verification.status,
        "revisions": plain(sequence(doc, "revisions")[-_RESUMED_REVISIONS:]),
        "total_revisions": len(run.revisions),
        "latest_decisions": latest_decisions(call.root, call.file, run),
    }


class TaskArchive(OnRun, kw_only=True):
    agent_workspace: Annotated[str | None, remark("Where memory/ goes; default: the workspace")] = (
        None
    )
    project_root: ProjectRoot = None
    agent_name: str | None = None
    dry_run: bool = False


def task_archive(params: TaskArchive, call: Call) -> Doc:
    from spectask_core.tasks import archive

    def apply(edit: RunEdit) -> Doc:
        memory_root = call.path(params.agent_workspace or params.project_root or call.root)
        agent = params.agent_name or call.actor.name
        has_ended = archive.archive_refusal(edit.before) is None
        commits = call.commits_of(edit.before) if has_ended and not params.dry_run else []
        results = archive.archive(
            edit, call.config, memory_root, agent, commits, dry_run=params.dry_run
        )
        return {"dry_run": params.dry_run, "results": results}

    return call.change_run(params, apply)


TOOLS = (
    Tool(
        "task_instructions",
        "How to write an artifact of a task: template, rules and dependencies.",
        TaskInstructions,
        task_instructions,
        read_only=True,
        stored_in="the task's documents, and the config, schema and templates under spec-task/",
    ),
    Tool(
        "steps_update",
        "Replace all of a run's `steps`, or tick some with `changes`.",
        StepsUpdate,
        steps_update,
        idempotent=True,
        destructive=True,
    ),
    Tool("steps_read", "A run's steps and progress.", OnRun, steps_read, read_only=True),
    Tool(
        "task_transition",
        "Move a run: pending > assigned > running > completed | failed | blocked | revised | "
        "cancelled; blocked > pending; revised | failed > running.",
        TaskTransition,
        task_transition,
        destructive=True,
    ),
    Tool(
        "task_resume",
        "A run's brief, its state, what to do next, and a person's decisions.",
        TaskResume,
        task_resume,
        reads_unless="start",
        idempotent=True,
    ),
    Tool(
        "task_archive",
        "Write an ended run's history and lessons to memory/, and extract its spec.",
        TaskArchive,
        task_archive,
        idempotent=True,
    ),
)

"""`task_log` and `task_verify`: what an agent puts on a run's record."""

from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import asdict

from spectask_core.agent.tools.base import Call, OnRun, Tool
from spectask_core.agent.tools.params import (
    COMMIT_MESSAGE,
    SUMMARY,
    TAG,
    UNLISTED,
    Id,
    Params,
    Replies,
    Text,
    remark,
)
from spectask_core.replies import record_replies
from spectask_core.storage.fields import Doc, mapping, plain
from spectask_core.tasks import journal, machine, steps, verification
from spectask_core.tasks.layout import task_folder
from spectask_core.tasks.model import Criterion, Result, RunEdit, RunStatus


class NamedAction(Params, tag_field=TAG):
    @property
    def named(self) -> Doc:
        return {TAG: self.__struct_config__.tag}


class Error(NamedAction, tag="error"):
    step: Id
    message: Text


class Retry(NamedAction, tag="retry"):
    step: Id


class AddBlock(NamedAction, tag="add-block"):
    task: Id
    reason: Text


class RemoveBlock(NamedAction, tag="remove-block"):
    task: Id


class Output(NamedAction, tag="output"):
    path: str | None = None


class Alert(NamedAction, tag="alert"):
    type: Text
    message: Text


class TaskLog(OnRun, kw_only=True):
    action: Error | Retry | AddBlock | RemoveBlock | Output | Alert


def task_log(params: TaskLog, call: Call) -> Doc:
    def apply(edit: RunEdit) -> Doc:
        match params.action:
            case Error(step=step, message=message):
                return journal.log_error(edit, step, message)
            case Retry(step=step):
                return journal.log_retry(edit, call.config, step)
            case AddBlock(task=task, reason=reason):
                return journal.log_block(edit, call.config, task, reason)
            case RemoveBlock(task=task):
                return journal.lift_block(edit, call.config, task)
            case Output(path=path):
                return journal.log_output(edit, path, call.roots)
            case Alert(type=kind, message=message):
                return journal.log_alert(edit, kind, message)

    return params.action.named | call.change_run(params, apply)


class Get(NamedAction, tag="get"):
    pass


class AddCriterion(NamedAction, tag="add-criterion"):
    criterion: Text
    result: Literal["passed", "failed"]
    evidence: Annotated[str, UNLISTED] = ""
    reason: Annotated[str, UNLISTED] = ""
    command: Annotated[
        str | None, UNLISTED, remark("A shell command with which a person can check it")
    ] = None


class CheckedCriterion(Params):
    criterion: Text
    result: Literal["passed", "failed"]
    evidence: str = ""
    reason: str = ""
    command: str | None = None


class Finalize(NamedAction, tag="finalize"):
    criteria: Annotated[list[CheckedCriterion], remark("Recorded first, as by add-criterion")] = []
    all_steps_done: Annotated[bool, remark("Ticks the steps that are left")] = False
    summary: Annotated[str, Meta(description=SUMMARY)] = ""
    commit_message: Annotated[str, remark(COMMIT_MESSAGE)] = ""
    replies: Replies = {}
    verified_by: Annotated[str | None, UNLISTED] = None


class TaskVerify(OnRun, kw_only=True):
    action: Get | AddCriterion | Finalize


def task_verify(params: TaskVerify, call: Call) -> Doc:
    action = params.action
    if isinstance(action, AddCriterion):
        return action.named | call.change_run(params, lambda edit: _add_criterion(edit, action))
    if isinstance(action, Finalize):
        return action.named | call.change_run(params, lambda edit: _finalize(edit, action, call))
    doc, run = call.read_run(params)
    stored = mapping(doc, "verification")
    state = {
        "status": run.verification.status,
        "criteria": [asdict(each) for each in run.verification.criteria],
    }
    signed = {key: plain(stored.get(key)) for key in ("verified_at", "verified_by")}
    return action.named | {
        "verification": state | signed,
        "suggested_criteria": verification.uncovered_steps(run),
    }


def _add_criterion(edit: RunEdit, given: AddCriterion) -> Doc:
    verification.set_criteria(edit, [Criterion(**given.given())])
    run = edit.current()
    results = [each.result for each in run.verification.criteria]
    counts = {
        "total_criteria": len(results),
        "passed": results.count(Result.PASSED),
        "failed": results.count(Result.FAILED),
    }
    return {
        **given.given("criterion", "result"),
        **counts,
        "criteria_without_result": verification.criteria_without_result(
            task_folder(edit.path), run
        ),
        "suggested_criteria": verification.uncovered_steps(run),
    }


def _finalize(edit: RunEdit, given: Finalize, call: Call) -> Doc:
    if given.all_steps_done:
        if edit.before.status in (RunStatus.PENDING, RunStatus.ASSIGNED, RunStatus.REVISED):
            machine.start(edit, call.config)
        steps.finish_all(edit)
    if given.criteria:
        verification.set_criteria(edit, [Criterion(**each.given()) for each in given.criteria])
    record_replies(edit, given.replies)
    verified_by = given.verified_by or call.agent or None
    verdict = verification.finalize(
        edit, call.config, verified_by, given.verified_by, given.summary, given.commit_message
    )
    run = edit.current()
    answer: Doc = {
        "verification_status": verdict.status,
        "auto_completed": verdict.completed,
        "status": run.status,
    }
    if verdict.not_completed:
        answer["auto_complete_skipped_reason"] = verdict.not_completed.message
    if lacking := verification.criteria_without_result(task_folder(edit.path), run):
        answer["criteria_without_result"] = lacking
    results = run.verification.criteria
    if failed := [each.criterion for each in results if each.result != Result.PASSED]:
        answer["failed_criteria"] = failed
    if verdict.policy:
        answer["policy"] = verdict.policy
    return answer | {
        "next_action": verdict.policy["advice"] if verdict.policy else call.next_action(run)
    }


TOOLS = (
    Tool(
        "task_log",
        "Record error(step, message), retry(step), add-block(task, reason), remove-block(task), "
        "output(path) or alert(type, message).",
        TaskLog,
        task_log,
    ),
    Tool(
        "task_verify",
        "finalize hands a run over, with its criteria. A criterion's command lets a person "
        "check it.",
        TaskVerify,
        task_verify,
    ),
)

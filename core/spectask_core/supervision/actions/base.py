"""The parts that an action is declared from."""

from collections.abc import Callable
from typing import Generic, TypeVar

from msgspec import Struct

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.storage.transaction import Edit
from spectask_core.tasks.model import Run
from spectask_core.workflows.model import Reviewed, Workflow
from spectask_core.workspace.items import ExecuteTaskItem, Item, RunItem, WorkflowItem

Subject = TypeVar("Subject")
Record = TypeVar("Record")


class CheckResult(Struct, frozen=True):
    command: str
    outcome: str  # the exit status, "stopped" or "timed out"
    output: str


class Request(Struct, frozen=True):
    """What the person supplies. Each action reads only the fields that it needs."""

    comment: str = ""
    to: str = ""
    phase: str = ""
    verdicts: dict[str, bool] = {}  # criterion: passed
    reviewed: Reviewed | None = None  # the documents as the person read them
    checks: tuple[CheckResult, ...] = ()


class Outcome(Struct, frozen=True):
    summary: str
    result: str = ""  # the status that a run was moved to
    subject: str = ""


def always(_: object) -> None:
    return None


def no(reason: str) -> Refusal:
    return Refusal(ErrorCode.INVALID_TRANSITION, reason)


class Rule(Struct, Generic[Subject, Record], frozen=True):
    """An action as it applies to one kind of item."""

    does: str
    effect: Callable[[Edit[Record], Subject, Request], Outcome]
    refusal: Callable[[Subject], Refusal | None] = always


class Action(Struct, frozen=True):
    name: str
    key: str
    label: str
    summary: str
    run: Rule[RunItem, Run] | None = None
    workflow: Rule[WorkflowItem, Workflow] | None = None
    task: Rule[ExecuteTaskItem, Workflow] | None = None
    needs_comment: bool = False
    in_bulk: bool = True  # whether one dialog can carry it out on several items

    def refusal(self, item: Item) -> Refusal | None:
        match item:
            case RunItem():
                return (
                    self.run.refusal(item)
                    if self.run
                    else no(f"{self.label} does not apply to a task.")
                )
            case WorkflowItem():
                return (
                    self.workflow.refusal(item)
                    if self.workflow
                    else no(f"{self.label} does not apply to a workflow.")
                )
            case ExecuteTaskItem():
                return (
                    self.task.refusal(item)
                    if self.task
                    else no(f"{self.label} does not apply to an execute task.")
                )
        return Refusal(ErrorCode.STATUS_CORRUPT, f"{item.file} cannot be read: {item.cause}")

    def does(self, item: Item) -> str:
        rule = (
            self.run
            if isinstance(item, RunItem)
            else self.workflow
            if isinstance(item, WorkflowItem)
            else self.task
        )
        return rule.does if rule else ""

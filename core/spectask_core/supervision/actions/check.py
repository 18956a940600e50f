"""Record the results of the checks that the person has run."""

from typing import Any, TypeVar

from spectask_core.errors import Refusal
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import Author, Item
from spectask_core.items.run import RunItem
from spectask_core.items.workflow import ExecuteTaskItem, WorkflowItem
from spectask_core.project.check_output import keep_outputs
from spectask_core.storage.times import parse_time
from spectask_core.storage.transaction import Edit
from spectask_core.supervision.actions.base import Action, Form, Outcome, Request, Rule, not_now
from spectask_core.supervision.checks import CheckResult
from spectask_core.traits import Act
from spectask_core.wording import counted

W = TypeVar("W", bound=Author)


class RecordChecks(Rule[W]):
    """Summarises check results. `perform` stores them, as for any decision that has some."""

    def effect(self, item: W) -> str:
        return f"The results will be kept with {item.name}, and its agent will be told."

    def basis(self, item: W) -> object:
        return item.commands

    def apply(self, edit: Edit[Any], item: W, request: Request) -> Outcome:
        return Outcome(_summary_of(request.checks))


class CheckRun(RecordChecks[RunItem]):
    kind = RunItem
    does = "Runs your checks, and then the commands of its criteria."

    def refusal(self, item: RunItem) -> Refusal | None:
        return not_now("No agent has started on it.") if item.is_unassigned else None


class CheckWorkflow(RecordChecks[WorkflowItem]):
    kind = WorkflowItem
    does = "Runs your checks."


class CheckTask(RecordChecks[ExecuteTaskItem]):
    kind = ExecuteTaskItem
    does = "Runs your checks, and then its test commands."


class CheckAgent(RecordChecks[AgentItem]):
    kind = AgentItem
    does = "Runs your checks on what it has changed outside any task."

    def refusal(self, item: AgentItem) -> Refusal | None:
        return None if item.has_open_change else not_now("It has changed nothing outside a task.")


def keep_checks(edit: Edit[Any], item: Item, checks: tuple[CheckResult, ...]) -> None:
    outputs = {check.command: check.output for check in checks}
    keep_outputs(item.root, item.record_id, parse_time(edit.now), outputs)
    # A run's status changes are not events, so the revision number orders a check among them.
    position = {"revision": item.run.latest_revision} if isinstance(item, RunItem) else {}
    for check in checks:
        edit.record(
            "checked", check.command, subject=check.command, result=check.outcome, **position
        )


def _summary_of(checks: tuple[CheckResult, ...]) -> str:
    failed = [check.command for check in checks if not check.passed]
    passed = f"{len(checks) - len(failed)} of {counted(len(checks), 'command')} passed"
    return f"{passed}. Failed: {'; '.join(failed)}" if failed else passed


CHECK = Action(
    name=Act.CHECK,
    key="c",
    label="Check",
    summary="run your checks, and the commands that the agent recorded",
    rules=(CheckRun(), CheckWorkflow(), CheckTask(), CheckAgent()),
    form=Form.CHECKS,
    can_be_undone=False,
)

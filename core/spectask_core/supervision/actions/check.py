"""Put on record how the agent's commands fared when the person ran them."""

from typing import Any

from spectask_core.errors import Refusal
from spectask_core.items.execute_task import ExecuteTaskItem
from spectask_core.items.run import RunItem
from spectask_core.project.check_output import keep_outputs
from spectask_core.storage.fields import Doc
from spectask_core.storage.times import parse_time
from spectask_core.storage.transaction import Edit
from spectask_core.supervision.actions.base import Action, Form, Outcome, Request, Rule, W, not_now
from spectask_core.supervision.checks import CheckResult
from spectask_core.tasks.model import STOPPED
from spectask_core.traits import Act
from spectask_core.wording import counted


class RecordChecks(Rule[W]):
    def effect(self, item: W) -> str:
        return f"The results are kept with {item.name}, and its agent is told."

    def refusal(self, item: W) -> Refusal | None:
        return None if item.commands else not_now("No command is recorded for it.")

    def basis(self, item: W) -> object:
        return item.commands

    def position(self, item: W) -> Doc:
        """What orders a check among the item's moves, beside the id of its event."""
        return {}

    def apply(self, edit: Edit[Any], item: W, request: Request) -> Outcome:
        outputs = {check.command: check.output for check in request.checks}
        keep_outputs(item.root, item.record_id, parse_time(edit.now), outputs)
        for check in request.checks:
            facts = {"subject": check.command, "result": check.outcome}
            edit.record("checked", check.command, **facts, **self.position(item))
        return Outcome(summary_of(request.checks))


class CheckRun(RecordChecks[RunItem]):
    kind = RunItem
    does = "Runs the commands of its criteria."

    def position(self, item: RunItem) -> Doc:
        return {"revision": item.run.latest_revision}


class CheckTask(RecordChecks[ExecuteTaskItem]):
    kind = ExecuteTaskItem
    does = "Runs its test commands."


def summary_of(checks: tuple[CheckResult, ...]) -> str:
    finished = [check for check in checks if check.outcome != STOPPED]
    failed = [check.command for check in finished if not check.passed]
    parts = []
    if finished:
        parts.append(f"{len(finished) - len(failed)} of {counted(len(finished), 'command')} passed")
    if failed:
        parts.append(f"Failed: {'; '.join(failed)}")
    stopped = [check.command for check in checks if check.outcome == STOPPED]
    parts += [f"Stopped before a result: {command}" for command in stopped]
    return ". ".join(parts)


CHECK = Action(
    name=Act.CHECK,
    key="c",
    label="Check",
    summary="rerun the commands that the agent recorded",
    rules=(CheckRun(), CheckTask()),
    form=Form.CHECKS,
    can_be_undone=False,
)

"""Pass or fail a run's criteria, then finalize."""

from msgspec.structs import replace

from spectask_core.errors import Refusal
from spectask_core.items.run import RunItem
from spectask_core.supervision.actions.base import Action, Form, Outcome, Preview, Request
from spectask_core.supervision.actions.judgements import JudgeRun, subject_of_sign_off
from spectask_core.supervision.actions.moves import unless_open
from spectask_core.tasks import verification
from spectask_core.tasks.model import Criterion, Result, RunEdit
from spectask_core.traits import Act


class VerifyRun(JudgeRun):
    does = "Pass or fail each criterion, then finalize."

    def effect(self, item: RunItem) -> str:
        return f"{item.name} will be completed if every criterion passes."

    def refusal(self, item: RunItem) -> Refusal | None:
        return unless_open(item)

    def preview(self, item: RunItem) -> Preview:
        return Preview(criteria=_offered_criteria(item), failed_by_checks=_failed_by_checks(item))

    def apply(self, edit: RunEdit, item: RunItem, request: Request) -> Outcome:
        recorded = {each.criterion: each for each in item.run.verification.criteria}
        verdicts = dict.fromkeys(_failed_by_checks(item), False) | request.verdicts
        judged = []
        for text, passed in verdicts.items():
            criterion = recorded.get(text, Criterion(text))
            if not passed:  # a person's failing counts, even where the agent agrees
                reason = request.comment or criterion.reason
                judged.append(replace(criterion, result=Result.FAILED, reason=reason))
            elif criterion.result != Result.PASSED:
                judged.append(replace(criterion, result=Result.PASSED, reason=""))
        verification.set_criteria(edit, judged)
        person = edit.actor.name
        verdict = verification.finalize(edit, item.config, verified_by=person, trigger=person)
        run = edit.current()
        moved_to = run.status if run.status != item.status else ""
        summary = f"verification {verdict.status}"
        if moved_to:
            summary += f"; {item.status} → {moved_to}"
        unmet = [
            each.criterion for each in run.verification.criteria if each.result != Result.PASSED
        ]
        remark = ""
        if verdict.not_completed:
            remark = f", but not completed. {verdict.not_completed}"
        elif unmet:
            remark = f". Not met: {'; '.join(unmet)}"
        return Outcome(summary, result=moved_to, subject=subject_of_sign_off(item), remark=remark)


def _offered_criteria(item: RunItem) -> tuple[Criterion, ...]:
    """Returns the recorded criteria, then the brief's, then the steps that no criterion covers."""
    offered = {each.criterion.casefold(): each for each in item.run.verification.criteria}
    from_brief = verification.brief_criteria(item.task_dir)
    for text in (*from_brief, *verification.uncovered_steps(item.run)):
        offered.setdefault(text.casefold(), Criterion(text))
    return tuple(offered.values())


def _failed_by_checks(item: RunItem) -> tuple[str, ...]:
    """Returns the criteria whose command failed when the person ran it.

    They count as failed until the person says otherwise.
    """
    commands = item.run.failed_checks.intersection(item.latest_checks())
    criteria = item.run.verification.criteria
    return tuple(each.criterion for each in criteria if each.command in commands)


VERIFY = Action(
    name=Act.VERIFY,
    key="v",
    label="Verify",
    summary="pass or fail a run's criteria",
    rules=(VerifyRun(),),
    form=Form.VERDICTS,
    takes_line_comments=True,
    accepts_code=True,
)

"""Criteria, and finalizing them into a verdict."""

import re
from contextlib import suppress

from msgspec import Struct

from spectask_core.errors import Damaged, ErrorCode, Refusal
from spectask_core.storage.events import in_force
from spectask_core.storage.fields import Doc, list_at, map_at, text
from spectask_core.storage.files import read_text
from spectask_core.tasks import policies
from spectask_core.tasks.layout import task_folder
from spectask_core.tasks.machine import assess_current, require_open, transition
from spectask_core.tasks.model import Criterion, Result, Run, RunEdit, RunStatus, StepStatus
from spectask_core.tasks.settings import TaskSettings
from spectask_core.tasks.store import read_criterion
from spectask_core.tasks.substrings import SubstringIndex
from spectask_core.wording import abridged

_CRITERIA_HEADING = re.compile(
    r"success criteria|acceptance criteria|成功标准|验收标准", re.IGNORECASE
)
_BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+(?:\[[ xX]\]\s+)?(\S.*)")


class Finalized(Struct, frozen=True):
    status: str
    completed: bool = False
    not_completed: Refusal | None = None
    policy: Doc | None = None


def set_criteria(edit: RunEdit, criteria: list[Criterion]) -> None:
    require_open(edit.before)
    stored = list_at(map_at(edit.doc, "verification"), "criteria")
    entries = {text(each, "criterion"): each for each in reversed(stored)}  # the first of a name
    earlier = from_before_rework(edit.before) if not edit.actor.is_person else []
    named = {each.criterion for each in criteria}
    earlier = [each for each in earlier if each.criterion not in named]
    for criterion in criteria:
        if criterion.criterion not in entries:
            if old := next((each for each in earlier if _restates(criterion, each)), None):
                earlier.remove(old)
                entries[criterion.criterion] = entries.pop(old.criterion)
                summary = f"restated the {old.result} criterion: {old.criterion}"
                edit.record("restated", summary, subject=old.criterion, result=old.result)
            else:
                stored.append(entries.setdefault(criterion.criterion, {}))
        _fill_in(edit, entries[criterion.criterion], criterion)


def from_before_rework(run: Run) -> list[Criterion]:
    """Returns the criteria that the agent has not recorded since the work was last sent back."""
    fresh = set()
    for event in reversed(in_force(run.events)):
        if event.traits.objects or (event.is_decision and event.result == RunStatus.REVISED):
            criteria = {each.criterion: each for each in reversed(run.verification.criteria)}
            return [each for name, each in criteria.items() if name not in fresh]
        if event.action == "criterion":
            fresh.add(event.subject)
    return []


def _restates(new: Criterion, old: Criterion) -> bool:
    """Returns whether the new criterion is a rewording of the old one, and so replaces it.

    One that has not passed must match in its words, or another with its command could hide it.
    """
    if old.result != Result.PASSED:
        return _bare(new.criterion) == _bare(old.criterion)
    has_same_command = bool(old.command) and old.command == new.command
    return has_same_command or _one_contains_the_other(new.criterion, old.criterion)


def _one_contains_the_other(first: str, second: str) -> bool:
    """Compares whole words, so that "UI" is no part of "The build passes"."""
    shorter, longer = sorted((_bare(first), _bare(second)), key=len)
    letter = r"[^\W\u2e80-\U0010ffff]"  # apart from Chinese and Japanese, which have no spaces
    return bool(shorter and re.search(f"(?<!{letter}){re.escape(shorter)}(?!{letter})", longer))


def _fill_in(edit: RunEdit, entry: Doc, criterion: Criterion) -> None:
    if read_criterion(entry) != criterion:
        reopen(edit)
    entry.update(criterion=criterion.criterion, result=criterion.result)
    entry.update(evidence=criterion.evidence, reason=criterion.reason, command=criterion.command)
    if not criterion.command:
        del entry["command"]
    summary = f"{criterion.result}: {criterion.criterion}" + (
        f" ({criterion.reason})" if criterion.reason else ""
    )
    edit.record("criterion", summary, subject=criterion.criterion, result=criterion.result)


def reopen(edit: RunEdit) -> None:
    """Resets the verification to pending."""
    map_at(edit.doc, "verification").update(
        status=Result.PENDING, verified_at=None, verified_by=None
    )


def finalize(
    edit: RunEdit,
    settings: TaskSettings,
    verified_by: str | None,
    trigger: str | None,
    account: str = "",
    commit_message: str = "",
) -> Finalized:
    """Records the verdict on the criteria, then completes the run or applies the failure policy.

    A run that may not complete yet stays as it is. Without a `trigger`, the revision that completes
    the run names the verification.
    """
    require_open(edit.before)
    criteria = edit.current().verification.criteria
    if not criteria:
        raise Refusal(
            ErrorCode.NO_CRITERIA,
            "There is nothing to finalize. Pass or fail at least one criterion first.",
        )
    failed = [each.criterion for each in criteria if each.result != Result.PASSED]
    status = Result.FAILED if failed else Result.PASSED
    edit.doc["verification"].update(status=status, verified_at=edit.now, verified_by=verified_by)
    summary = (
        f"verification {status}, {len(criteria) - len(failed)} of {len(criteria)} criteria met"
    )
    if lacking := criteria_without_result(task_folder(edit.path), edit.current()):
        summary += f"; no result for the brief's: {abridged(lacking)}"
    edit.record(
        "finalize",
        summary,
        result=status,
        subject="\n".join(failed),
        comment=account,
        commit_message=commit_message,
    )
    if failed:
        return Finalized(status, policy=policies.after_failed_verification(edit, settings, failed))
    assessment = assess_current(edit, settings)
    if refusal := assessment.move_refusal(RunStatus.COMPLETED, by_person=edit.actor.is_person):
        return Finalized(status, not_completed=refusal)
    transition(
        edit,
        settings,
        RunStatus.COMPLETED,
        trigger=trigger or "verification",
        summary="running → completed: verified",
    )
    return Finalized(status, completed=True)


def uncovered_steps(run: Run) -> list[str]:
    """Returns the title of each unskipped step that no criterion mentions."""
    criteria = {each.criterion.casefold() for each in run.verification.criteria}
    titles = [step.title or step.id for step in run.steps if step.status != StepStatus.SKIPPED]
    uncovered = {title.casefold() for title in titles} - criteria
    if uncovered and criteria:
        in_criteria = SubstringIndex(criteria)
        in_titles = SubstringIndex(uncovered)
        uncovered = {title for title in uncovered if not any(in_criteria.containing(title))}
        for criterion in criteria:
            uncovered.difference_update(in_titles.containing(criterion))
    return [title for title in titles if title.casefold() in uncovered]


def criteria_without_result(task_dir: str, run: Run) -> list[str]:
    """Returns the brief's success criteria that no recorded criterion matches."""
    recorded = [each.criterion for each in run.verification.criteria]
    return [
        wanted
        for wanted in brief_criteria(task_dir)
        if not any(_one_contains_the_other(wanted, each) for each in recorded)
    ]


def _bare(text: str) -> str:
    """Returns just the words, in lower case, as models vary a criterion's case and punctuation."""
    return " ".join(re.findall(r"\w+", text.casefold()))


def brief_criteria(task_dir: str) -> list[str]:
    found = []
    inside = False
    with suppress(Damaged, OSError):
        for line in read_text(f"{task_dir}/brief.md").splitlines():
            if line.startswith("#"):
                inside = bool(_CRITERIA_HEADING.search(line))
            elif inside and (bullet := _BULLET.match(line)):
                found.append(bullet[1].strip())
    return found

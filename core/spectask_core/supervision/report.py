"""Writes a Markdown report about work, for a colleague or a pull request."""

import time
from collections.abc import Collection
from typing import NamedTuple

from spectask_core.code.capture import SnapshotCache
from spectask_core.code.change import Change, outdated_evidence, whole_change
from spectask_core.code.commits import branches_of, commits_of
from spectask_core.code.diffs import FileChange
from spectask_core.items.base import Check, InboxItem, InboxKind, Item, Work
from spectask_core.items.run import RunItem
from spectask_core.items.snapshot import Snapshot
from spectask_core.items.workflow import ExecuteTaskItem, WorkflowItem
from spectask_core.questions import answered
from spectask_core.storage.events import CHECK_PASSED, effects_of, in_force
from spectask_core.supervision.checks import outcome_in_words
from spectask_core.supervision.inbox import inbox
from spectask_core.supervision.markdown import code, plain, section
from spectask_core.supervision.news import completed_alone_at
from spectask_core.tasks.model import DROPPED_STEP, FINISHED_STEP, StepStatus
from spectask_core.tasks.verification import criteria_without_result
from spectask_core.traits import Act
from spectask_core.wording import plain_names
from spectask_core.workflows.model import CLOSED_PHASE, MET, PhaseStatus

_LEGEND = "*Claimed* is an agent's word. *Checked* means that a person ran the command."


class Parts(NamedTuple):
    """The sections of a report that differ by the kind of work, as lines of Markdown."""

    done: list[str]
    left: list[str]
    criteria: list[str]


def report(snapshot: Snapshot, only: Item | None, since: float, now: float) -> str:
    """Returns the report. `since` selects the work, and each piece is then reported in full."""
    items = snapshot.items() if only is None else snapshot.family_of(only)
    listed = [item for item in items if item.is_listed or item is only]
    chosen = [item for item in listed if isinstance(item, Work) and _has_news(item, since)]
    waiting = inbox(snapshot, now)
    snapshots = SnapshotCache()
    period = f" since {_moment(since)}" if since else ""
    if only and chosen == [only]:
        blocks = _told(chosen[0], waiting, "#", snapshots)
    else:
        blocks = [f"# Work{period}"]
        blocks += [block for item in chosen for block in _told(item, waiting, "##", snapshots)]
        if not chosen:
            blocks.append("Nothing has happened.")
        unread = [each.read_refusal() for each in listed]
        blocks += section("## Left out", [plain(each.message) for each in unread if each])
    if any(block.endswith("# Criteria") for block in blocks):
        blocks.append(_LEGEND)
    return "\n\n".join(blocks) + "\n"


def _has_news(item: Work, since: float) -> bool:
    return not since or any(entry.time >= since for entry in item.log_entries())


def _moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(seconds))


def _in_words(status: str) -> str:
    return plain(plain_names(status))


def _told(item: Work, waiting: list[InboxItem], level: str, snapshots: SnapshotCache) -> list[str]:
    subject = item.code
    change = whole_change(subject, snapshots) if subject.started else Change()
    parts = _parts_of(item, outdated_evidence(subject, change))
    facts = [code(item.target), _in_words(item.status)]
    if completed_alone_at(item):
        facts[-1] += " by its agent, with no sign-off"
    facts += [f"branch {code(branch)}" for branch in branches_of(subject)]
    commits = [f"{code(each.id)} {plain(each.title)}" for each in commits_of(subject, change)]
    files = [*map(_file_line, change.own_files), *map(plain, change.notices)]
    if change.own_files:
        facts.append(str(change.size))
    return [
        f"{level} {plain(item.title or item.target)}",
        " · ".join(facts),
        *(plain(each) for each in item.account.split("\n\n") if each.strip()),
        *section(f"{level}# Done", parts.done),
        *section(f"{level}# Commits", commits),
        *section(f"{level}# Files", files),
        *section(f"{level}# Criteria", parts.criteria),
        *section(f"{level}# Decisions and answers", _decisions(item)),
        *section(f"{level}# Open", [*_waits(item, waiting), *parts.left]),
    ]


def _file_line(file: FileChange) -> str:
    name = code(file.path)
    if file.old_path != file.path:
        name = f"{code(file.old_path)} → {name}"
    remark = ", not declared" if file.declared is False else ""
    return f"{name}: {file.status}, +{file.added} −{file.removed}{remark}"


def _parts_of(item: Work, outdated: Collection[str]) -> Parts:
    if isinstance(item, RunItem):
        return _run_parts(item, outdated)
    if isinstance(item, WorkflowItem):
        return _workflow_parts(item, outdated)
    assert isinstance(item, ExecuteTaskItem)
    return _execute_task_parts(item, outdated)


def _run_parts(item: RunItem, outdated: Collection[str]) -> Parts:
    parts = Parts(
        [plain(each.subject) for each, _ in effects_of(item.events, DROPPED_STEP)], [], []
    )
    for step in item.run.steps:
        title = plain(step.title or step.id)
        if step.status == StepStatus.SKIPPED:
            parts.done.append(_with_detail(f"Skipped: {title}", step.skip_reason))
        elif step.status in FINISHED_STEP:
            parts.done.append(_with_detail(title, step.content))
        else:
            parts.left.append(f"Not done: {title}")
    judged = {each.subject: by for each, by in effects_of(in_force(item.events), "criterion")}
    checks = item.latest_checks()
    for each in item.run.verification.criteria:
        by = judged.get(each.criterion)
        source = f"judged by {plain(by.actor)}" if by and by.is_decision else "claimed"
        if each.criterion in outdated:
            source += " before the last change"
        line = f"{plain(each.criterion)}: **{_in_words(each.result or 'pending')}**, {source}"
        line = _with_detail(line, each.evidence or each.reason)
        if each.command:
            line += f"; {_command_line(each.command, checks.get(each.command), outdated)}"
        parts.criteria.append(line)
    lacking = criteria_without_result(item.task_dir, item.run)
    parts.criteria.extend(f"{plain(each)}: in the brief; no result" for each in lacking)
    return parts


def _workflow_parts(item: WorkflowItem, outdated: Collection[str]) -> Parts:
    parts = Parts([], [], [])
    phases = item.workflow.phases.values()
    if done := [_in_words(each.name) for each in phases if each.status == PhaseStatus.DONE]:
        parts.done.append(f"Phases: {', '.join(done)}")
    for task in item.parts():
        own = _execute_task_parts(task, outdated)
        parts.done.extend(own.done)
        parts.left.extend(own.left)
        parts.criteria.extend(f"{code(task.task_id)} {line}" for line in own.criteria)
    if left := [_in_words(each.name) for each in phases if each.status not in CLOSED_PHASE]:
        parts.left.append(f"Phases not done: {', '.join(left)}")
    return parts


def _execute_task_parts(item: ExecuteTaskItem, outdated: Collection[str]) -> Parts:
    task = item.task
    is_met = task.status in MET
    line = f"{code(task.id)} {plain(task.name)}: {_in_words(item.status)}"
    line = _with_detail(line, task.claimed_by)
    line += f". {plain(item.account)}" if item.account else ""
    result = "claimed, in that the task is done" if is_met else "no result"
    checks = item.latest_checks() if item.commands else {}
    criteria = [f"{plain(each)}: {result}" for each in task.criteria]
    criteria += [_command_line(each, checks.get(each), outdated) for each in item.commands]
    return Parts([line], [], criteria) if is_met else Parts([], [line], criteria)


def _with_detail(line: str, detail: str) -> str:
    return f"{line} ({plain(detail)})" if detail.strip() else line


def _command_line(command: str, check: Check | None, outdated: Collection[str]) -> str:
    if check is None:
        return f"{code(command)} not checked"
    when = " before the last change" if command in outdated else ""
    outcome = plain(outcome_in_words(check.outcome))
    verdict = outcome if check.outcome == CHECK_PASSED else f"**{outcome}**"
    return f"{code(command)} checked{when}: {verdict}"


def _decisions(item: Work) -> list[str]:
    """Returns a line for each decision in force, oldest first. Checks go with their criteria."""
    questions = {answer.uid: question for question, answer in answered(item.events)}
    lines = []
    for each in in_force(item.events):
        if not each.is_decision or each.action == Act.CHECK:
            continue
        words = plain(each.actor)
        if each.action == Act.ANSWER:
            words += f" answered “{plain(questions.get(each.uid, 'a question'))}”"
        elif each.traits.done and each.action != Act.ACCEPT:
            words += f" {each.traits.done} {_in_words(each.subject)}".rstrip()
        else:
            words += f" chose to {plain(each.action)}"
        if each.task_id and not item.task_id:
            words += f" ({code(each.task_id)})"
        if each.comment:
            words += f": “{plain(each.comment)}”"
        words += "".join(f"; on {code(on.place)}: “{plain(on.text)}”" for on in each.comments)
        lines.append((each.time, words))
    approvals = item.workflow.approvals if isinstance(item, WorkflowItem) else ()
    for approval in approvals:
        if not approval.by_person:
            what = f"{_in_words(approval.phase)} was {_in_words(approval.decision)}"
            lines.append((approval.time, f"The agent reports that {what}; no person recorded it"))
    return [f"{_moment(at)}: {words}" if at else words for at, words in sorted(lines)]


def _waits(item: Work, waiting: list[InboxItem]) -> list[str]:
    """Returns a line for each reason why the work needs a person.

    That includes every open question, though the inbox has only the first.
    """
    parts = [part for part in item.parts() if isinstance(part, Work)]
    lines = [
        f"Question: {plain(question.text)}"
        for each in (item, *parts)
        for question in each.assessment.questions
        if each.is_live
    ]
    keys = {each.key for each in (item, *parts)}
    for each in waiting:
        if each.item.key in keys and each.kind != InboxKind.QUESTION:
            about = "" if each.item.key == item.key else f" {code(each.item.task_id)}"
            # That reason quotes the agent's last message, which was not written for others.
            words = "its agent has stopped" if each.kind == InboxKind.IDLE else each.in_words
            lines.append(f"Needs a person{about}: {plain(words)}")
    return lines

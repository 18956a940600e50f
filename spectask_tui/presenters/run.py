"""How a task's run is shown."""

import os

from spectask_core.items.base import InboxKind, Item
from spectask_core.items.run import RunItem
from spectask_core.items.task_folders import Task
from spectask_core.storage.documents import read_document
from spectask_core.storage.events import effects_of
from spectask_core.supervision.actions.base import Preview
from spectask_core.tasks.model import FINISHED_STEP, Result, Run, RunStatus, Step, StepStatus
from spectask_core.tasks.verification import criteria_without_result, from_before_rework
from spectask_core.wording import abridged, counted
from spectask_core.workflows.review import relative
from spectask_tui.presenters.base import (
    CHANGES,
    DOCUMENTS,
    OVERVIEW,
    TIMELINE,
    Outdated,
    Presenter,
    Progress,
)
from spectask_tui.status_styles import badge, bar, shown_status, style_of_status
from spectask_tui.text import Line, ago
from spectask_tui.views import blocks
from spectask_tui.views.blocks import GAP, Block, Para, capped, fact, section, text
from spectask_tui.views.board import Board
from spectask_tui.views.changes import where

_STEPS = "Steps"
_VERIFY = "Verify"
_STEPS_IN_OVERVIEW = 10
_MOST_STEPS = 500
_MOST_CRITERIA = 200
_LATEST_ERRORS = 5
_BRIEF_LENGTH = 1_000


class RunPresenter(Presenter[RunItem]):
    kind = RunItem
    tab_group = "task"
    has_long_evidence = False

    def tabs(self, item: RunItem) -> list[str]:
        return [OVERVIEW, CHANGES, _STEPS, _VERIFY, DOCUMENTS, TIMELINE]

    def status_line(self, item: RunItem, width: int, now: float) -> Line:
        line = badge(shown_status(item))
        done, total = self.progress(item)
        if total:
            gauge = bar(done, total, 20 if width > 110 else 8)
            line += [("  ", ""), *gauge, (f" {done}/{total} steps", "")]
        run_name = f"run {item.run.run_id}" if item.run.run_id else ""
        last_seen = ago(item.last_sign_of_life, now)
        facts = blocks.dotted(where(item), item.run.assigned_to, last_seen, run_name)
        return [*line, (facts, "muted")]

    def page(
        self, item: RunItem, tab: str, board: Board, now: float, outdated: Outdated
    ) -> list[Block]:
        if tab == _STEPS:
            return _steps_page(item, now)
        if tab == _VERIFY:
            return _verification_page(item, now, outdated)
        task = board.snapshot.workspace_of(item).task_holding(item.file)
        return _overview(item, task, board, now, outdated)

    def evidence(
        self, item: RunItem, preview: Preview, width: int, now: float, outdated: Outdated
    ) -> list[Block]:
        listed = _criteria(item, now, outdated, with_output=False) + _unanswered(item)
        blocked_by = [text(each.reason, "warn", "■ ", "warn") for each in item.run.blocks[:20]]
        return blocks.attention(item, [], now) + blocked_by + section("Criteria", listed)

    def row_name(self, item: RunItem) -> Line:
        if item.is_latest:
            return super().row_name(item)
        return [(f"run {os.path.basename(item.folder)}", "muted")]

    def progress(self, item: RunItem) -> Progress:
        progress = item.run.progress
        return Progress(progress.completed + progress.skipped, progress.total)

    def search_texts(self, item: RunItem) -> list[str]:
        return [*super().search_texts(item), item.run.assigned_to]


def _overview(
    item: RunItem, task: Task | None, board: Board, now: float, outdated: Outdated
) -> list[Block]:
    run = item.run
    waiting = board.inbox_of(item.key)
    results = capped(_criteria(item, now, outdated, with_output=False), 40)
    alerts = [alert for alert, _ in reversed(effects_of(run.events, "alert")[-3:])]
    outputs: list[Block] = [text(relative(path, item.folder), lead="· ") for path in run.outputs]
    return [
        *blocks.attention(item, waiting, now),
        *blocks.hold(item),
        *blocks.agents(item, board),
        *_blockers(run, is_told=any(each.kind == InboxKind.BLOCKED for each in waiting)),
        *(_brief(item) if not run.steps else ()),
        *_nearby_steps(item),
        *section("Verification", results, _verdict_words(item, now)),
        *errors(run),
        *section("Alerts", [text(alert.summary, "warn", "! ", "warn") for alert in alerts]),
        *section("Outputs", capped(outputs, 20)),
        *(_relatives(item, task) if task else ()),
        *blocks.decisions(item, board, now),
        GAP,
        *fact("Folder", relative(item.folder, item.root), "muted"),
    ]


def _blockers(run: Run, *, is_told: bool) -> list[Block]:
    """Returns what blocks the run. `is_told` means that the page already gives the reasons."""
    if is_told and len(run.blocks) == 1:
        return [] if run.hold else fact("Blocked by", run.blocks[0].task)
    lines = [text(each.reason, "", f"{each.task[:30]}: ", "warn") for each in run.blocks[:20]]
    return section("Blocked by", lines)


def _brief(item: RunItem) -> list[Block]:
    """Returns the start of the brief, which is all that describes a task without steps."""
    read = read_document(f"{item.task_dir}/brief.md")
    return [] if read.problem else section("Brief", [text(read.text.strip()[:_BRIEF_LENGTH])])


def _nearby_steps(item: RunItem) -> list[Block]:
    steps = item.run.steps
    unfinished = (index for index, step in enumerate(steps) if step.status not in FINISHED_STEP)
    current = next(unfinished, len(steps))
    first = max(0, min(current - 3, len(steps) - _STEPS_IN_OVERVIEW))
    shown = [_step_line(item, step) for step in steps[first : first + _STEPS_IN_OVERVIEW]]
    note = f"{len(shown)} of {len(steps)} shown" if len(shown) < len(steps) else ""
    return section("Steps", shown, note)


def errors(run: Run) -> list[Block]:
    lines = []
    for error in reversed(run.errors[-_LATEST_ERRORS:]):
        words = error.message
        if error.retry_count:
            words += f" (retried {counted(error.retry_count, 'time')})"
        lines.append(text(words, "", f"✗ {error.step[:12]} ", "bad"))
    note = f"the last {len(lines)} of {len(run.errors)}" if len(lines) < len(run.errors) else ""
    return section("Errors", lines, note)


def _relatives(item: RunItem, task: Task) -> list[Block]:
    def listed(items: list[Item]) -> list[Block]:
        lines: list[Block] = [
            Para([(f"{each.target}  ", ""), *badge(shown_status(each))], [("  ", "")])
            for each in items
        ]
        return capped(lines, 20)

    subtasks = task.subtasks if item.is_latest else ()
    return [
        *section("Subtasks", listed([each.runs[-1] for each in subtasks if each.runs])),
        *section("Other runs", listed([each for each in task.runs if each.key != item.key])),
    ]


def _step_line(item: RunItem, step: Step) -> Para:
    is_current = item.status == RunStatus.RUNNING and step.id == item.run.progress.current_step
    marker = style_of_status(RunStatus.RUNNING if is_current else step.status)
    body = [(step.title, "bold" if is_current else "")]
    if step.status == StepStatus.SKIPPED:
        body.append(
            (f"  skipped: {step.skip_reason}" if step.skip_reason else "  skipped", "muted")
        )
    return Para(body, [(f"{marker.glyph} ", marker.style), (f"{step.id[:12]} ", "muted")])


def _steps_page(item: RunItem, now: float) -> list[Block]:
    page: list[Block] = []
    for step in item.run.steps[:_MOST_STEPS]:
        page.append(_step_line(item, step))
        if step.content:
            page.append(text(step.content, lead="  "))
        page += fact("  Approach", step.approach)
        page += fact("  Sources", ", ".join(step.sources))
        page += fact("  Tags", ", ".join(step.tags))
        if step.completed_at:
            page += fact("  Finished", ago(step.completed_at, now))
        page.append(GAP)
    if len(item.run.steps) > _MOST_STEPS:
        page.append(text(f"… and {len(item.run.steps) - _MOST_STEPS:,} more", "muted"))
    return page or [text("No steps are planned yet.", "muted")]


def _verdict_words(item: RunItem, now: float) -> str:
    verdict = item.run.verification
    if not verdict.verified_at:
        return "no verdict yet"
    by = f" by {verdict.verified_by}" if verdict.verified_by else ""
    return f"{verdict.status}{by}, {ago(verdict.verified_at, now)}"


def _criteria(item: RunItem, now: float, outdated: Outdated, *, with_output: bool) -> list[Block]:
    judged = {effect.subject: event for effect, event in effects_of(item.events, "criterion")}
    checks = item.latest_checks()
    page: list[Block] = []
    all_criteria = item.run.verification.criteria
    earlier = [] if with_output else from_before_rework(item.run)
    # Once the rework has criteria of its own, those that had passed before are only named.
    replaced = [each for each in earlier if each.result == Result.PASSED]
    replaced = replaced if len(earlier) < len(all_criteria) else []
    for each in (each for each in all_criteria[:_MOST_CRITERIA] if each not in replaced):
        marker = style_of_status(each.result)
        event = judged.get(each.criterion)
        source = f" by {event.actor}" if event and event.is_decision else ", claimed"
        body = [(each.criterion, ""), (f"  {each.result}{source}", "muted")]
        if each.criterion in outdated:
            body.append((f" {blocks.BEFORE_CHANGE}", "warn"))
        page.append(Para(body, [(f"{marker.glyph} ", marker.style)]))
        page += [text(words, "muted", "  ") for words in (each.evidence, each.reason) if words]
        if each.command:
            check = checks.get(each.command)
            page += blocks.command_with_check(
                each.command, check, now, outdated, with_output=with_output
            )
    if (more := len(item.run.verification.criteria) - _MOST_CRITERIA) > 0:
        page.append(text(f"… and {more:,} more", "muted"))
    if replaced:
        names = abridged((each.criterion for each in replaced), "; ", 3)
        page.append(text(f"Claimed before the rework: {names}", "muted", "· "))
    return page


def _unanswered(item: RunItem) -> list[Block]:
    """Returns a line for each criterion of the brief that has no result.

    It reads the brief, so do not use it in a page that every move of the cursor builds.
    """
    remark = ("  in the brief; no result", "warn")
    lacking = criteria_without_result(item.task_dir, item.run)
    return capped(
        [Para([(each, ""), remark], [("· ", "warn")]) for each in lacking], _MOST_CRITERIA
    )


def _verification_page(item: RunItem, now: float, outdated: Outdated) -> list[Block]:
    listed = _criteria(item, now, outdated, with_output=True)
    if not listed:
        words = "The agent has recorded no criterion yet. Press v to judge the run yourself."
        return [text(words, "muted"), *_unanswered(item)]
    listed += _unanswered(item)
    hint = "Claimed is the agent's word. Checked means that its command was run from here, with c."
    return [*section("Verification", listed, _verdict_words(item, now)), GAP, text(hint, "muted")]

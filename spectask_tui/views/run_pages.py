"""The pages about a run."""

from spectask_core.storage.events import effects_of
from spectask_core.supervision.inbox import InboxItem
from spectask_core.tasks.model import FINISHED_STEP, Step
from spectask_core.wording import counted
from spectask_core.workflows.review import relative
from spectask_core.workspace.items import RunItem, Task
from spectask_tui.status_styles import badge, bar, style_of_status
from spectask_tui.text import Line, ago
from spectask_tui.views import blocks
from spectask_tui.views.blocks import GAP, Block, Para, capped, fact, section, text
from spectask_tui.views.rows import progress_of

STEPS_IN_OVERVIEW = 10


def strip(item: RunItem, width: int, now: float) -> Line:
    done, total = progress_of(item)
    gauge = (
        [("  ", ""), *bar(done, total, 20 if width > 60 else 8), (f" {done}/{total} steps", "")]
        if total
        else []
    )
    facts = [
        item.run.assigned_to,
        f"run {item.run.run_id}" * bool(item.run.run_id),
        ago(item.last_sign_of_life, now),
    ]
    return [*badge(item.status), *gauge, ("".join(f" · {each}" for each in facts if each), "muted")]


def overview(item: RunItem, task: Task | None, needs: list[InboxItem], now: float) -> list[Block]:
    run = item.run
    page = blocks.attention(item, needs, now)
    if cancel := run.persons_cancel:
        page.append(text(f"Cancelled by {cancel.quote}", lead="× "))
    page += section(
        "Blocked by",
        [text(each.reason, "", f"{each.task[:30]}: ", "warn") for each in run.blocks[:20]],
    )
    current = next(
        (index for index, step in enumerate(run.steps) if step.status not in FINISHED_STEP),
        len(run.steps),
    )
    first = max(0, min(current - 3, len(run.steps) - STEPS_IN_OVERVIEW))
    near: list[Block] = [
        step_line(item, step) for step in run.steps[first : first + STEPS_IN_OVERVIEW]
    ]
    page += section(
        "Steps", near, f"{len(near)} of {len(run.steps)} shown" * (len(near) < len(run.steps))
    )
    page += section(
        "Verification", capped(criteria(item, now, with_output=False), 40), verdict_words(item, now)
    )
    errors: list[Block] = [
        text(
            each.message
            + f" (retried {counted(each.retry_count, 'time')})" * bool(each.retry_count),
            "",
            f"✗ {each.step[:12]} ",
            "bad",
        )
        for each in run.errors[:-6:-1]
    ]
    page += section("Errors", errors, f"the last 5 of {len(run.errors)}" * (len(run.errors) > 5))
    alerts = [
        text(each.summary, "warn", "! ", "warn")
        for each, _ in effects_of(run.events, "alert")[:-4:-1]
    ]
    page += section("Alerts", alerts)
    page += section(
        "Outputs",
        capped([text(relative(path, item.folder), lead="· ") for path in run.outputs], 20),
    )
    family = (
        [each.runs[-1] for each in task.subtasks if each.runs] if task and item.is_latest else []
    )
    others = [each for each in task.runs if each.key != item.key] if task else []
    for title, items in (("Subtasks", family), ("Other runs", others)):
        lines: list[Block] = [
            Para([(f"{each.target}  ", ""), *badge(each.status)], [("  ", "")]) for each in items
        ]
        page += section(title, capped(lines, 20))
    page += blocks.decisions(item, now)
    return [*page, GAP, *fact("Folder", relative(item.folder, item.root), "muted")]


def step_line(item: RunItem, step: Step) -> Para:
    is_current = item.status == "running" and step.id == item.run.progress.current_step
    look = style_of_status("running" if is_current else step.status)
    skipped = f"  skipped{': ' * bool(step.skip_reason)}{step.skip_reason}" * (
        step.status == "skipped"
    )
    return Para(
        [(step.title, "bold" * is_current), (skipped, "muted")],
        [(f"{look.glyph} ", look.style), (f"{step.id[:12]} ", "muted")],
    )


def steps(item: RunItem, now: float) -> list[Block]:
    page: list[Block] = []
    for step in item.run.steps[:500]:
        finished = ago(step.completed_at, now) if step.completed_at else ""
        page += [step_line(item, step), *[text(step.content, lead="  ")] * bool(step.content)]
        page += fact("  Approach", step.approach) + fact("  Sources", ", ".join(step.sources))
        page += [*fact("  Tags", ", ".join(step.tags)), *fact("  Finished", finished), GAP]
    rest = [text(f"… and {len(item.run.steps) - 500:,} more", "muted")] * (
        len(item.run.steps) > 500
    )
    return [*page, *rest] or [text("No steps are planned yet.", "muted")]


def verdict_words(item: RunItem, now: float) -> str:
    verdict = item.run.verification
    if not verdict.verified_at:
        return "not finalized"
    return f"{verdict.status}{' by ' * bool(verdict.verified_by)}{verdict.verified_by}, {ago(verdict.verified_at, now)}"


def criteria(item: RunItem, now: float, *, with_output: bool) -> list[Block]:
    judges = {each.subject: event for each, event in effects_of(item.events, "criterion")}
    page: list[Block] = []
    for each in item.run.verification.criteria[:200]:
        look, judge = style_of_status(each.result), judges.get(each.criterion)
        by = (
            f"{each.result} by {judge.actor}"
            if judge and judge.is_decision
            else f"{each.result}, claimed"
        )
        page.append(
            Para([(each.criterion, ""), (f"  {by}", "muted")], [(f"{look.glyph} ", look.style)])
        )
        page += [text(words, "muted", "  ") for words in (each.evidence, each.reason) if words]
        page += (
            blocks.command_with_check(item, each.command, now, with_output=with_output)
            if each.command
            else []
        )
    return page


def verification(item: RunItem, now: float) -> list[Block]:
    found = criteria(item, now, with_output=True)
    if not found:
        return [
            text(
                "The agent has recorded no criterion yet. Press v to judge the run yourself.",
                "muted",
            )
        ]
    hint = text(
        "Claimed is the agent's word. Checked means that its command was run from here, with c.",
        "muted",
    )
    return [*section("Verification", found, verdict_words(item, now)), GAP, hint]

"""One line each for an inbox item, a tree item and an event."""

import os

from rich.cells import cell_len

from spectask_core.supervision.inbox import InboxItem
from spectask_core.supervision.timeline import LogEntry
from spectask_core.workflows.model import MET
from spectask_core.workspace.items import ExecuteTaskItem, Item, RunItem, WorkflowItem
from spectask_tui.status_styles import INBOX_STYLES, bar, style_of_status
from spectask_tui.text import Line, age, clock_time, fit, fit_line, one_line, spread, width_of

ROOMY = 44  # cells; a narrower pane drops what the detail pane repeats
LEAST_REASON = 12  # cells; in fewer, one whole word says more than the start of a sentence


def qualified(target: str, root: str, among_many: bool) -> Line:
    return [(f"{os.path.basename(root)} › ", "muted")] * among_many + [(target, "bold")]


def progress_of(item: Item) -> tuple[int, int]:
    if isinstance(item, RunItem):
        return item.run.progress.completed + item.run.progress.skipped, item.run.progress.total
    nodes = item.workflow.tasks.values() if isinstance(item, WorkflowItem) else ()
    return sum(task.status in MET for task in nodes), len(nodes)


def inbox_row(need: InboxItem, width: int, now: float, name_width: int, among_many: bool) -> Line:
    look, roomy = INBOX_STYLES[need.kind], width >= ROOMY
    name = qualified(need.item.target, need.item.root, among_many)
    column = min(name_width, width * 3 // 5 + 1 if among_many else width * 2 // 5 + 3)
    if width_of(name) > column and among_many:  # the target matters more than its workspace
        spare = max(3, column - cell_len(one_line(need.item.target)) - 3)
        name[0] = (fit(os.path.basename(need.item.root), spare).rstrip() + " › ", "muted")
    left = [(f"{look.glyph} ", look.style), *fit_line(name, column), (" ", "")]
    holds_up = f" +{need.holds_up}" if need.holds_up and roomy else ""
    right = [(holds_up, "bold"), (f" {age(now - need.since):>3}", "muted")]
    is_cramped = width - width_of(left + right) < min(len(need.reason), LEAST_REASON)
    return spread([*left, (look.word if is_cramped else need.reason, look.style)], right, width)


def item_row(item: Item, lead: str, width: int) -> Line:
    look, roomy = style_of_status(item.status), width >= ROOMY
    name: Line = [
        (item.target.rpartition("/")[2], "bold" if isinstance(item, WorkflowItem) else "")
    ]
    if isinstance(item, ExecuteTaskItem):
        name = [(item.task.id, ""), (f" {item.title}", "muted")]
    elif isinstance(item, RunItem) and not item.is_latest:
        name = [(f"run {os.path.basename(item.folder)}", "muted")]
    word = look.word
    if (
        isinstance(item, WorkflowItem)
        and item.status in ("pending", "running", "done")
        and not item.workflow.ended
    ):
        word = item.workflow.effective_phase.replace("architecture", "architect.")
    done, total = progress_of(item)
    if not roomy:
        return spread(
            [(lead, "muted"), (f"{look.glyph} ", look.style), *name],
            [(f" {word[:10]}", look.style)],
            width,
        )
    count = f"{done}/{total}" if total < 100 else f"{100 * done // total}%"
    gauge = (
        [(" ", ""), *bar(done, total, 5), (f"{count:>6}", "muted")] if total else [(" " * 12, "")]
    )
    right = [(f" {fit(word, 10)}", look.style), *gauge]
    return spread([(lead, "muted"), (f"{look.glyph} ", look.style), *name], right, width)


def entry_words(entry: LogEntry) -> Line:
    if entry.delivered is None:
        return [(entry.text, "")]
    return [
        (entry.text, "accent"),
        (f" “{entry.comment}”" * bool(entry.comment), ""),
        (" ", ""),
        delivery(entry),
    ]


def delivery(entry: LogEntry) -> tuple[str, str]:
    return ("✓ delivered", "good") if entry.delivered else ("○ not delivered yet", "warn")


def entry_row(entry: LogEntry, width: int, now: float, workspace: str) -> Line:
    actor_width, target_width = (12, 30 if workspace else 24) if width >= 110 else (8, 16)
    target = qualified(entry.target, workspace, bool(workspace) and width >= 110)
    actor = (
        fit(entry.actor, actor_width) + " ",
        "muted" if entry.delivered is None else "accent bold",
    )
    head = [
        (clock_time(entry.time, now) + " ", "muted"),
        actor,
        *fit_line(target, target_width),
        (" ", ""),
    ]
    line = head + entry_words(entry)
    if entry.delivered is not None and width_of(line) > width:
        return spread(line[:-1], [(" ", ""), line[-1]], width)
    return line

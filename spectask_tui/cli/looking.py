"""`status`, `inbox`, `log` and `graph`. They write nothing into the workspace."""

import os
import queue
import sys
import time
from argparse import Namespace

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.supervision import overview, timeline
from spectask_core.supervision.inbox import inbox as inbox_of
from spectask_core.supervision.targets import resolve
from spectask_core.wording import counted
from spectask_core.workspace.items import ExecuteTaskItem, Item, RunItem, WorkflowItem
from spectask_core.workspace.loader import read_snapshot
from spectask_core.workspace.monitor import Monitor
from spectask_core.workspace.roots import CONFIG_FILE, roots_at
from spectask_core.workspace.snapshot import Snapshot
from spectask_tui.cli.for_agents import print_json
from spectask_tui.cli.output import say, table
from spectask_tui.graph.drawing import Drawing, lay_out
from spectask_tui.graph.layout import TooTangled
from spectask_tui.graph.mermaid import mermaid
from spectask_tui.status_styles import INBOX_STYLES, badge
from spectask_tui.text import Line, age, short_path
from spectask_tui.views.rows import entry_words, progress_of, qualified

RECENT_WHEN_FOLLOWING = 20


def snapshot_for(cwd: str, typed: str | None = None) -> Snapshot:
    """A path may lead into another workspace."""
    roots, path = roots_at(cwd), os.path.abspath(typed or "")
    if typed and os.sep in typed and os.path.exists(path):
        roots += roots_at(path if os.path.isdir(path) else os.path.dirname(path))
    return read_snapshot(list(dict.fromkeys(roots)))


def status(options: Namespace, cwd: str) -> int:
    snapshot = snapshot_for(cwd, options.target)
    only = resolve(snapshot, options.target, cwd) if options.target else None
    return print_status(snapshot, only, as_json=options.json)


def print_status(snapshot: Snapshot, only: Item | None = None, *, as_json: bool = False) -> int:
    items = overview.listed_items(snapshot, only)
    data = overview.status_data(items)
    if as_json:
        print_json(data, indent=2)
        return 0
    if isinstance(only, WorkflowItem):
        items += map(only.task_item, only.workflow.tasks)
    for workspace in snapshot.workspaces:
        own = [each for each in items if each.root == workspace.root]
        approver = (
            "only a person approves"
            if workspace.config.approvals.require_human
            else "agents may approve"
        )
        if any(each.file == f"{workspace.root}/{CONFIG_FILE}" for each in workspace.problems()):
            approver = "tools refuse until the config is fixed"
        say([(short_path(workspace.root), "bold"), (f"  {approver}", "muted")])
        own.sort(key=lambda each: each.status in ("completed", "cancelled") and only is None)
        table(
            [
                status_row(each)
                for each in own
                if isinstance(each, RunItem | WorkflowItem | ExecuteTaskItem)
            ],
            "  ",
        )
        if not own and only is None:
            say(
                "  No tasks or workflows yet. `spectask init --host NAME` connects an agent; `spectask demo` shows how."
            )
    for problem in data["problems"]:
        say([("✗ problem", "bad"), (f"  {problem['path']}: {problem['message']}", "")])
    if waiting := len(inbox_of(snapshot, time.time())) * (only is None):
        say([(f"{counted(waiting, 'item')} in your inbox: spectask inbox", "warn")])
    return 0


def status_row(item: RunItem | WorkflowItem | ExecuteTaskItem) -> list[Line]:
    done, total = progress_of(item)
    phase = (
        f"{item.workflow.effective_phase} "
        if isinstance(item, WorkflowItem) and not item.workflow.ended
        else ""
    )
    progress = f"{phase}{done}/{total}" if total else phase.strip()
    return [badge(item.status), [(item.target, "bold")], [(progress, "muted")], [(item.title, "")]]


def inbox(options: Namespace, cwd: str) -> int:
    snapshot, now = snapshot_for(cwd), time.time()
    needs = inbox_of(snapshot, now)
    if options.json:
        print_json({"items": [overview.inbox_data(need) for need in needs]}, indent=2)
        return 0
    rows = [
        [
            [(f"{INBOX_STYLES[need.kind].glyph} {need.kind}", INBOX_STYLES[need.kind].style)],
            qualified(need.item.target, need.item.root, len(snapshot.workspaces) > 1),
            [(age(now - need.since), "muted")],
            [(f"holds up {need.holds_up}" * bool(need.holds_up), "muted")],
            [(need.reason + f". Tell it: {need.prompt}" * bool(need.prompt), "")],
        ]
        for need in needs
    ]
    table(rows)
    if not needs:
        say("Nothing needs you.")
    return 0


def log(options: Namespace, cwd: str) -> int:
    snapshot = snapshot_for(cwd, options.target)
    key = resolve(snapshot, options.target, cwd).key if options.target else None
    history = timeline.Timeline(sys.maxsize)

    def entries(snapshot: Snapshot) -> list[timeline.LogEntry]:
        if key is None:
            return history.of_all(snapshot)
        item = snapshot.find(key)
        return history.of(timeline.history_of(snapshot, item) if item else [])

    known = entries(snapshot)
    if options.json and not options.follow:
        print_json({"events": [overview.entry_data(entry) for entry in known]}, indent=2)
        return 0
    print_entries(known[-RECENT_WHEN_FOLLOWING:] if options.follow else known, options.json)
    if not options.follow:
        return 0
    printed, news = {entry.identity for entry in known}, queue.SimpleQueue[Snapshot]()
    monitor = Monitor([workspace.root for workspace in snapshot.workspaces], news.put)
    monitor.start()
    try:
        while (snapshot := news.get()).mode != "stopped":
            fresh = [entry for entry in entries(snapshot) if entry.identity not in printed]
            printed.update(entry.identity for entry in fresh)
            print_entries(fresh, options.json)
    finally:
        monitor.stop()
    raise Refusal(ErrorCode.IO_ERROR, f"Following has stopped: {snapshot.note}")


def print_entries(entries: list[timeline.LogEntry], as_json: bool) -> None:
    if as_json:
        for entry in entries:
            print_json(overview.entry_data(entry))
        return
    stamps = (
        time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(each.time)) * bool(each.time)
        for each in entries
    )
    rows = zip(stamps, entries, strict=True)
    table(
        [
            [[(at, "muted")], [(each.actor, "")], [(each.target, "bold")], entry_words(each)]
            for at, each in rows
        ]
    )
    sys.stdout.flush()


def graph(options: Namespace, cwd: str) -> int:
    item = resolve(snapshot_for(cwd, options.target), options.target, cwd)
    workflow = item.owner if isinstance(item, ExecuteTaskItem) else item
    if not isinstance(workflow, WorkflowItem):
        cause = (
            "is a task, which has no graph"
            if isinstance(workflow, RunItem)
            else f"cannot be read: {workflow.cause}"
        )
        raise Refusal(ErrorCode.INVALID_PARAMS, f"{workflow.target} {cause}.")
    if options.json:
        print_json(overview.graph_data(workflow), indent=2)
    elif options.format == "mermaid":
        print(mermaid(workflow.graph), end="")
    elif not workflow.workflow.tasks:
        say(f"{workflow.target} has no graph yet.")
    else:
        try:
            layout = lay_out(workflow.graph, options.format == "compact")
        except TooTangled:
            raise Refusal(
                ErrorCode.INVALID_PARAMS, "The graph has too many long edges to draw. Use --json."
            ) from None
        for line in Drawing(
            layout, workflow.graph, item.task.id if isinstance(item, ExecuteTaskItem) else None
        ).lines():
            say(line)
        for problem in workflow.graph.problems:
            say([(f"Problem: {problem}.", "bad")])
    return 0

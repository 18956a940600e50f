"""All that the panes show of one snapshot, worked out away from the thread that answers keys."""

import os
from collections import Counter
from typing import NamedTuple

from spectask_core.supervision.inbox import InboxItem, inbox
from spectask_core.supervision.timeline import LogEntry, Timeline
from spectask_core.wording import counted
from spectask_core.workspace.items import Item, RunItem
from spectask_core.workspace.snapshot import Snapshot
from spectask_tui.text import Line, short_path, spread, width_of

KEPT_EVENTS = 400
MODES = {
    "live": ("● live", "good"),
    "starting": ("○ starting", "muted"),
    "loading": ("○ loading", "warn"),
    "polling": ("◌ polling", "warn"),
    "stopped": ("✗ not live", "bad bold"),
}


class Board(NamedTuple):
    snapshot: Snapshot = Snapshot()
    needs: tuple[InboxItem, ...] = ()
    entries: tuple[LogEntry, ...] = ()
    running: int = 0
    ended: int = 0

    def name_of(self, item: Item) -> str:
        """Work trees of one project often hold tasks of the same name."""
        return (
            f"{os.path.basename(item.root)} › " * (len(self.snapshot.workspaces) > 1) + item.target
        )

    def inbox_of(self, key: str) -> list[InboxItem]:
        return [need for need in self.needs if need.item.key == key]


class BoardMaker:
    def __init__(self) -> None:
        self.timeline = Timeline(KEPT_EVENTS)

    def make(self, snapshot: Snapshot, now: float) -> Board:
        counts = Counter[str]()
        for workspace in snapshot.workspaces:
            counts.update(run.run.status for run in workspace.live_runs if isinstance(run, RunItem))
            counts["ended"] += len(workspace.tasks) - len(workspace.live_tasks)
            for workflow in workspace.readable_workflows():
                at_work = len(workflow.graph.with_status("running")) or workflow.status == "running"
                counts["ended" if workflow.workflow.ended else "running"] += (
                    workflow.workflow.ended or at_work
                )
        entries = self.timeline.of_all(snapshot) if snapshot.mode != "loading" else []
        return Board(
            snapshot,
            tuple(inbox(snapshot, now)),
            tuple(entries),
            counts["running"],
            counts["ended"],
        )


def aged(board: Board, now: float) -> Board:
    return board._replace(needs=tuple(inbox(board.snapshot, now)))


def header(board: Board, width: int, name: str, read_only: bool) -> Line:
    workspaces, (mode, mode_style) = board.snapshot.workspaces, MODES[board.snapshot.mode]
    waiting = len(board.needs)
    right = [(f"  {waiting:,} need{'s' * (waiting == 1)} you", "warn bold" if waiting else "muted")]
    if width >= 100:
        right.append((f" · {board.running:,} running · {board.ended:,} ended", "muted"))
    right += [("  read-only" * read_only, "accent"), (f"  {mode}", mode_style)]
    right.append(
        (f": {board.snapshot.note[: width // 3]} " if board.snapshot.note else " ", mode_style)
    )
    strict = {each.config.approvals.require_human for each in workspaces}
    words = (
        ("only a person approves", "agents may approve")
        if width >= 100
        else ("you approve", "agents may approve")
    )
    approver = [(f" · {words[False in strict]}", "muted")] if len(strict) == 1 else []
    place = name or (
        short_path(workspaces[0].root)
        if len(workspaces) == 1
        else counted(len(workspaces), "workspace")
    )
    room = max(12, width - width_of(right + approver) - 11)
    place = place if width_of([(place, "")]) <= room else "…/" + place.rpartition("/")[2]
    return spread(
        [(" spectask ", "accent bold"), (f" {place}" * bool(workspaces), ""), *approver],
        right,
        width,
    )

"""The Timeline tab: a bar for each piece of work, along one axis of time."""

import math
import time
from typing import NamedTuple

from rich.cells import cell_len

from spectask_core.items.agent import AgentItem
from spectask_core.items.base import Item
from spectask_core.items.workflow import workflow_of
from spectask_core.supervision.spans import Lane, Span, lanes_of
from spectask_tui.text import Line, fit, one_line, spread
from spectask_tui.views.blocks import GAP, Block, Para, capped, section, text
from spectask_tui.views.board import Board

_WORK = ("▇", "active")
_WAIT = ("░", "warn")
_NOTHING = ("·", "faint")
_MOST_ROWS = 300
_MOST_OTHERS = 20
_ROOMY = 64  # cells; in fewer, a bar has a line to itself
_TOTALS_WIDTH = 12


class Row(NamedTuple):
    lane: Lane  # with the spans of one agent
    agent: str


class Axis(NamedTuple):
    start: float
    end: float
    width: int

    def cells_of(self, span: Span) -> range:
        """Returns the cells that a span covers, which is at least one."""
        scale = self.width / (self.end - self.start)
        first = min(self.width - 1, max(0, round((span.start - self.start) * scale)))
        return range(first, min(self.width, max(first + 1, round((span.end - self.start) * scale))))


def timeline_page(item: Item, board: Board, width: int, now: float) -> list[Block]:
    subjects = _subjects_of(item, board)
    own = [row for each in subjects for row in _rows_of(each, board, now, is_own=True)]
    spans = [span for row in own for span in row.lane.spans]
    if not spans:
        return [text("No work on it is on record yet.", "muted")]
    start = min(each.start for each in spans)
    end = max(each.end for each in spans)
    others = _others_between(start, end, {each.file for each in subjects}, board, now)
    shown = [*own[:_MOST_ROWS], *others[:_MOST_OTHERS]]
    name_width = min(width // 4, max(cell_len(one_line(row.lane.name)) for row in shown))
    agent_width = min(width // 7, max(cell_len(one_line(row.agent)) for row in shown))
    indent = name_width + agent_width + 2 if width >= _ROOMY else 0
    axis = Axis(start, end, max(1, width - indent - _TOTALS_WIDTH if indent else width))

    def drawn(rows: list[Row], most: int) -> list[Block]:
        page: list[Block] = []
        for row in rows[:most]:
            style = "bold" if item.task_id and row.lane.key == item.key else ""
            if indent:
                name = fit(row.lane.name, name_width)
                label = [(f"{name} ", style), (f"{fit(row.agent, agent_width)} ", "muted")]
                lines = [[*label, *_bar(row.lane, axis), *_totals(row.lane)]]
            else:
                label = [(row.lane.name, style), (f"  {row.agent}", "muted")]
                lines = [spread(label, _totals(row.lane), width), _bar(row.lane, axis)]
            page += [Para(line, wraps=False) for line in lines]
        return capped(page + [GAP] * len(rows[most:]), len(page))

    return [
        Para(_summary(spans)),
        GAP,
        Para([(" " * indent, ""), *scale(axis, now)], wraps=False),
        *drawn(own, _MOST_ROWS),
        *section("Meanwhile", drawn(others, _MOST_OTHERS)),
    ]


def _subjects_of(item: Item, board: Board) -> list[Item]:
    snapshot = board.snapshot
    if isinstance(item, AgentItem):
        work = filter(None, map(snapshot.find, (*item.work, item.work_key)))
        return [*{each.file: workflow_of(each) or each for each in work}.values()]
    return snapshot.family_of(workflow_of(item) or item)


def _others_between(
    start: float, end: float, own_files: set[str], board: Board, now: float
) -> list[Row]:
    """Returns the rows of other work between these times.

    It looks only at work in the latest events, so that it costs the same in a project of any size.
    """
    keys = dict.fromkeys(entry.key.whole for entry in reversed(board.entries))
    rows = []
    for item in filter(None, map(board.snapshot.find, keys)):
        if item.file in own_files:
            continue
        for lane, agent in _rows_of(item, board, now, is_own=False):
            spans = [
                each._replace(start=max(start, each.start), end=min(end, each.end))
                for each in lane.spans
                if each.start < end and each.end > start
            ]
            if spans:
                rows.append(Row(lane._replace(spans=spans), agent))
    return sorted(rows, key=lambda row: row.lane.spans[0].start)


def _rows_of(item: Item, board: Board, now: float, *, is_own: bool) -> list[Row]:
    """Returns a row for each agent in each of the item's lanes."""
    rows = []
    for lane in lanes_of(item, board.all_waiting, now):
        if workflow_of(item) and not is_own:
            lane = lane._replace(name=f"{item.name}:{lane.name}")
        holder = next((each.name for each in board.snapshot.holders.get(lane.key, ())), "")
        by_agent: dict[str, list[Span]] = {}
        for span in lane.spans:
            by_agent.setdefault(span.agent or holder, []).append(span)
        rows += [Row(lane._replace(spans=spans), agent) for agent, spans in by_agent.items()]
    return rows


def _bar(lane: Lane, axis: Axis) -> Line:
    cells = [_NOTHING] * axis.width
    for span in sorted(lane.spans, key=lambda each: each.start - each.end):  # the short ones on top
        for cell in axis.cells_of(span):
            cells[cell] = _WAIT if span.is_wait else _WORK
    return cells


def _totals(lane: Lane) -> Line:
    worked = lane.total(is_wait=False)
    waited = lane.total(is_wait=True)
    return [
        (f"{_length(worked) if worked else '':>6}", _WORK[1]),
        (f"{_length(waited) if waited else '':>6}", _WAIT[1]),
    ]


def _summary(spans: list[Span]) -> Line:
    """Returns the total times of work and of waiting, which are also the legend.

    Waits that overlap count once, because they wait for the same person.
    """
    worked = sum(each.end - each.start for each in spans if not each.is_wait)
    waited = 0.0
    reached = 0.0
    for each in sorted(each for each in spans if each.is_wait):
        waited += max(0.0, each.end - max(each.start, reached))
        reached = max(reached, each.end)
    return [
        _WORK,
        (f" worked {_length(worked)}   ", ""),
        _WAIT,
        (f" waited for you {_length(waited)}", ""),
    ]


def _length(seconds: float) -> str:
    """Formats a duration. Below 10,000 days it takes at most five cells."""
    minutes = round(seconds / 60)
    if seconds <= 59:
        return f"{math.ceil(seconds)}s"
    if minutes < 60:
        return f"{minutes}m"
    if minutes < 48 * 60:
        return f"{minutes // 60}h{minutes % 60:02}"
    return f"{round(seconds / 86_400)}d"


def scale(axis: Axis, now: float) -> Line:
    """Returns the axis as a ruler with its times."""
    is_today = time.localtime(axis.start)[:3] == time.localtime(now)[:3]
    clock = "%H:%M:%S" if axis.end - axis.start < 600 else "%H:%M"

    def label(moment: float) -> str:
        return time.strftime(clock if is_today else "%b %d %H:%M", time.localtime(moment))

    first = f"├ {label(axis.start)} "
    last = f" {'now' if axis.end >= now else label(axis.end)} ┤"
    middle = f" {label((axis.start + axis.end) / 2)} "
    inner_width = max(0, axis.width - len(first) - len(last))
    before = axis.width // 2 - len(middle) // 2 - len(first)
    middle_fits = before >= 3 and inner_width - before - len(middle) >= 3
    return [
        (
            first + (("─" * before + middle) if middle_fits else "").ljust(inner_width, "─") + last,
            "muted",
        )
    ]

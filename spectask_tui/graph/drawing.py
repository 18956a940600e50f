"""Drawing any part of a laid-out graph, one row at a time."""

from collections.abc import Mapping
from functools import cached_property
from itertools import groupby

from rich.cells import cell_len

from spectask_core.workflows.graph import Graph
from spectask_tui.graph.layout import Box, Layer, Layout, TooTangled, Wire
from spectask_tui.status_styles import style_of_status
from spectask_tui.text import Line, Span, fit, fit_line, one_line, spread

Shape = tuple[tuple[str, str, tuple[str, ...]], ...]

_PLAIN = "╭─╮│╰╯"
_ON_CHAIN = "┏━┓┃┗┛"
_SELECTED = "╔═╗║╚╝"
# By whether the wire goes up, down, left and right from the cell.
_JOINTS: dict[tuple[int, int, int, int], str] = {
    (1, 1, 0, 0): "│",
    (1, 1, 1, 0): "┤",
    (1, 1, 0, 1): "├",
    (1, 1, 1, 1): "┼",
    (0, 1, 1, 0): "╮",
    (1, 0, 1, 0): "╯",
    (0, 1, 0, 1): "╭",
    (1, 0, 0, 1): "╰",
    (0, 1, 1, 1): "┬",
    (1, 0, 1, 1): "┴",
}
_MAX_CELLS = 5_000_000  # of a drawing that is made whole; its area can grow as the tasks squared
_LONGEST_ID = 24
_LONGEST_NAME = 18
_LONGEST_WORD = len("cancelled")
_PLAIN_STATES = ("done", "running", "waiting", "failed")
_WORDS_UP_TO = 100  # tasks; a larger graph would be laid out anew, slowly, at every change
_NEEDED = "accent bold"
_WAITS = "warn bold"
_UNRELATED = "faint"
_WIRE_STYLES = (_NEEDED, _WAITS, "muted", _UNRELATED)  # highest priority first


def shape_of(graph: Graph, compact: bool) -> Shape:
    """Returns all that the graph's layout depends on, to tell when it must be laid out again."""
    return tuple(
        (task.id, _compact_word(graph, task.id) if compact else task.name, task.depends)
        for task in graph.tasks.values()
    )


def _compact_word(graph: Graph, task_id: str) -> str:
    """Returns a space and the task's status word, or "" if its glyph is clear enough.

    A large graph gets no words at all.
    """
    if len(graph.tasks) > _WORDS_UP_TO or (state := graph.state(task_id)) in _PLAIN_STATES:
        return ""
    return f" {fit(style_of_status(state).word, _LONGEST_WORD).rstrip()}"


def lay_out(graph: Graph, compact: bool) -> Layout:
    widths = {}
    for task in graph.tasks.values():
        label = 2 + min(_LONGEST_ID, cell_len(one_line(task.id)))
        name = min(_LONGEST_NAME, cell_len(one_line(task.name)))
        if compact:
            widths[task.id] = 2 + label + cell_len(_compact_word(graph, task.id)) + 1
        else:
            widths[task.id] = max(label + 1 + _LONGEST_WORD, name) + 2
    return Layout(graph.parents, widths, compact)


class Drawing:
    def __init__(
        self,
        layout: Layout,
        graph: Graph,
        selected: str | None = None,
        holders: Mapping[str, str] = {},
    ) -> None:
        self.holders = holders  # who has each task
        self.layout = layout
        self.graph = graph
        self.selected = selected if selected in graph.tasks else None
        self.needed = graph.needs(self.selected) if self.selected is not None else set()
        self.waiting = graph.leads_to(self.selected) if self.selected is not None else set()
        self.highlighted_up_to: dict[str, int] = {}  # the last layer, by source
        self.highlighted_rows: dict[tuple[str, int], range] = {}  # by source and layer

    @cached_property
    def chain(self) -> set[str]:
        chain = self.graph.longest_unfinished_chain
        return set(chain) if len(chain) > 1 else set()

    def lines(self, most_cells: int = _MAX_CELLS) -> list[Line]:
        if self.layout.width * self.layout.height > most_cells:
            size = f"{self.layout.width:,} by {self.layout.height:,}"
            raise TooTangled(f"at {size} it passes the limit of {most_cells:,} characters")
        return [self.row(y, 0, self.layout.width)[1] for y in range(self.layout.height)]

    def row(self, y: int, left: int, right: int) -> tuple[int, Line]:
        """Draws row `y` of every layer that touches the columns from `left` to `right`.

        Layers are drawn whole, so it returns the column at which the line begins as well.
        """
        first = self.layout.layer_at(left)
        line: Line = []
        for number in range(first, self.layout.layer_at(right) + 1):
            layer = self.layout.layers[number]
            if box := layer.box_at(y):
                line += (
                    self.compact_row(box, y, layer.width)
                    if self.layout.compact
                    else self.box_row(box, y, layer.width)
                )
            elif y in layer.lanes:
                line.append(("─" * layer.width, self.wire_style(layer.lanes[y], None, number)))
            else:
                line.append((" " * layer.width, ""))
            line += self.gap_row(layer, number, y)
        return self.layout.layers[first].left, line

    def box_row(self, box: Box, y: int, width: int) -> Line:
        status = style_of_status(self.graph.state(box.id))
        row = y - box.top
        style = status.style
        if box.id == self.selected:
            frame = _SELECTED
            style += " bold"
        else:
            frame = _ON_CHAIN if box.id in self.chain else _PLAIN
        if row == 0:
            tag, tag_style = self.relation_tag(box)
            return [
                (frame[0], style),
                (tag, tag_style),
                (frame[1] * (width - 2 - len(tag)) + frame[2], style),
            ]
        if row == box.height - 1:
            holder = fit(self.holders.get(box.id, ""), width - 4).rstrip()
            tag = f" {holder} " if holder else ""
            rest = frame[1] * (width - 2 - cell_len(tag)) + frame[5]
            return (
                [(frame[4], style), (tag, "muted"), (rest, style)]
                if tag
                else [(frame[4] + rest, style)]
            )
        if row == 1:
            word = [(" " + fit(status.word, _LONGEST_WORD).rstrip(), status.style)]
            inside = spread([(f"{status.glyph} ", status.style), (box.id, "bold")], word, width - 2)
        else:
            inside = [(fit(self.graph.tasks[box.id].name if row == 2 else "", width - 2), "")]
        return [(frame[3], style), *inside, (frame[3], style)]

    def relation_tag(self, box: Box) -> Span:
        """Returns the tag that says how the box relates to the selected one."""
        if box.id in self.needed:
            return (" needed ", _NEEDED)
        if box.id in self.waiting and self.graph.is_unfinished(box.id):
            return (" waits ", _WAITS)
        return ("", "")

    def compact_row(self, box: Box, y: int, width: int) -> Line:
        """Draws one row of a compact node. Its edges join just before the arrow: see `wire_end`."""
        if y > box.top:
            return [(" " * width, "")]
        status = style_of_status(self.graph.state(box.id))
        related = self.selected is None or box.id in self.needed or box.id in self.waiting
        emphasis = "" if related else "dim"
        if box.id == self.selected:
            emphasis = "reverse bold"
        word = _compact_word(self.graph, box.id)
        label = fit(f"{status.glyph} {box.id}", width - 3 - cell_len(word)).rstrip() + word
        arrow = ("  ", "")
        if box.ports:
            styles = {self.wire_style(each, box.id, box.layer) for each in box.ports.values()}
            arrow = ("▶ ", min(styles, key=_WIRE_STYLES.index))
        line = [arrow, (label, f"{status.style} {emphasis}"), (" ", "")]
        if box.id not in self.layout.reach:
            return fit_line(line, width)
        wire = "─" * (width - 3 - cell_len(label))
        return [*line, (wire, self.wire_style(box.id, None, box.layer))]

    def wire_end(self, end: str | None, y: int) -> str:
        if end is None:
            return "─"
        if not self.layout.compact:
            return "▶"
        box = self.layout.boxes[end]
        if y == box.top:
            return "┬" if box.height > 1 else "─"
        return "╯" if y == box.top + box.height - 1 else "┤"

    def wire_style(self, source: str, end: str | None, layer: int) -> str:
        """Returns the style of the part of a wire that leads to `end`.

        If `end` is None, that is the part that leads to any child beyond this layer.
        """
        if source == self.selected or source in self.waiting:
            return _WAITS
        if source not in self.needed:
            return _UNRELATED if self.selected is not None else "muted"
        if end is not None:
            return _NEEDED if end == self.selected or end in self.needed else _UNRELATED
        if source not in self.highlighted_up_to:
            highlighted = (
                each
                for each in self.graph.children[source]
                if each == self.selected or each in self.needed
            )
            self.highlighted_up_to[source] = max(
                self.layout.boxes[each].layer for each in highlighted
            )
        return _NEEDED if self.highlighted_up_to[source] > layer else _UNRELATED

    def gap_row(self, layer: Layer, number: int, y: int) -> Line:
        cells = [(" ", "")] * layer.gap
        here = layer.wires_at(y)
        for wire in here:
            turn = 1 + wire.track
            if y == wire.start:
                cells[: turn + 1] = [("─", self.wire_style(wire.source, None, number))] * (turn + 1)
            if y in wire.ends:
                style = self.wire_style(wire.source, wire.ends[y], number + 1)
                cells[turn + 1 :] = [("─", style)] * (layer.gap - turn - 1)
                cells[-1] = (self.wire_end(wire.ends[y], y), style)
        for wire in here:  # drawn last, so that a vertical wire stays whole at a crossing
            if wire.low < wire.high:
                arms = (y > wire.low, y < wire.high, y == wire.start, y in wire.ends)
                cells[1 + wire.track] = (_JOINTS[arms], self.vertical_style(wire, number, y))
        return [
            ("".join(text for text, _ in run), style)
            for style, run in groupby(cells, key=lambda cell: cell[1])
        ]

    def vertical_style(self, wire: Wire, number: int, y: int) -> str:
        style = self.wire_style(wire.source, None, number)
        if style != _NEEDED:
            return style
        key = (wire.source, number)
        if key not in self.highlighted_rows:
            rows = [wire.start]
            for row, end in wire.ends.items():
                if self.wire_style(wire.source, end, number + 1) == _NEEDED:
                    rows.append(row)
            self.highlighted_rows[key] = range(min(rows), max(rows) + 1)
        return _NEEDED if y in self.highlighted_rows[key] else _UNRELATED

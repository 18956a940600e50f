"""The pane that draws a graph of work, with a cursor that moves between its boxes."""

from functools import partial

from textual.events import Click
from textual.geometry import Size
from textual.strip import Strip

from spectask_tui.graph.drawing import Drawing, lay_out, shape_of
from spectask_tui.graph.layout import Box, Layout, TooTangled
from spectask_tui.graph.sources import GraphSource
from spectask_tui.widgets.base import Lines
from spectask_tui.widgets.messages import ItemClicked
from spectask_tui.widgets.painter import painter_of

_THREAD_ABOVE_TASKS = 100  # a larger graph is laid out in a thread
_COMPACT_FROM_TASKS = 40
_COMPACT_BELOW_WIDTH = 100
_KEPT_TRAIL = 50


class GraphView(Lines):
    def __init__(self) -> None:
        super().__init__("graph")
        self.source: GraphSource | None = None
        self.selected: str | None = None  # the id of the execute task that is drawn as selected
        self.cursor: str | None = None  # ahead of `selected` between a move and the next `show`
        self.wants_compact: bool | None = None
        self.shape: object = None  # all that the layout depends on
        self.graph_layout: Layout | None = None
        self.drawing: Drawing | None = None
        self.placeholder = ""
        self.trail: list[str] = []  # the tasks walked along, so that going back retraces them

    @property
    def is_compact(self) -> bool:
        if self.wants_compact is not None:
            return self.wants_compact
        is_large = self.source is not None and len(self.source.graph.tasks) >= _COMPACT_FROM_TASKS
        return is_large or self.app.size.width < _COMPACT_BELOW_WIDTH

    @property
    def legend(self) -> str:
        return "" if self.is_compact else "┏━ longest chain"

    @property
    def cursor_key(self) -> str:
        return self.source.keys[self.cursor] if self.source and self.cursor is not None else ""

    @property
    def box(self) -> Box | None:
        if self.graph_layout is None or self.selected is None:
            return None
        return self.graph_layout.boxes.get(self.selected)

    def show(self, source: GraphSource, selected: str | None) -> None:
        before = self.source
        has_moved = selected != self.selected
        if before is None or before.name != source.name:
            self.jump(0, 0)
        self.source = source
        self.selected = self.cursor = selected
        shape = (source.name, self.is_compact, shape_of(source.graph, self.is_compact))
        if shape != self.shape:
            self.start_layout(shape, source)
        elif self.graph_layout and (has_moved or source != before):
            self.drawing = Drawing(self.graph_layout, source.graph, selected, source.holders)
            self.refresh()
        if has_moved:
            self.keep_in_view()

    def start_layout(self, shape: object, source: GraphSource) -> None:
        self.shape = shape
        self.graph_layout = None
        self.drawing = None
        self.placeholder = "Laying the graph out…"
        self.refresh()
        if len(source.graph.tasks) > _THREAD_ABOVE_TASKS:
            work = partial(self.lay_out_in_thread, shape, source, self.is_compact)
            self.run_worker(work, thread=True)
        else:
            self.finish_layout(shape, _try_layout(source, self.is_compact))

    def lay_out_in_thread(self, shape: object, source: GraphSource, compact: bool) -> None:
        self.call_later(self.finish_layout, shape, _try_layout(source, compact))

    def finish_layout(self, shape: object, layout: Layout | None) -> None:
        if shape != self.shape or self.source is None:
            return
        self.graph_layout = layout
        if layout:
            self.drawing = Drawing(layout, self.source.graph, self.selected, self.source.holders)
            self.virtual_size = Size(layout.width, layout.height)
        else:
            self.placeholder = "Too many long edges to draw. The tree lists every task."
            self.virtual_size = Size(0, 1)
        self.call_after_refresh(self.keep_in_view)
        self.refresh()

    def on_resize(self) -> None:
        self.keep_in_view()

    def keep_in_view(self) -> None:
        box = self.box
        width, height = self.visible_size
        if not (self.graph_layout and box and width):
            return
        layer = self.graph_layout.layers[box.layer]
        x, y = self.scroll_offset
        if layer.left < x or layer.left + layer.width > x + width:
            x = layer.left - max(0, width - layer.width) // 2
        self.jump(x, min(box.top, max(y, box.top + box.height - height)))

    def line_at(self, row: int) -> Strip:
        painter = painter_of(self.app)
        if self.drawing is None:
            return painter.strip([(self.placeholder, "muted")] if row == 0 else [])
        left = self.scroll_offset.x
        start, line = self.drawing.row(row, left, left + self.visible_size.width)
        return painter.strip(line).crop(left - start)

    def go_to(self, task_id: str) -> None:
        self.trail = [*self.trail[-_KEPT_TRAIL:], self.selected or "", task_id]
        self.cursor = task_id

    def go_to_first(self) -> None:
        if self.graph_layout and self.source:
            graph = self.source.graph
            self.go_to(next(iter(graph.longest_unfinished_chain or graph.parents)))

    def move(self, rows: int) -> None:
        box = self.box
        if not (self.graph_layout and box):
            self.go_to_first()
            return
        column = self.graph_layout.layers[box.layer].boxes
        self.go_to(column[max(0, min(column.index(box) + rows, len(column) - 1))].id)

    def shift(self, steps: int) -> None:
        """Follows the edge walked last, else the shortest. Without edges, goes to the next box."""
        box = self.box
        if not (self.graph_layout and self.source and box):
            self.go_to_first()
            return
        layout = self.graph_layout
        graph = self.source.graph
        linked = graph.children[box.id] if steps > 0 else graph.parents[box.id]
        walked = [task_id for task_id in self.trail if task_id in linked]
        is_isolated = not graph.children[box.id] and not box.ports
        if walked:
            candidates = [layout.boxes[walked[-1]]]
        elif is_isolated and 0 <= box.layer + steps < len(layout.layers):
            candidates = layout.layers[box.layer + steps].boxes
        else:
            candidates = [layout.boxes[task_id] for task_id in linked]
        if candidates:
            self.go_to(min(candidates, key=partial(_distance, box)).id)

    def on_click(self, event: Click) -> None:
        offset = event.get_content_offset(self)
        if self.graph_layout is None or offset is None:
            return
        x, y = offset + self.scroll_offset
        layer = self.graph_layout.layers[self.graph_layout.layer_at(x)]
        if x < layer.left + layer.width and (box := layer.box_at(y)):
            self.go_to(box.id)
            self.post_message(ItemClicked(self.cursor_key))


def _distance(one: Box, other: Box) -> tuple[int, int]:
    return (abs(one.layer - other.layer), abs(one.top - other.top))


def _try_layout(source: GraphSource, compact: bool) -> Layout | None:
    try:
        return lay_out(source.graph, compact)
    except TooTangled:
        return None

"""The execute graph as a pane to move about in."""

from collections.abc import Callable
from functools import partial

from textual.events import Click
from textual.geometry import Size
from textual.strip import Strip

from spectask_core.workspace.items import WorkflowItem
from spectask_tui.graph.drawing import Drawing, lay_out, shape_of
from spectask_tui.graph.layout import Box, Layout, TooTangled
from spectask_tui.widgets.base import Lines
from spectask_tui.widgets.painter import painter_of

AT_ONCE_UP_TO = 100  # nodes; a larger graph is laid out in a thread
COMPACT_FROM = 40


class GraphView(Lines):
    def __init__(self, chosen: Callable[[str], object]) -> None:
        super().__init__("graph")
        self.chosen = chosen
        self.item: WorkflowItem | None = None
        self.selected: str | None = None
        self.wants_compact: bool | None = None
        self.shape: object = None
        self.plan: Layout | None = None
        self.drawing: Drawing | None = None
        self.message = ""
        self.trail: list[str] = []  # the nodes walked along, so that going back retraces them

    @property
    def is_compact(self) -> bool:
        if self.wants_compact is not None:
            return self.wants_compact
        return self.app.size.width < 100 or (
            self.item is not None and len(self.item.workflow.tasks) >= COMPACT_FROM
        )

    def show(self, item: WorkflowItem, selected: str | None) -> None:
        before, moved = self.item, selected != self.selected
        if before is None or before.key != item.key:
            self.jump(0, 0)
        self.item, self.selected = item, selected
        if (shape := (item.key, self.is_compact, shape_of(item.graph))) != self.shape:
            self.shape, self.plan, self.drawing, self.message = (
                shape,
                None,
                None,
                "Laying the graph out…",
            )
            self.refresh()
            if len(item.workflow.tasks) <= AT_ONCE_UP_TO:
                self.take(shape, planned(item, self.is_compact))
            else:
                self.run_worker(partial(self.plan_aside, shape, item, self.is_compact), thread=True)
        elif self.plan and (
            moved or before is None or before.workflow.tasks != item.workflow.tasks
        ):
            self.drawing = Drawing(self.plan, item.graph, selected)
            self.refresh()
        if moved:
            self.keep_in_view()

    def plan_aside(self, shape: object, item: WorkflowItem, compact: bool) -> None:
        self.call_later(self.take, shape, planned(item, compact))

    def take(self, shape: object, plan: Layout | None) -> None:
        if shape == self.shape and self.item:
            self.plan, self.message = (
                plan,
                "Too many long edges to draw. The tree lists every task.",
            )
            self.drawing = Drawing(plan, self.item.graph, self.selected) if plan else None
            self.virtual_size = Size(plan.width, plan.height) if plan else Size(0, 1)
            self.call_after_refresh(self.keep_in_view)
            self.refresh()

    def on_resize(self) -> None:
        self.keep_in_view()

    @property
    def box(self) -> Box | None:
        return (
            self.plan.boxes.get(self.selected) if self.plan and self.selected is not None else None
        )

    def keep_in_view(self) -> None:
        if self.plan and (box := self.box) and self.room.width:
            layer, (x, y), (width, height) = (
                self.plan.layers[box.layer],
                self.scroll_offset,
                self.room,
            )
            if layer.left < x or layer.left + layer.width > x + width:
                x = layer.left - max(0, width - layer.width) // 2
            self.jump(x, min(box.top, max(y, box.top + box.height - height)))

    def line_at(self, row: int) -> Strip:
        painter, left = painter_of(self.app), self.scroll_offset.x
        if self.drawing is None:
            return painter.strip([(self.message * (row == 0), "muted")])
        start, line = self.drawing.row(row, left, left + self.room.width)
        return painter.strip(line).crop(left - start)

    def choose(self, box: Box | None) -> None:
        if self.item and box:
            self.trail = [*self.trail[-50:], self.selected or "", box.id]
            self.chosen(self.item.task_item(box.id).key)

    def first_box(self) -> Box | None:
        if not (self.plan and self.item):
            return None
        return self.plan.boxes[
            next(iter(self.item.graph.longest_unfinished_chain or self.item.graph.parents))
        ]

    def move(self, rows: int) -> None:
        if not (self.plan and (box := self.box)):
            return self.choose(self.first_box())
        column = self.plan.layers[box.layer].boxes
        return self.choose(column[max(0, min(column.index(box) + rows, len(column) - 1))])

    def shift(self, steps: int) -> None:
        """Along an edge: the one walked last, else the shortest. Where there is none, to the nearest box that way."""
        if not (self.plan and self.item and (box := self.box)):
            return self.choose(self.first_box())
        linked = (self.item.graph.children if steps > 0 else self.item.graph.parents)[box.id]
        boxes = [
            self.plan.boxes[each]
            for each in [each for each in self.trail if each in linked][-1:] or linked
        ]
        if not (self.item.graph.children[box.id] or box.ports) and 0 <= box.layer + steps < len(
            self.plan.layers
        ):
            boxes = self.plan.layers[box.layer + steps].boxes
        return self.choose(
            min(boxes, key=lambda b: (abs(b.layer - box.layer), abs(b.top - box.top)), default=None)
        )

    def on_click(self, event: Click) -> None:
        if self.plan and (offset := event.get_content_offset(self)) is not None:
            x, y = offset + self.scroll_offset
            layer = self.plan.layers[self.plan.layer_at(x)]
            self.choose(layer.box_at(y) if x < layer.left + layer.width else None)


def planned(item: WorkflowItem, compact: bool) -> Layout | None:
    try:
        return lay_out(item.graph, compact)
    except TooTangled:
        return None

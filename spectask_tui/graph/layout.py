"""Where each node and edge goes: layers from left to right, with wires in the gaps between them.

A node's outgoing edges share one wire, and every incoming edge has a row of its own. So a wire
belongs to exactly one source and can never seem to join two unrelated nodes. A wire passes a layer
in a lane between the boxes.
"""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

import msgspec

_MAX_LANES = 400_000
_MAX_WIRES_BY_ROWS = 500_000_000  # giving a wire its track can take a step for every row
_BAND = 16  # rows
_ISOLATED_GRID_ABOVE = 6
_ISOLATED_COLUMNS = 4


class TooTangled(Exception):
    """The graph is too large to draw quickly or to read. The message names the limit."""


@dataclass(slots=True)
class Box:
    id: str
    layer: int
    top: int
    height: int
    ports: dict[int, str]  # row: the parent whose edge arrives there


@dataclass(slots=True)
class Wire:
    source: str
    start: int
    # By row: the child, or None where the wire goes on in a lane.
    ends: dict[int, str | None] = field(default_factory=dict)
    low: int = 0
    high: int = 0
    track: int = 0


@dataclass(slots=True)
class Layer:
    boxes: list[Box] = field(default_factory=list)  # from top to bottom
    lanes: dict[int, str] = field(default_factory=dict)  # row: source
    wires: list[Wire] = field(default_factory=list)  # in the gap after it
    left: int = 0
    width: int = 0
    gap: int = 0
    bands: dict[int, list[Wire]] = field(default_factory=dict)  # filled when it is first drawn

    def wires_at(self, row: int) -> list[Wire]:
        """Returns the wires that touch the row.

        They are indexed by bands of rows, or a tall layer would take quadratic time.
        """
        if not self.bands:
            for wire in self.wires:
                for band in range(wire.low // _BAND, wire.high // _BAND + 1):
                    self.bands.setdefault(band, []).append(wire)
        return [wire for wire in self.bands.get(row // _BAND, ()) if wire.low <= row <= wire.high]

    def box_at(self, row: int) -> Box | None:
        at = bisect_right(self.boxes, row, key=lambda box: box.top) - 1
        return (
            self.boxes[at] if at >= 0 and row < self.boxes[at].top + self.boxes[at].height else None
        )


class Placement(msgspec.Struct):
    """Where a box or a lane would go if nothing were in its way."""

    order: int
    top: int
    node: str | None  # None for a lane
    sources: list[str]


class Layout:
    """The positions of a graph's boxes and wires.

    `parents` must list parents before their children. A compact node has no frame.
    """

    def __init__(
        self, parents: Mapping[str, Sequence[str]], widths: Mapping[str, int], compact: bool
    ) -> None:
        self.parents = parents
        self.compact = compact
        self.frame = 0 if compact else 1
        self.boxes: dict[str, Box] = {}
        depth: dict[str, int] = {}
        self.reach: dict[str, int] = {}  # the layer of a task's furthest child
        for node, its_parents in parents.items():
            depth[node] = 1 + max((depth[each] for each in its_parents), default=-1)
            for parent in its_parents:
                self.reach[parent] = max(self.reach.get(parent, 0), depth[node])
        if sum(last - depth[source] - 1 for source, last in self.reach.items()) > _MAX_LANES:
            raise TooTangled(f"its edges pass more than the limit of {_MAX_LANES:,} layers in all")
        isolated = [
            node
            for node, its_parents in parents.items()
            if not its_parents and node not in self.reach
        ]
        isolated = isolated if len(isolated) > _ISOLATED_GRID_ABOVE else []
        for node in isolated:
            del depth[node]
        layer_count = max(depth.values(), default=0) + 1
        if isolated:
            layer_count = max(layer_count, _ISOLATED_COLUMNS)
        self.layers = [Layer() for _ in range(layer_count)]
        self.place_layers(depth)
        self.place_isolated(isolated)
        self.height = max((box.top + box.height for box in self.boxes.values()), default=0)
        self.height = max(self.height, *(max(layer.lanes, default=0) + 1 for layer in self.layers))
        self.width = 0
        for layer in self.layers:
            layer.left = self.width
            layer.width = max((widths[box.id] for box in layer.boxes), default=0)
            if layer.wires:
                layer.gap = _assign_tracks(layer.wires, self.height) + 3
            elif layer is not self.layers[-1]:
                layer.gap = 1
            self.width += layer.width + layer.gap

    def height_of(self, node: str) -> int:
        return max(len(self.parents[node]), 1 + self.frame) + 2 * self.frame

    def place_layers(self, depth: dict[str, int]) -> None:
        members: list[list[str]] = [[] for _ in self.layers]
        heights = [0] * (len(self.layers) + 1)
        for node, number in depth.items():
            members[number].append(node)
            heights[number] += self.height_of(node)
            for passed in range(number + 1, self.reach.get(node, 0)):
                heights[passed] += 1
        tallest = max(heights)
        wire_count = sum(last - depth[source] for source, last in self.reach.items())
        if wire_count * tallest > _MAX_WIRES_BY_ROWS:
            raise TooTangled(f"its wires times its rows pass the limit of {_MAX_WIRES_BY_ROWS:,}")
        wires: dict[str, Wire] = {}
        for number, layer in enumerate(self.layers):
            self.place_layer(
                number, members[number], wires, slack=tallest - heights[number] if wires else 0
            )
            starts = {box.id: box.top + self.frame for box in layer.boxes if box.id in self.reach}
            starts |= {source: row for row, source in layer.lanes.items()}
            wires = {source: Wire(source, row) for source, row in starts.items()}
            layer.wires = list(wires.values())

    def place_layer(
        self, number: int, nodes: list[str], wires: dict[str, Wire], slack: int
    ) -> None:
        """Puts each box and lane as near to its wires' start as order and spare rows allow."""
        preferred: list[Placement] = []
        for node in nodes:
            sources = sorted(self.parents[node], key=lambda each: wires[each].start)
            middle = (len(sources) - 1) // 2
            row = wires[sources[middle]].start - middle if sources else 0
            preferred.append(Placement(row, row - self.frame, node, sources))
        preferred += [
            Placement(wire.start, wire.start, None, [source])
            for source, wire in wires.items()
            if self.reach[source] > number
        ]
        starting = {wire.start: source for source, wire in wires.items()}
        left_of: dict[str, str] = {}
        free = 0  # the first row that is not taken
        layer = self.layers[number]
        preferred.sort(key=attrgetter("order"))
        for placement in preferred:
            node_or_lane = placement.node
            sources = placement.sources
            top = max(free, min(placement.top, free + slack))
            inset = 0 if node_or_lane is None else self.frame
            while not _claim_rows(top + inset, sources, starting, left_of):
                top += 1
            slack -= top - free
            ports = dict(enumerate(sources, top + inset))
            for row, source in ports.items():
                wires[source].ends[row] = node_or_lane
            if node_or_lane is None:
                layer.lanes[top] = sources[0]
                free = top + 1
            else:
                box = self.boxes[node_or_lane] = Box(
                    node_or_lane, number, top, self.height_of(node_or_lane), ports
                )
                layer.boxes.append(box)
                free = top + box.height

    def place_isolated(self, isolated: list[str]) -> None:
        """Puts tasks without any edge into a grid below the rest, to avoid one long column."""
        rows = [box.top + box.height for box in self.boxes.values()]
        bottom = max(rows + [row + 1 for layer in self.layers for row in layer.lanes], default=0)
        for index, node in enumerate(isolated):
            row, column = divmod(index, _ISOLATED_COLUMNS)
            box = self.boxes[node] = Box(
                node, column, bottom + row * self.height_of(node), self.height_of(node), {}
            )
            self.layers[column].boxes.append(box)

    def layer_at(self, x: int) -> int:
        return max(0, bisect_right(self.layers, x, key=lambda layer: layer.left) - 1)


def _claim_rows(
    first: int, sources: list[str], starting: dict[int, str], left_of: dict[str, str]
) -> bool:
    """Records the order in which the wires that end in these rows must turn, if there is one.

    A wire that starts in the row in which another ends must turn before it. Returns False, and
    records nothing, for rows that would make that order circular.
    """
    added: list[str] = []
    for row, source in enumerate(sources, first):
        other = starting.get(row)
        link = source
        if other is None or other == source:
            continue
        while link != other and link in left_of:
            link = left_of[link]
        if link == other:
            for each in added:
                del left_of[each]
            return False
        left_of[other] = source
        added.append(other)
    return True


def _assign_tracks(wires: list[Wire], height: int) -> int:
    """Gives each wire the column in which it runs up or down. Returns the number of columns."""
    for wire in wires:
        wire.low = min(wire.start, *wire.ends)
        wire.high = max(wire.start, *wire.ends)
    bending = [wire for wire in wires if wire.low < wire.high]
    starting = {wire.start: wire for wire in bending}
    taken = [0] * height
    placed = set()
    # In this order, wires that run side by side do not cross.
    stack = sorted(bending, key=lambda wire: wire.start if wire.low == wire.start else -wire.start)
    while stack:
        wire = stack[-1]
        first = [
            each
            for row in wire.ends
            if (each := starting.get(row, wire)) is not wire and each.source not in placed
        ]
        if first:
            stack += first
        elif stack.pop().source not in placed:
            placed.add(wire.source)
            wire.track = max(taken[wire.low : wire.high + 1])
            taken[wire.low : wire.high + 1] = [wire.track + 1] * (wire.high + 1 - wire.low)
    return max(taken, default=0)

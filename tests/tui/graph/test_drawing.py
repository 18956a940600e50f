"""The drawing is read back from its characters alone, as an eye would follow it."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from spectask_core.workflows.graph import Graph
from spectask_core.workflows.store import read_execute_tasks
from spectask_tui.graph.drawing import Drawing, lay_out
from spectask_tui.graph.mermaid import mermaid

ARMS = {
    "─": "lr",
    "│": "ud",
    "┤": "udl",
    "├": "udr",
    "┼": "udlr",
    "╮": "dl",
    "╯": "ul",
    "╭": "dr",
    "╰": "ur",
    "┬": "dlr",
    "┴": "ulr",
    "▶": "l",
}
STEPS = {"u": (0, -1, "d"), "d": (0, 1, "u"), "l": (-1, 0, "r"), "r": (1, 0, "l")}


def graph_of(edges, **fields):
    return Graph(
        read_execute_tasks(
            {"tasks": {key: {"depends": parents, **fields} for key, parents in edges.items()}}
        )
    )


@st.composite
def graphs(draw):
    names = [f"N{number}" for number in range(draw(st.integers(1, 24)))]
    edges = {
        name: draw(st.lists(st.sampled_from(names[:at]), max_size=4, unique=True)) if at else []
        for at, name in enumerate(names)
    }
    return dict(draw(st.permutations(list(edges.items()))))


def boxes_in(rows, compact):
    """Each task's cells, and the cell at which its wire would leave."""
    for y, row in enumerate(rows):
        for found in re.finditer(r"[◎○] (N\d+)( ready)?", row):
            left = found.start() - 1
            top = bottom = y
            if compact:
                right = found.end()
                if row[left - 1] == "▶":  # its edges join in the column before that
                    left -= 2
                    while rows[bottom][left] in "┬┤":
                        bottom += 1
                    assert rows[bottom][left] == ("─" if bottom == top else "╯")
            else:
                right = row.index(row[left], left + 1)
                top = y - 1
                while rows[bottom][left] not in "╰┗":
                    assert rows[bottom][right] == row[left]
                    bottom += 1
                assert re.fullmatch("[╭┏][─━]+[╮┓]", rows[top][left : right + 1])
                assert re.fullmatch("[╰┗][─━]+[╯┛]", rows[bottom][left : right + 1])
            yield (
                found[1],
                {(x, line) for x in range(left, right + 1) for line in range(top, bottom + 1)},
                (right + 1, y),
            )


def follow(rows, start, joints):
    """The cells of one wire, and where it ends. A vertical wire in its way is a crossing."""
    seen = set()
    heads = []
    todo = [(*start, "l")] if rows[start[1]][start[0]] == "─" else []
    while todo:
        x, y, came_from = todo.pop()
        if rows[y][x] == "│" and came_from == "l":
            todo.append((x + 1, y, "l"))
            continue
        if (x, y) in joints:
            assert came_from == "l" and rows[y][x] in "─┬┤╯"
            heads.append((x, y))
            continue
        assert came_from in ARMS[rows[y][x]], "a loose end"
        assert (x, y) not in seen, "a loop"
        seen.add((x, y))
        if rows[y][x] == "▶":
            heads.append((x + 1, y))
        todo += [
            (x + STEPS[arm][0], y + STEPS[arm][1], STEPS[arm][2])
            for arm in ARMS[rows[y][x]]
            if arm != came_from
        ]
    return seen, heads


@settings(max_examples=200)
@given(graphs(), st.booleans())
def test_every_task_once_and_every_edge_with_no_overlap(edges, compact):
    graph = graph_of(edges)
    rows = [
        "".join(text for text, _ in line) + " "
        for line in Drawing(lay_out(graph, compact), graph).lines()
    ]
    boxes = list(boxes_in(rows, compact))
    assert sorted(name for name, _, _ in boxes) == sorted(edges)
    owner = {cell: name for name, cells, _ in boxes for cell in cells}
    taken = [cell for _, cells, _ in boxes for cell in cells]
    drawn = []
    for name, _, way_out in boxes:
        cells, heads = follow(rows, way_out, owner if compact else {})
        taken += cells
        drawn += [(name, owner[head]) for head in heads]
    assert sorted(drawn) == sorted(
        (parent, name) for name, parents in edges.items() for parent in parents
    )
    assert len(taken) == len(set(taken))
    assert {
        (x, y) for y, row in enumerate(rows) for x, each in enumerate(row) if each != " "
    } <= set(taken)


def test_a_cycle_or_an_unknown_dependency_leaves_the_rest_drawn():
    graph = graph_of({"N1": ["N2"], "N2": ["N1", "gone"], "N3": ["N3", "N1"]})
    drawn = "".join(
        text for line in Drawing(lay_out(graph, False), graph).lines() for text, _ in line
    )
    assert (drawn.count("▶"), len(re.findall(r"N\d", drawn)), len(graph.problems)) == (2, 3, 2)


def test_the_selection_lights_only_its_own_edges():
    graph = graph_of({"N1": [], "N2": ["N1"], "N3": ["N1"], "N4": ["N3"]})
    lines = Drawing(lay_out(graph, True), graph, "N3").lines()
    assert [[style for text, style in line if "▶" in text] for line in lines] == [
        ["faint"],
        ["accent bold", "warn bold"],
    ]


def test_text_stays_text_in_mermaid():
    source = mermaid(graph_of({"end": [], "a-->b": ["end"]}, name='"] <b>`x`</b>\nclick n0 %%'))
    labels = re.findall(r'(?m)^    n\d\["(.*)<br>.*"\]', source)
    assert len(labels) == 2
    assert not re.search(r'["<>`%\]]', "".join(labels))
    assert source.count("-->") == 1

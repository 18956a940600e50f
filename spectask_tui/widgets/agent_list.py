"""The pane "Agents". Without an agent it takes no room."""

from collections.abc import Callable

from spectask_core.items.agent import AgentItem
from spectask_core.sessions.activity import AgentState
from spectask_tui.presenters.agent import place_of, style_of, words_of
from spectask_tui.text import Line, age, fit, spread, width_of
from spectask_tui.views.board import Board
from spectask_tui.views.outline import Filter
from spectask_tui.views.rows import ROOMY
from spectask_tui.widgets.rows import ItemRows

WIDEST_NAME = 18
WIDEST_WORK = 16
WITH_PLACES_FROM = 90  # cells


class AgentList(ItemRows[AgentItem]):
    def __init__(self, clock: Callable[[], float]) -> None:
        super().__init__("agents")
        self.border_title = "Agents"
        self.clock = clock
        self.name_width = 0
        self.work_width = 0

    def item_key(self, row: AgentItem) -> str:
        return row.key

    def show(self, board: Board, wanted: Filter) -> None:
        rows = [each for each in board.snapshot.shown_agents if not wanted or wanted.accepts(each)]
        names = (width_of([(name_of(each), "")]) for each in rows)
        works = (width_of([(work_of(each), "")]) for each in rows)
        self.name_width = min(WIDEST_NAME, max(names, default=0))
        self.work_width = min(WIDEST_WORK, max(works, default=0))
        self.set_rows(rows, [each.key for each in rows])
        self.set_class(not rows, "-empty")
        working = sum(each.state == AgentState.WORKING for each in rows)
        self.set_subtitle(f"{working} of {len(rows)} working" if len(rows) > 1 else "")

    def follow(self, key: str) -> None:
        self.point_at(key if key in self.keys else "")

    def draw(self, row: AgentItem, width: int) -> Line:
        glyph, word, style = style_of(row)
        left = [(f"{glyph} ", style), (fit(name_of(row), self.name_width) + " ", "bold")]
        right = [(f" {age(self.clock() - row.activity.since):>3}", "muted")]
        if width < ROOMY:
            return spread([*left, (word, style)], right, width)
        if self.work_width:
            left.append((fit(work_of(row), self.work_width) + " ", ""))
        if width >= WITH_PLACES_FROM:
            left.append((fit(place_of(row), WIDEST_WORK) + " ", "muted"))
        words = words_of(row)
        if not words or word not in ("working", "waiting"):
            left.append((f"{word} ", style))
        return spread([*left, (words, "muted")], right, width)


def name_of(agent: AgentItem) -> str:
    return f"{'  ' * (agent.depth - 1)}└ {agent.name}" if agent.depth else agent.name


def work_of(agent: AgentItem) -> str:
    return agent.work_target.rpartition("/")[2]

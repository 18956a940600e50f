"""The base of dialogs that have a list, and the simplest one: a menu of status changes."""

from textual.binding import Binding
from textual.widget import Widget

from spectask_core.supervision.actions.base import Move, Request
from spectask_core.wording import plain_names
from spectask_tui.screens.confirm import Confirm, Job
from spectask_tui.status_styles import style_of_status
from spectask_tui.text import Line, spread
from spectask_tui.widgets.page import Build
from spectask_tui.widgets.rows import Rows


class Choices(Rows[tuple[Line, Line]]):
    def fill(self, rows: list[tuple[Line, Line]]) -> None:
        self.set_rows(rows, [str(number) for number in range(len(rows))])
        self.point_at(str(self.place))

    def draw(self, row: tuple[Line, Line], width: int) -> Line:
        return spread(*row, width)


class Choose(Confirm):
    AUTO_FOCUS = "#choices"
    BINDINGS = [
        Binding("tab,shift+tab", "switch", priority=True),
        Binding("down,j", "pick(1)", priority=True),
        Binding("up,k", "pick(-1)", priority=True),
    ]

    def __init__(self, job: Job, build: Build) -> None:
        super().__init__(job, build)
        self.comment.placeholder = "Tab, then a comment for the agent (optional)"
        self.choices = Choices("choices")

    def fields(self) -> list[Widget]:
        return [self.body, self.choices, self.comment]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("pick", "judge", "toggle_verdict", "pass_all"):
            return self.focused is self.choices
        return super().check_action(action, parameters)

    def action_switch(self) -> None:
        self.set_focus(self.comment if self.focused is self.choices else self.choices)

    def action_pick(self, rows: int) -> None:
        self.choices.move(rows)
        self.picked()

    def action_move(self, rows: int) -> None:
        self.action_pick(rows)

    def on_rows_clicked(self) -> None:
        self.picked()

    def picked(self) -> None:
        self.warn("")


class ChooseMove(Choose):
    def __init__(self, job: Job, build: Build) -> None:
        super().__init__(job, build)
        self.moves = job.targets[0].preview.moves

    def on_mount(self) -> None:
        self.choices.fill([(_move_row(move), []) for move in self.moves])

    def keys(self) -> dict[str, str]:
        return {"↑↓": "choose", "Tab": "comment", "Enter": "set it", "Esc": "back"}

    def request(self) -> Request | str:
        move = self.moves[self.choices.place]
        if move.refusal:
            return plain_names(move.refusal.message)
        return Request(self.comment.comment, to=move.to, phase=move.phase)


def _move_row(move: Move) -> Line:
    marker = style_of_status(move.to)
    arrow = (f"{plain_names(move.phase):<13}→ " if move.phase else "→ ", "muted")
    words = f"{marker.glyph} {move.to}"
    if move.refusal:
        return [arrow, (plain_names(f"{words}  {move.refusal.message}"), "faint")]
    return [arrow, (plain_names(words), marker.style)]

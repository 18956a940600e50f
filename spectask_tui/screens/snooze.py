"""The dialog that asks how long to snooze an item."""

from datetime import datetime, timedelta

from textual.binding import Binding
from textual.widget import Widget

from spectask_tui.screens.choose import Choices
from spectask_tui.screens.dialog import Dialog
from spectask_tui.views.blocks import text

_LENGTHS = {"For 15 minutes": 900, "For an hour": 3_600, "For 4 hours": 4 * 3_600}
_MORNING = 9  # o'clock
_WHAT_HAPPENS = "It leaves your inbox until then, or until it changes. The work goes on waiting."


class Snooze(Dialog[float]):
    """Offers lengths of a snooze. Its result is the time at which the item returns."""

    AUTO_FOCUS = "#choices"
    BINDINGS = [
        Binding("down,j", "move(1)", priority=True),
        Binding("up,k", "move(-1)", priority=True),
        Binding("enter", "choose", priority=True),
        *(Binding(str(n + 1), f"choose({n})", priority=True) for n in range(len(_LENGTHS) + 1)),
    ]

    def __init__(self, name: str, now: float) -> None:
        super().__init__(f"Snooze {name}", lambda width: [text(_WHAT_HAPPENS)])
        self.ends = {words: now + seconds for words, seconds in _LENGTHS.items()}
        self.ends["Until the morning"] = _next_morning(now)
        self.choices = Choices("choices")

    def on_mount(self) -> None:
        self.choices.fill(
            [
                (
                    [(f"{number}  ", "accent bold"), (words, "")],
                    [(f"{datetime.fromtimestamp(end):%a %H:%M}", "muted")],
                )
                for number, (words, end) in enumerate(self.ends.items(), 1)
            ]
        )

    def fields(self) -> list[Widget]:
        return [self.body, self.choices]

    def keys(self) -> dict[str, str]:
        return {"↑↓": "choose", "Enter": "snooze", "Esc": "back"}

    def action_move(self, rows: int) -> None:
        self.choices.move(rows)

    def action_choose(self, place: int | None = None) -> None:
        self.close([*self.ends.values()][self.choices.place if place is None else place])

    def on_rows_double_clicked(self) -> None:
        self.action_choose()


def _next_morning(now: float) -> float:
    morning = datetime.fromtimestamp(now).replace(hour=_MORNING, minute=0, second=0, microsecond=0)
    return (morning if morning.timestamp() > now else morning + timedelta(days=1)).timestamp()

"""The last line of the main screen: the keys that work now."""

from textual.events import Click

from spectask_tui.keys import KEYS, Key
from spectask_tui.text import Line, spread, width_of
from spectask_tui.widgets.base import Bar
from spectask_tui.widgets.messages import HintClicked

_ALWAYS_SHOWN = ["?", "q"]
_MOST_KEYS = 7  # more are not taken in at a glance
_WHILE_FILTERING = [
    (" Enter", "accent bold"),
    (" keep  ", ""),
    ("Esc", "accent bold"),
    (" clear", ""),
]


class KeyFooter(Bar):
    """The footer, drawn as one line.

    Textual's `Footer` mounts a widget for each key whenever the keys change. With it, a move to an
    item that has other actions takes 70 ms of CPU in place of 11.
    """

    def __init__(self) -> None:
        super().__init__(self.line, id="footer")
        self.keys: list[Key] = []
        self.going_on: list[str] = []
        self.marked_count = 0
        self.is_filtering = False

    def show(
        self, keys: list[Key], going_on: list[str], marked_count: int, is_filtering: bool
    ) -> None:
        """Shows these keys. If they do not all fit, the last are dropped."""
        self.keys = keys[:_MOST_KEYS]
        self.going_on = going_on
        self.marked_count = marked_count
        self.is_filtering = is_filtering
        self.redraw()

    def line(self, width: int) -> Line:
        if self.is_filtering:
            return _WHILE_FILTERING
        left = [(f" {self.marked_count} marked:", "warn bold")] if self.marked_count else []
        right = [span for key in (*self.going_on, *_ALWAYS_SHOWN) for span in _hint(KEYS[key])]
        free_width = width - width_of(left + right)
        for key in self.keys:
            free_width -= width_of(_hint(key))
            if free_width < 0:
                break
            left += _hint(key)
        return spread(left, right, width)

    def on_click(self, event: Click) -> None:
        clicked = self.text_under(event)
        for key in (*self.keys, *KEYS.values()):
            if clicked and clicked in (key.shown, key.label):
                self.post_message(HintClicked(key.main_action))
                return


def _hint(key: Key) -> Line:
    return [(f" {key.shown}", "accent bold"), (f" {key.label} ", "")]

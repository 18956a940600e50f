"""What widgets tell the main screen.

Only the mouse causes these. A message is delivered after the keys that are already queued, so what
a key does is called directly: `j` and `x` in one burst must cancel the row that `j` moves to.
"""

from textual.message import Message


class ItemClicked(Message):
    def __init__(self, key: str) -> None:
        super().__init__()
        self.key = key


class TabClicked(Message):
    def __init__(self, tab: str) -> None:
        super().__init__()
        self.tab = tab


class HintClicked(Message):
    def __init__(self, action: str) -> None:
        super().__init__()
        self.action = action

"""The field that takes the place of the decision's comment: for a comment on lines, or a search."""

import re

from textual.content import Content

from spectask_core.storage.events import LineComment
from spectask_tui.widgets.comment_editor import CommentEditor


class Prompt(CommentEditor):
    def __init__(self, instead_of: CommentEditor, *, read_only: bool) -> None:
        super().__init__("", "", "prompt")
        self.instead_of = instead_of
        self.is_alone = read_only  # there is no decision to comment on
        self.lines: LineComment | None = None  # those that it comments on; None in a search
        self.close()

    def open(self, text: str, asks: str, lines: LineComment | None = None) -> None:
        self.lines = lines
        self.load_text(text)
        self.move_cursor(self.document.end)
        self.placeholder = Content(asks)
        self.set_class(lines is None, "-search")
        self.display = True
        self.instead_of.display = False
        self.screen.set_focus(self, scroll_visible=False)

    def close(self) -> None:
        self.lines = None
        self.display = False
        self.instead_of.display = not self.is_alone

    @property
    def pattern(self) -> re.Pattern[str] | None:
        """The typed text as a search pattern. It is case-sensitive if it has a capital letter."""
        words = self.comment
        flags = re.IGNORECASE if words == words.lower() else re.NOFLAG
        return re.compile(re.escape(words), flags) if words else None

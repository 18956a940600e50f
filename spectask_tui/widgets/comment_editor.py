"""The editor for comments. It is slow to import, so nothing in the first frame imports it."""

from dataclasses import replace

from textual.binding import Binding
from textual.content import Content
from textual.geometry import Offset
from textual.widgets import TextArea

from spectask_tui.editor import EditorFailed, edit_text
from spectask_tui.keyboard import TakesText
from spectask_tui.keys import NEW_LINE, OWN_EDITOR
from spectask_tui.text import clean, without_controls


class CommentEditor(TextArea, TakesText, inherit_bindings=False):
    """A text area in which Enter runs the screen's `confirm` action."""

    # With priority, a key is done before the next is read, so a burst edits in order.
    BINDINGS = [
        *(replace(each, priority=True) for each in Binding.make_bindings(TextArea.BINDINGS)),
        Binding("enter", "screen.confirm", priority=True),
        *NEW_LINE.bindings(),
        *OWN_EDITOR.bindings(),
    ]

    def __init__(self, draft: str, placeholder: str, id: str) -> None:
        super().__init__(
            draft, placeholder=Content(placeholder), highlight_cursor_line=False, id=id
        )
        self.cursor_blink = False
        self.match_cursor_bracket = False

    @property
    def comment(self) -> str:
        """The text without blank lines around it. The first line keeps its indentation."""
        lines = self.text.rstrip().split("\n")
        first = next((number for number, line in enumerate(lines) if line.strip()), 0)
        return "\n".join(lines[first:])

    def on_mount(self) -> None:
        self.move_cursor(self.document.end)

    def on_focus(self) -> None:
        self.border_title = Content.assemble(
            *(
                part
                for key in (NEW_LINE, OWN_EDITOR)
                for part in ((f" {key.shown}", "bold"), f" {key.label} ")
            )
        )

    def on_blur(self) -> None:
        self.border_title = None

    def on_resize(self) -> None:
        self.call_after_refresh(self.scroll_cursor_visible)

    def scroll_cursor_visible(self, center: bool = False, animate: bool = False) -> Offset:
        """Scrolls to the cursor, unless its line no longer exists.

        When a long paste is undone, TextArea would look for that line and crash the app.
        """
        if self.cursor_location[0] >= self.document.line_count:
            return Offset()
        return super().scroll_cursor_visible(center, animate)

    def take_text(self, text: str) -> None:
        if not self.read_only:
            self.replace(without_controls(text), *self.selection, maintain_selection_offset=False)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Leaves ↑ on the first row and ↓ on the last to the screen, which scrolls."""
        if action == "cursor_up":
            return not self.navigator.is_first_wrapped_line(self.cursor_location)
        if action == "cursor_down":
            return not self.navigator.is_last_wrapped_line(self.cursor_location)
        return True

    def action_new_line(self) -> None:
        self.take_text("\n")

    def action_own_editor(self) -> None:
        if self.read_only:
            return
        try:
            edited = edit_text(self.app, self.text)
        except EditorFailed as failure:
            self.notify(clean(str(failure)), severity="error", markup=False)
        else:
            self.history.checkpoint()  # so that Ctrl+Z brings back what was there
            self.select_all()
            self.take_text(edited.rstrip())

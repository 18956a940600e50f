"""All that depends on Textual's private parts.

Check each piece here before allowing another version of Textual in pyproject.toml.
"""

from collections.abc import Callable, Iterable, Sequence

from rich.text import Text
from textual.app import App
from textual.content import Content
from textual.events import Paste
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Input

original_divide = Strip.divide


class BaseApp(App[None]):
    def write_to_terminal(self, sequence: str) -> None:
        if self._driver and not self.is_headless:
            self._driver.write(sequence)

    def call_from_signal_handler(self, callback: Callable[[], object]) -> None:
        """`call_later` would not wake the loop, and `call_from_thread` refuses its own thread."""
        if self._loop:
            self._loop.call_soon_threadsafe(self.call_later, callback)

    def crash_message(self, error: Exception) -> str | None:
        """What to print in place of the traceback, or None to keep that."""
        return None

    def _handle_exception(self, error: Exception) -> None:
        super()._handle_exception(error)
        if message := self.crash_message(error):
            self._exit_renderables[:] = [Text(message)]


class BaseInput(Input):
    def text_to_paste(self, pasted: str) -> str:
        return pasted

    def _on_paste(self, event: Paste) -> None:
        """Textual calls this first, and then Input's own handler with the same event."""
        event.text = self.text_to_paste(event.text)


def set_border_title(widget: Widget, title: Content) -> None:
    """Repaints only the top border, where setting `border_title` repaints the whole widget."""
    widget._border_title = title
    widget.refresh(Region(-widget.gutter.left, -1, widget.outer_size.width, 1))


def divide_without_cycle(self: Strip, cuts: Iterable[int]) -> Sequence[Strip]:
    length = self.cell_length
    within = [cut for cut in cuts if cut <= length]
    return [self] if within == [length] else original_divide(self, within)


def patch_strip_divide() -> None:
    """A `Strip` that is divided into one part caches a reference to itself.

    That makes every painted line cyclic garbage, and collecting it stalls about one key in seventy
    for 50 ms or more.
    """
    Strip.divide = divide_without_cycle  # type: ignore[method-assign]

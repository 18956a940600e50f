"""All that depends on Textual's private parts.

Check each piece here before allowing another version of Textual in pyproject.toml.
"""

import codecs
import gc
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from rich.text import Text
from textual import constants, screen
from textual._ansi_sequences import ANSI_SEQUENCES_KEYS
from textual._styles_cache import StylesCache
from textual.app import App
from textual.content import Content
from textual.drivers import linux_driver
from textual.events import Blur, DescendantBlur, DescendantFocus, Focus
from textual.geometry import Region, Size
from textual.keys import Keys
from textual.strip import Strip
from textual.widget import Widget

original_divide = Strip.divide
# Alt+Enter, and Shift+Enter from the terminals that distinguish it from Enter by default.
_MODIFIED_ENTER = ("\x1b\r", "\x1b[13;2u", "\x1b[27;2;13~")


class BaseApp(App[None]):
    def write_to_terminal(self, sequence: str) -> None:
        if self._driver and not self.is_headless:
            self._driver.write(sequence)

    def call_from_signal_handler(self, callback: Callable[[], object]) -> None:
        """Schedules the callback on the event loop from a signal handler.

        `call_later` would not wake the loop, and `call_from_thread` refuses the loop's own thread.
        """
        if self._loop:
            self._loop.call_soon_threadsafe(self.call_later, callback)

    def crash_message(self, error: Exception) -> str | None:
        """Returns what to print in place of the traceback, or None to keep the traceback."""
        return None

    def _handle_exception(self, error: Exception) -> None:
        super()._handle_exception(error)
        if message := self.crash_message(error):
            self._exit_renderables[:] = [Text(message)]


class UnchangedByFocus(Widget):
    """A widget that looks the same with and without focus, so it skips restyling and repaint."""

    def watch_has_focus(self, _has_focus: bool) -> None:
        pass

    def _on_focus(self, event: Focus) -> None:
        event.prevent_default()
        self.has_focus = True
        self.screen.post_message(DescendantFocus(self))

    def _on_blur(self, event: Blur) -> None:
        event.prevent_default()
        self.has_focus = False
        self.screen.post_message(DescendantBlur(self))


def patch_keyboard() -> None:
    # Under the Kitty protocol, a phrase from an input method is too long for Textual's parser.
    # This is TEXTUAL_DISABLE_KITTY_KEY, which as a variable would reach the programs that we start.
    constants.DISABLE_KITTY_KEY = True  # type: ignore[misc]
    # Whoever presses these wants a new line. Textual would confirm the dialog, or type the code.
    new_lines = dict.fromkeys(_MODIFIED_ENTER, (Keys.ControlJ,))
    ANSI_SEQUENCES_KEYS.update(new_lines)  # type: ignore[attr-defined]
    # Textual decodes strictly, has no switch for that, and ends on a byte that is not UTF-8.
    lenient = partial(codecs.getincrementaldecoder("utf-8"), errors="replace")
    vars(linux_driver)["getincrementaldecoder"] = lambda encoding: lenient


def set_border_title(widget: Widget, title: Content) -> None:
    """Sets the title and repaints only the top border. `border_title` repaints the whole widget."""
    if widget._border_title is None or not title.is_same(widget._border_title):
        widget._border_title = title
        widget.refresh(Region(-widget.gutter.left, -1, widget.outer_size.width, 1))


def set_row_count(view: Widget, rows: int) -> None:
    """Sets the view's height in rows, and updates only the scrollbar.

    Setting `virtual_size` would lay out and repaint the whole view.
    """
    view.set_reactive(Widget.virtual_size, Size(0, rows))
    view._scroll_update(view.virtual_size)


def patch_frame_rate() -> None:
    """Raises Textual's frame rate to 240 a second. An idle screen still draws no frames.

    After a paint Textual waits one to two frames, and a change of layout takes several paints. At
    its 60 frames a second, opening a comment takes 50 ms.
    """
    screen.UPDATE_PERIOD = 1 / 240  # type: ignore[misc]


def _divide_without_cycle(self: Strip, cuts: Iterable[int]) -> Sequence[Strip]:
    length = self.cell_length
    within = [cut for cut in cuts if cut <= length]
    return [self] if within == [length] else original_divide(self, within)


def patch_strip_divide() -> None:
    """Stops a `Strip` that is divided into one part from caching a reference to itself.

    That reference makes every painted line cyclic garbage, and collecting it stalls about one key
    in seventy for 50 ms or more.
    """
    Strip.divide = _divide_without_cycle  # type: ignore[method-assign]


def free_closed_screens() -> None:
    """Clears a cache of Textual's, and collects garbage.

    The cache is on a method, so it keeps every line that the last 1,024 widgets have drawn.
    """
    StylesCache.get_inner_outer.cache_clear()
    gc.collect()

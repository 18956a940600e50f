"""A scrolling page of text."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from textual.geometry import Size
from textual.strip import Strip

from spectask_core.errors import as_refusal
from spectask_tui.text import Line, width_of
from spectask_tui.views.blocks import GAP, Block, Para, text
from spectask_tui.views.document import opened
from spectask_tui.widgets.base import Lines
from spectask_tui.widgets.painter import Painter, painter_of

Build = Callable[[int], list[Block]]  # from the width


class BuildInputs(NamedTuple):
    subject: object
    version: object
    width: int
    painter: Painter
    shows_source: bool


class Page(Lines):
    def __init__(self, id: str, *, is_height_fixed: bool = False) -> None:
        super().__init__(id)
        self.is_height_fixed = is_height_fixed
        self.lines: list[Line | Strip] = []
        self.subject: object = None
        self.build: Build = lambda width: []
        self.version: object = None
        self.built: BuildInputs | None = None
        self.is_building = False
        self.shows_source = False

    def show(self, subject: object, build: Build, *, version: object = None) -> None:
        """Shows the page that `build` makes, and keeps the scroll position for the same subject.

        A page with a `version` is built in a thread, and only once for that version.
        """
        self.build = build
        self.version = version
        if subject != self.subject:
            self.subject = subject
            self.built = None
            self.lines = [[("Reading…", "muted")]]
            if self.is_mounted:
                self.jump(0, 0)
        if self.is_mounted:
            self.rebuild()

    def toggle_source(self) -> None:
        self.shows_source = not self.shows_source
        self.rebuild()

    def on_resize(self) -> None:
        self.rebuild()

    def rebuild(self) -> None:
        # Room for a scrollbar is always left, so that its coming and going rewraps nothing.
        width = self.size.width - 1
        painter = painter_of(self.app)
        inputs = BuildInputs(self.subject, self.version, width, painter, self.shows_source)
        if inputs.width < 1:
            return
        if self.version is None:
            self.set_lines(*laid_out(self.build, inputs))
        elif not self.is_building and inputs != self.built:
            self.is_building = True
            self.redraw()
            self.run_worker(partial(self.build_in_thread, self.build, inputs), thread=True)

    def build_in_thread(self, build: Build, inputs: BuildInputs) -> None:
        self.call_later(self.finish_build, inputs, *laid_out(build, inputs))

    def finish_build(self, inputs: BuildInputs, lines: list[Line | Strip], widest: int) -> None:
        self.is_building = False
        if inputs.subject == self.subject and self.version is not None:
            self.built = inputs
            self.set_lines(lines, widest)
        self.rebuild()

    def set_lines(self, lines: list[Line | Strip], widest: int) -> None:
        self.lines = lines
        height = len(lines)
        if self.is_height_fixed:
            # A new virtual size lays the whole screen out again, so all pages that fit share one.
            height = max(height, self.visible_size.height)
        self.virtual_size = Size(widest, height)
        self.redraw()

    def line_at(self, row: int) -> Strip:
        line = self.lines[row] if row < len(self.lines) else []
        strip = line if isinstance(line, Strip) else painter_of(self.app).strip(line)
        return strip.crop(self.scroll_offset.x) if self.scroll_x else strip


def laid_out(build: Build, inputs: BuildInputs) -> tuple[list[Line | Strip], int]:
    """Builds a page. Returns its lines, and the width of the widest that does not wrap."""
    width = inputs.width
    painter = inputs.painter
    try:
        blocks = opened(build(width), as_source=inputs.shows_source)
        lines = painter.lines(blocks[1:] if blocks[:1] == [GAP] else blocks, width)
    except Exception as error:  # one page that cannot be built must not end the console
        return painter.lines([text(as_refusal(error).message, "bad")], width), 0
    return lines, max(
        (width_of(each.body) for each in blocks if isinstance(each, Para) and not each.wraps),
        default=0,
    )

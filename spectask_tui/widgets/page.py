"""A scrolling page of text."""

from collections.abc import Callable
from functools import partial

from textual.geometry import Size
from textual.strip import Strip

from spectask_core.errors import as_refusal
from spectask_tui.text import Line, width_of
from spectask_tui.views.blocks import GAP, Block, Para, text
from spectask_tui.widgets.base import Lines
from spectask_tui.widgets.painter import Painter, painter_of

Build = Callable[[int], list[Block]]  # from the width


class Page(Lines):
    def __init__(self, id: str, *, is_height_fixed: bool = False) -> None:
        super().__init__(id)
        self.is_height_fixed = is_height_fixed
        self.lines: list[Line | Strip] = []
        self.subject: object = None
        self.build: Build = lambda width: []
        self.version: object = None
        self.built: object = None
        self.is_slow = False
        self.is_building = False

    def show(self, subject: object, build: Build, *, version: object = None) -> None:
        """The scroll position lasts as long as the subject. With a `version`, it is built in a thread, once."""
        self.build, self.version, self.is_slow = build, version, version is not None
        if subject != self.subject:
            self.subject, self.built = subject, None
            self.lines = [[("Reading…", "muted")]]
            if self.is_mounted:
                self.jump(0, 0)
        if self.is_mounted:
            self.rebuild()

    def on_resize(self) -> None:
        self.rebuild()

    def rebuild(self) -> None:
        # Room for a scrollbar is always left, so that its coming and going rewraps nothing.
        width, painter = self.size.width - 1, painter_of(self.app)
        wanted = (self.subject, self.version, width, painter)
        if width < 1 or (self.is_slow and (self.is_building or wanted == self.built)):
            return
        if self.is_slow:
            self.is_building = True
            self.redraw()
            self.run_worker(
                partial(self.build_aside, wanted, self.build, width, painter), thread=True
            )
        else:
            self.take(*laid_out(self.build, width, painter))

    def build_aside(
        self, wanted: tuple[object, ...], build: Build, width: int, painter: Painter
    ) -> None:
        self.call_later(self.finish, wanted, *laid_out(build, width, painter))

    def finish(self, wanted: tuple[object, ...], lines: list[Line | Strip], widest: int) -> None:
        self.is_building = False
        if wanted[0] == self.subject and self.is_slow:
            self.built = wanted
            self.take(lines, widest)
        self.rebuild()

    def take(self, lines: list[Line | Strip], widest: int) -> None:
        self.lines = lines
        # A new virtual size lays the whole screen out again, so a page that fits in a fixed height keeps its size.
        self.virtual_size = Size(widest, max(len(lines), self.room.height * self.is_height_fixed))
        self.redraw()

    def line_at(self, row: int) -> Strip:
        line = self.lines[row] if row < len(self.lines) else []
        strip = line if isinstance(line, Strip) else painter_of(self.app).strip(line)
        return strip.crop(self.scroll_offset.x) if self.scroll_x else strip


def laid_out(build: Build, width: int, painter: Painter) -> tuple[list[Line | Strip], int]:
    try:
        blocks = build(width)
        lines = painter.lines(blocks[1:] if blocks[:1] == [GAP] else blocks, width)
    except Exception as error:  # one page that cannot be built must not end the console
        return painter.lines([text(as_refusal(error).message, "bad")], width), 0
    return lines, max(
        (width_of(each.body) for each in blocks if isinstance(each, Para) and not each.wraps),
        default=0,
    )

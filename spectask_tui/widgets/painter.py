"""Turning styled lines into what Textual draws, in the colours of the theme."""

import io
from collections.abc import Sequence
from functools import lru_cache

from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from rich.theme import Theme
from textual.app import App
from textual.color import Color
from textual.content import Content
from textual.strip import Strip

from spectask_tui.text import Line, Span, clean, one_line, width_of
from spectask_tui.views.blocks import Para, Prose

_ROLES = {
    "good": "success",
    "bad": "error",
    "warn": "warning",
    "active": "primary",
    "accent": "accent",
}


class Painter:
    def __init__(self, app: App[None]) -> None:
        theme = app.current_theme
        foreground = Color.parse(app.theme_variables["foreground"])
        background = Color.parse(app.theme_variables["background"])
        colours = {
            role: Color.parse(getattr(theme, name) or theme.primary)
            for role, name in _ROLES.items()
        }
        self.styles = {role: Style(color=colour.rich_color) for role, colour in colours.items()}
        if app.no_color or foreground.ansi is not None:  # there is no shade to mix
            self.styles |= dict.fromkeys(("muted", "faint"), Style(dim=True))
            self.styles |= {"cursor": Style(reverse=True), "blurred_cursor": Style(underline=True)}
            self.styles |= dict.fromkeys(("added", "removed", "moved"), Style())
            self.styles |= dict.fromkeys(("added_word", "removed_word"), Style(underline=True))
            self.styles["number"] = Style()
        else:
            self.styles["muted"] = Style(color=background.blend(foreground, 0.66).rich_color)
            self.styles["faint"] = Style(color=background.blend(foreground, 0.36).rich_color)
            self.styles["cursor"] = Style(
                bgcolor=background.blend(colours["active"], 0.26).rich_color
            )
            self.styles["blurred_cursor"] = Style(
                bgcolor=background.blend(foreground, 0.1).rich_color
            )
            self.styles["number"] = Style(color=background.blend(foreground, 0.72).rich_color)
            for name, role in (("added", "good"), ("removed", "bad"), ("moved", "accent")):
                line, word = (background.blend(colours[role], share) for share in (0.14, 0.4))
                self.styles[name] = Style(bgcolor=line.rich_color)
                # In the plain colour, since some of the syntax's are too weak on this one.
                self.styles[f"{name}_word"] = Style(
                    color=foreground.rich_color, bgcolor=word.rich_color, bold=True
                )
        self.styles["match"] = self.styles["warn"] + Style(reverse=True, bold=True)
        self.base = Style(color=foreground.rich_color, bgcolor=background.rich_color)
        self.style = lru_cache(maxsize=None)(self.combine)
        self.paint = lru_cache(maxsize=2_000)(self.build)

    def combine(self, names: str) -> Style:
        return sum(
            (self.styles.get(name) or Style.parse(name) for name in names.split()), self.base
        )

    def build(self, line: tuple[Span, ...], highlight: str) -> Strip:
        return Strip(
            [
                Segment(one_line(text, 100_000), self.style(f"{names} {highlight}"))
                for text, names in line
                if text
            ]
        )

    def strip(self, line: Line, highlight: str = "") -> Strip:
        return self.paint(tuple(line), highlight)

    def lines(self, blocks: Sequence[Para | Prose], width: int) -> list[Line | Strip]:
        """Returns blocks as screen lines. One that needs no wrapping is painted once in view."""
        lines: list[Line | Strip] = []
        for block in blocks:
            if not isinstance(block, Para):
                lines += self.markdown(block.markdown, width)
            elif not block.wraps or _fits(block.lead + block.body, width):
                lines.append(block.lead + block.body)
            else:
                lines += self.wrapped(block, width)
        return lines

    def console(self, width: int) -> Console:
        heading = self.styles["active"] + Style(bold=True)
        code = self.styles["accent"]
        styles = {f"markdown.h{level}": heading for level in range(1, 7)} | {"markdown.code": code}
        styles |= {
            "markdown.block_quote": self.styles["muted"],
            "markdown.hr": self.styles["faint"],
        }
        styles |= dict.fromkeys(
            ("markdown.item.number", "markdown.item.bullet", "markdown.code_info"),
            self.styles["muted"],
        )
        styles |= {
            "markdown.table.border": self.styles["faint"],
            "markdown.table.header": Style(bold=True),
        }
        styles |= {"markdown.code_block": code, "markdown.list": Style()}
        return Console(
            file=io.StringIO(), width=max(width, 10), theme=Theme(styles), markup=False, emoji=False
        )

    def wrapped(self, block: Para, width: int) -> list[Strip]:
        indent = width_of(block.lead)
        console = plain_console()
        body = Text.assemble(*((clean(text), self.style(names)) for text, names in block.body))
        lead = self.strip(block.lead)
        strips = []
        for line in body.wrap(console, max(10, width - indent), overflow="fold"):
            strips.append(Strip.join([lead, Strip(line.render(console)).apply_style(self.base)]))
            lead = self.strip([(" " * indent, "")])
        return strips

    def markdown(self, source: str, width: int) -> list[Line | Strip]:
        from spectask_tui.widgets.markdown import rendered  # slow to import

        lines: list[Line | Strip] = []
        for each in rendered(source, self.console(width)):
            if isinstance(each, Para):
                lines += self.lines([each], width)
            else:
                lines.append(Strip(Segment(part.text, self.base + part.style) for part in each))
        return lines


@lru_cache(maxsize=1)
def plain_console() -> Console:
    return Console(file=io.StringIO())


def title(words: str) -> Content:
    """Returns text for a border's title. A plain `str` would be parsed as markup."""
    return Content(one_line(words, 300))


def _fits(line: Line, width: int) -> bool:
    """Returns whether the line fits the width without wrapping.

    It checks the length first, because `width_of` measures only the start of a very long text.
    """
    is_one_short_line = all("\n" not in text and len(text) <= 2 * width for text, _ in line)
    return is_one_short_line and width_of(line) <= width


def painter_of(app: App[None]) -> Painter:
    return _painter_for(app, app.theme)


@lru_cache(maxsize=4)
def _painter_for(app: App[None], theme: str) -> Painter:
    return Painter(app)

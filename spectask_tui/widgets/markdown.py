"""Renders Markdown for a review. Nothing that the author wrote is hidden or made clickable."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Self

from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, ListItem, Markdown, TableElement
from rich.padding import Padding
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from spectask_tui.views.blocks import GAP, Para, text
from spectask_tui.views.document import numbered
from spectask_tui.widgets.markdown_parser import Part, parts_of

# What rendering may turn into layout.
_SYNTAX = re.compile(r"[\s#*_`~|>+=:.)\\-]+")
# In cells.
_NARROWEST_TEXT = 20
_NARROWEST_COLUMN = 7


class LeftHeading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class PlainCode(CodeBlock):
    @classmethod
    def create(cls, markdown: Markdown, token: Token) -> Self:
        return cls(token.info.strip(), "")

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if self.lexer_name:
            yield Padding(Text(self.lexer_name, "markdown.code_info"), (0, 0, 0, 2))
        yield Padding(Text(str(self.text).rstrip(), "markdown.code_block"), (0, 0, 0, 2))


class FoldingTable(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                table.show_edge = False
                for column in table.columns:
                    column.overflow = "fold"
            yield table


class ItemAsNumbered(ListItem):
    """A list item that keeps the number that its author wrote.

    Rich would renumber it, and "skip step 7" would then name another step.
    """

    number = 0

    @classmethod
    def create(cls, markdown: Markdown, token: Token) -> Self:
        item = cls()
        item.number = int(token.info or 0)
        return item

    def render_number(
        self, console: Console, options: ConsoleOptions, number: int, last_number: int
    ) -> RenderResult:
        return super().render_number(console, options, self.number, max(self.number, last_number))


class Rendering(Markdown):
    elements = Markdown.elements | {
        "heading_open": LeftHeading,
        "fence": PlainCode,
        "code_block": PlainCode,
        "table_open": FoldingTable,
        "list_item_open": ItemAsNumbered,
    }

    def __init__(self) -> None:
        super().__init__("", hyperlinks=False)


def rendered(source: str, console: Console) -> Iterator[list[Segment] | Para]:
    """Yields the rendered lines. A part that would lose text is shown as its source."""
    rendering = Rendering()  # only one, because each makes a parser
    for number, part in enumerate(parts_of(source)):
        if number:
            yield GAP
        rendering.parsed = part.tokens
        fits = _width_needed(part) <= console.width
        lines = console.render_lines(rendering, pad=False) if fits else []
        if fits and _is_whole(part, lines):
            yield from _trimmed(lines)
        else:
            yield text("Shown as written, because it cannot be laid out whole:", "muted")
            written = "\n".join(part.lines).rstrip().split("\n")
            yield from numbered(written, part.first_line)


def _width_needed(part: Part) -> int:
    """Returns roughly how many cells the part needs to be readable."""
    widest = 0
    columns = 0
    for token in part.tokens:
        if token.type == "table_open":
            columns = 0
        elif token.type == "th_open":
            columns += 1
        indent = token.level * (4 if token.type == "blockquote_open" else 3) // 2
        widest = max(widest, indent + _NARROWEST_TEXT, columns * _NARROWEST_COLUMN)
    return widest


def _is_whole(part: Part, lines: list[list[Segment]]) -> bool:
    """Returns whether the rendered lines have all of the part's text.

    It counts characters, because the cells of a table wrap into each other's lines.
    """
    written = _SYNTAX.sub("", "".join(part.lines))
    shown = "".join(segment.text for line in lines for segment in line)
    return Counter(written) <= Counter(shown)


def _trimmed(lines: list[list[Segment]]) -> list[list[Segment]]:
    filled = [at for at, line in enumerate(lines) if any(each.text.strip() for each in line)]
    return lines[filled[0] : filled[-1] + 1] if filled else []

"""Parses Markdown for a review, and keeps as text what a renderer would drop."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block.table import escapedSplit
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

# Each of these hides what the author wrote: a `<T>`, a comment, a link's title, an image's text.
# Strikethrough is not turned on, because not every terminal can show it.
_LEFT_AS_TEXT = ["html_block", "html_inline", "reference", "link", "image", "autolink", "entity"]
_DEEPEST = 100  # the parser drops what is nested deeper
_INSIDE_A_WORD = re.compile(r"[A-Za-z0-9/\\.]\Z")


class Part(NamedTuple):
    """A block at the top level. Every line of a document belongs to one."""

    tokens: list[Token]
    lines: list[str]
    first_line: int  # counted from 1


def parts_of(source: str) -> Iterator[Part]:
    parser = MarkdownIt("commonmark", {"maxNesting": _DEEPEST}).enable("table")
    parser.disable([*_LEFT_AS_TEXT, "text_join"])
    parser.core.ruler.before("inline", "keep_extra_cells", _keep_extra_cells)
    parser.core.ruler.push("keep_marks", _keep_marks)
    tokens = parser.parse(source)
    lines = source.split("\n")
    starts = [(at, each.map[0]) for at, each in enumerate(tokens) if each.level == 0 and each.map]
    bounds = [(0, 0), *starts[1:], (len(tokens), len(lines))]
    for (token, line), (next_token, next_line) in pairwise(bounds):
        yield Part(tokens[token:next_token], lines[line:next_line], line + 1)


def _keep_extra_cells(state: StateCore) -> None:
    """Joins a table row's surplus cells into its last one, so that they are not dropped.

    A pipe in a cell, even in code, makes more cells than the table has.
    """
    lines = state.src.split("\n")
    cells: list[Token] = []
    for token, following in pairwise(state.tokens):
        if token.type == "td_open":
            cells.append(following)
        elif token.type == "tr_close" and cells:
            line = lines[(cells[0].map or [0])[0]]
            row = line.lstrip("> ").rstrip().removeprefix("|")
            written = escapedSplit(row)
            if not written[-1]:
                written.pop()
            if len(written) > len(cells):
                cells[-1].content = "|".join(written[len(cells) - 1 :]).strip()
            cells = []


def _keep_marks(state: StateCore) -> None:
    """Keeps as text backslashes and marks that are not emphasis (`__init__.py`, `2*3*4`)."""
    for token in state.tokens:
        if token.children:
            token.children = list(_with_marks(token.children))


def _with_marks(inline: list[Token]) -> Iterator[Token]:
    kept: list[bool] = []  # for each emphasis that is open
    before = ""
    for token in inline:
        if token.type in ("em_open", "strong_open"):
            kept.append("_" in token.markup or bool(_INSIDE_A_WORD.search(before[-1:])))
            is_text = kept[-1]
        elif token.type in ("em_close", "strong_close"):
            is_text = kept.pop()
        else:
            is_text = token.type == "text_special"
            if token.content or token.type != "text":
                before = token.content
        yield Token("text", "", 0, content=token.markup) if is_text else token

"""Syntax colour, in the roles of the theme. Pygments is loaded only once a file is read."""

import os
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from spectask_tui.review.listing import Listing
from spectask_tui.text import Line

if TYPE_CHECKING:
    from pygments.lexer import Lexer

_LONGEST_FILE = 400_000  # characters; lexing that takes about a second
_LONGEST_LINE = 5_000  # minified code, on which some lexers take minutes
_ROLES = {
    "Token.Comment": "muted italic",
    "Token.Literal.String.Doc": "muted italic",
    "Token.Literal.String": "warn",
    "Token.Literal.Number": "warn",
    "Token.Keyword": "accent",
    "Token.Operator.Word": "accent",
    "Token.Name.Function": "active",
    "Token.Name.Class": "active bold",
    "Token.Name.Decorator": "active",
    "Token.Name.Builtin": "active",
    "Token.Name.Tag": "active",
    "Token.Generic.Heading": "active bold",
    "Token.Generic.Subheading": "active bold",
    "Token.Generic.Strong": "bold",
    "Token.Generic.Emph": "italic",
}


def lexer_of(listing: Listing) -> "Lexer | None":
    """Returns the file's lexer, or None if it has none or is too large.

    It may import modules, so call it in a thread.
    """
    lengths = list(map(len, listing.texts))
    if not lengths or sum(lengths) > _LONGEST_FILE or max(lengths) > _LONGEST_LINE:
        return None
    name, extension = os.path.splitext(os.path.basename(listing.path))
    return _lexer_for(f"a{extension}" if extension not in ("", ".txt") else name + extension)


def coloured_lines(listing: Listing, lexer: "Lexer") -> Iterator[tuple[int, Line]]:
    """Yields the index and the coloured spans of each line.

    Each side is lexed whole, so that a change inside a long string is coloured as a string.
    """
    removed = [index for index in listing.changed if listing.lines[index].old]
    old_side = [index for index in listing.old_side if removed and index <= removed[-1]]
    for side in (old_side, listing.new_side):
        source = "".join(f"{listing.texts[index]}\n" for index in side)
        for index, line in zip(side, _lexed(lexer, source), strict=False):
            is_whole = "".join(text for text, _ in line) == listing.texts[index]
            yield index, line if is_whole else []  # a lexer may drop text


@lru_cache(maxsize=256)
def _lexer_for(name: str) -> "Lexer | None":
    from pygments.lexers import find_lexer_class_for_filename

    found = find_lexer_class_for_filename(name)
    return found(stripnl=False) if found else None


def _lexed(lexer: "Lexer", source: str) -> Iterator[Line]:
    line: Line = []
    for token, text in lexer.get_tokens(source):
        role = _role_of(token)
        *ended, rest = text.split("\n")
        for part in ended:
            yield [*line, (part, role)]
            line = []
        if line and line[-1][1] == role:
            line[-1] = (line[-1][0] + rest, role)
        elif rest:
            line.append((rest, role))


@lru_cache(maxsize=512)
def _role_of(token: tuple[str, ...]) -> str:
    return next((role for kind, role in _ROLES.items() if str(token).startswith(kind)), "")

"""Makes line comments with a quote of their lines, and finds those lines again."""

import os
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.items.base import Author
from spectask_core.storage.documents import read_document
from spectask_core.storage.events import LineComment
from spectask_core.storage.repository import work_tree_of
from spectask_core.wording import counted

_LONGEST_QUOTE = 2_000


class Anchored(Struct, frozen=True):
    comment: LineComment  # at the lines where its quote is now
    is_gone: bool  # its quote is no longer in the file
    reply: str = ""  # the agent's


def split_lines(text: str) -> list[str]:
    """Splits text into lines as git and editors do, so a form feed starts no line."""
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def name_of(item: Author, file: str) -> str:
    """Returns the file's path as comments give it: relative to the work tree that has it."""
    tree = work_tree_of(file)
    own = item.code.home
    if tree and own and tree.common_dir == own.common_dir:
        return tree.relative(file)
    return os.path.relpath(file, item.root)


def find_file(item: Author, path: str, cwd: str = "") -> str:
    """Returns the file that a path means: one of the item's documents, or else one in its tree."""
    code = item.code
    tree = code.work_tree()
    top = tree.top if tree else item.root
    names = [
        os.path.normpath(path),
        name_of(item, os.path.normpath(os.path.join(cwd or top, path))),
    ]
    documents = item.documents()
    places = [
        *(each for each in documents if name_of(item, each) in names),
        *(os.path.join(top, name) for name in names),
        os.path.join(code.folder(), path),
        *(each for each in documents if os.path.basename(each) == path),
    ]
    return os.path.normpath(next(filter(os.path.isfile, places), os.path.join(top, path)))


def comment_on(
    item: Author, path: str, line: int, end_line: int, text: str, cwd: str = ""
) -> LineComment:
    """Returns a comment on these lines, which quotes them as they are now. Raises Refusal."""
    file = find_file(item, path, cwd)
    document = read_document(file)
    lines = split_lines(document.text)
    if document.problem:
        raise Refusal(
            ErrorCode.INVALID_PARAMS, f"{path} {document.problem}, so it has no line {line}."
        )
    if not 1 <= line <= end_line <= len(lines):
        wanted = f"line {line}" if line == end_line else f"lines {line}-{end_line}"
        message = f"{path} has no {wanted}: it has {counted(len(lines), 'line')}."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    if not text.strip():
        raise Refusal(ErrorCode.INVALID_PARAMS, f"The comment on {path}:{line} is empty.")
    return LineComment(
        name_of(item, file), line, end_line, quote_of(lines[line - 1 : end_line]), text
    )


def quote_of(lines: Sequence[str]) -> str:
    return "\n".join(lines)[:_LONGEST_QUOTE]


def anchor(comment: LineComment, lines: Sequence[str]) -> Anchored:
    """Finds the comment's quote in the lines. Of several matches, it takes the nearest."""
    length = comment.end_line - comment.line + 1
    first = comment.quote.partition("\n")[0]
    starts = [
        number
        for number, line in enumerate(lines, 1)
        if line.startswith(first)
        and quote_of(lines[number - 1 : number - 1 + length]) == comment.quote
    ]
    if not starts:
        return Anchored(comment, is_gone=True)
    line = min(starts, key=lambda start: abs(start - comment.line))
    return Anchored(replace(comment, line=line, end_line=line + length - 1), is_gone=False)

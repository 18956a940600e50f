"""Parses a shell line. What the grammar misreads is rewritten equivalently and parsed again."""

import re
import shlex
from collections.abc import Iterator
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_PARSER = Parser(Language(tree_sitter_bash.language()))
_MAX_RESPELLINGS = 200
# Heredocs and here-strings become `<` and a word that starts with this.
INPUT_TEXT = "__input_text__"
_DELIMITER = r"""<<(-?)[ \t]*((?:'[^']*'|"[^"]*"|\\.|[^\s;&|<>()])+)"""
_REST_OF_LINE = r"""(?s)(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[ \t]#[^\n]*|[^\n])*\n"""
_SPECIAL_IN_HEREDOC = (
    r"(?s)\\."
    r"|\$\((?!\()((?:[^()]|\([^()]*\))*)\)|`([^`]*)`"  # a substitution
    r'|["`]'
    r"|\$(?![\w(@]|\{\w+[}:%#/\[-])"  # a dollar that starts no expansion
)
_ON_ONE_LINE = ("command", "file_redirect", "redirected_statement", "declaration_command")


class TooLong(Exception):
    """Raised when a line takes so long to read that it would keep the agent waiting."""


def parse(line: str) -> Node:
    source = f"{line}\n".encode(errors="replace")
    for _ in range(_MAX_RESPELLINGS):
        root = _PARSER.parse(source).root_node
        better = _respelled(root, source)
        if better is None:
            return root
        source = better
    raise TooLong


def _respelled(root: Node, source: bytes) -> bytes | None:
    """Returns the source with one misread construct rewritten, or None if there is none.

    Heredocs come first, because their text may have been taken for commands.
    """
    nodes = list(_nodes_below(root))
    for respell in (_without_heredoc, _with_token_respelled, _with_gap_closed):
        for node in nodes:
            if better := respell(node, source):
                return better
    return None


def _nodes_below(root: Node) -> Iterator[Node]:
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children)


def _without_heredoc(node: Node, source: bytes) -> bytes | None:
    """Rewrites a heredoc or a here-string as `<` and one word.

    The grammar knows few of the things that may follow `<<` on its line.
    """
    if node.type not in ("<<", "<<-", "<<<") or _parent_type(node) == "binary_expression":
        return None
    before = source[: node.start_byte].decode() + f"<{INPUT_TEXT}"
    after = source[node.start_byte :].decode()
    if after.startswith("<<<"):
        return (before + after[3:].lstrip(" \t")).encode()
    start = re.match(_DELIMITER, after)
    rest = re.compile(_REST_OF_LINE).match(after, start.end()) if start else None
    if not (start and rest):
        return None
    delimiter = re.sub(r"""['"\\]""", "", start[2])
    tabs = r"\t*" if start[1] else ""
    body, *later = re.split(
        rf"(?m)^{tabs}{re.escape(delimiter)}\n", after[rest.end() :], maxsplit=1
    )
    body = re.sub(f"(?m)^{tabs}", "", body).removesuffix("\n")
    word = _double_quoted(body) if delimiter == start[2] else shlex.quote(body)
    return "".join([before, word, rest[0], *later]).encode()


def _double_quoted(body: str) -> str:
    """Returns a heredoc's body as a double-quoted word.

    Each substitution goes through `eval`, so that a syntax error in it cannot spoil the whole line.
    """

    def replace(found: re.Match[str]) -> str:
        script = found[1] if found[2] is None else found[2]
        if script is not None:
            return f"$(eval {shlex.quote(script)})"
        return {'"': r"\"", "`": r"\`", "$": r"\$", r"\"": r"\\\""}.get(found[0], found[0])

    return f'"{re.sub(_SPECIAL_IN_HEREDOC, replace, body)}"'


def _with_token_respelled(node: Node, source: bytes) -> bytes | None:
    if node.type not in ("$", "``", "<"):
        return None
    before = source[: node.start_byte]
    after = source[node.start_byte :]
    # The second variable in `$a/$b.py` is taken for plain text.
    is_lone_dollar = node.type == "$" and _parent_type(node) != "simple_expansion"
    if is_lone_dollar and (name := re.match(rb"\$([A-Za-z_]\w*|\d)", after)):
        return before + b"${" + name[1] + b"}" + after[name.end() :]
    # The end of one substitution and the start of the next are taken for an empty one.
    if node.type == "``" and (blanks := re.match(rb"`(\s+)", after)):
        return before + b"`''" + blanks[1] + b"''" + after[blanks.end() :]
    if after.startswith(b"<>"):
        return before + b">>" + after[2:]
    return None


def _with_gap_closed(node: Node, source: bytes) -> bytes | None:
    """Restores what the grammar drops: a `-` before a redirect, or a long pipeline's line break."""
    if node.type not in _ON_ONE_LINE:
        return None
    parts = [each for each in node.children if each.type != "comment"]
    for left, right in pairwise(parts):
        end = left.end_byte
        gap = source[end : right.start_byte].replace(b"\\\n", b"")
        if gap.strip() == b"-":
            return source[:end] + b" '-' " + source[right.start_byte :]
        if b"\n" in gap or source.startswith(b"\n", right.start_byte):
            is_ended = source.startswith(b";", end)
            return None if is_ended else source[:end] + b";" + source[end:]
    return None


def _parent_type(node: Node) -> str:
    return node.parent.type if node.parent else ""


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")

"""The shell's expansions: quotes, variables, braces, `~`, splitting and globs.

A word is first made a *pattern*, in which a backslash marks each special character that was quoted.
"""

import codecs
import glob
import os
import re
from collections.abc import Callable
from itertools import islice

from tree_sitter import Node

from spectask_core.agent.hooks.shell.command import UNKNOWN, is_known
from spectask_core.agent.hooks.shell.scope import Scope
from spectask_core.agent.hooks.shell.syntax import text_of

_MAX_WORDS = 2000
_QUOTE_MARK = "\2"  # keeps `""` a word, although it is empty
SUBSTITUTIONS = ("command_substitution", "process_substitution")
_EXPANSIONS = ("simple_expansion", "expansion", "arithmetic_expansion", *SUBSTITUTIONS)


class Expander:
    def __init__(self, scope: Scope, substitute: Callable[[Node], str]) -> None:
        """Takes `substitute`, which reads a substitution's commands and returns their output."""
        self.scope = scope
        self.substitute = substitute

    def words(self, nodes: list[Node]) -> list[str]:
        words = []
        for pattern in self.patterns(nodes):
            for choice in _with_braces_expanded(pattern):
                for field in re.findall(r"(?s)(?:\\.|[^ \t\n\\])+", choice):
                    words += _matches(self.with_home(field), self.scope.cwd)
        return words

    def patterns(self, nodes: list[Node]) -> list[str]:
        """Returns a pattern for each word. The grammar may give one word as adjacent nodes."""
        patterns: list[str] = []
        end = -1
        for node in nodes:
            if node.start_byte == end:
                patterns[-1] += self.pattern(node)
            else:
                patterns.append(self.pattern(node))
            end = node.end_byte
        return patterns

    def text(self, node: Node) -> str:
        """Expands a word as in an assignment, without splitting or globbing."""
        return _unescaped(self.with_home(self.pattern(node)))

    def with_home(self, pattern: str) -> str:
        if not pattern.startswith("~"):
            return pattern
        first, slash, rest = pattern.partition("/")
        name = {"~": "HOME", "~+": "PWD", "~-": "OLDPWD"}.get(first)
        folder = self.scope.value(name) if name else os.path.expanduser(first)
        return _escaped(folder) + slash + rest

    def pattern(self, node: Node) -> str:
        match node.type:
            case "concatenation" | "command_name" | "translated_string":
                return "".join(map(self.pattern, node.children))
            case "raw_string":
                return _QUOTE_MARK + _escaped(text_of(node)[1:-1])
            case "ansi_c_string":
                return _QUOTE_MARK + _escaped(_with_escapes_decoded(text_of(node)[2:-1]))
            case "string":
                if (items := self.listed(text_of(node)[1:-1])) is not None:
                    return " ".join(_QUOTE_MARK + _escaped(item) for item in items)
                return _QUOTE_MARK + _escaped(self.interpolated(node).strip(" ")[1:-1])
            case kind if kind in _EXPANSIONS:
                return re.sub(r"[\\{},~]", r"\\\g<0>", self.value(node))
        return text_of(node).replace("\\\n", "")

    def listed(self, text: str) -> list[str] | None:
        """Returns the words of `$@` or `${name[@]}`, or None for any other text."""
        found = re.fullmatch(r"\$@|\$\{@\}|\$\{(\w+)\[@\]\}", text)
        return self.scope.items(found[1] or "@") if found else None

    def interpolated(self, node: Node) -> str:
        """Returns the expanded text of a double-quoted string, including the quotes."""
        source = node.text or b""
        pieces = []
        position = 0
        for child in node.children:
            if child.type in _EXPANSIONS:
                literal = source[position : child.start_byte - node.start_byte]
                # The grammar counts the blanks before an expansion as part of it.
                blanks = re.findall(r"^\s*", text_of(child))[0]
                pieces += [_in_double_quotes(literal), blanks, self.value(child)]
                position = child.end_byte - node.start_byte
        return "".join([*pieces, _in_double_quotes(source[position:])])

    def value(self, node: Node) -> str:
        source = text_of(node).strip()
        if node.type == "command_substitution":
            return self.substitute(node)
        if node.type == "process_substitution":
            self.substitute(node)
            return "/dev/fd/63"
        if (items := self.listed(source)) is not None:
            return " ".join(items)
        if found := re.fullmatch(r"\$(\w+)|\$\{(\w+)\}", source):
            return self.scope.value(found[1] or found[2])
        self.read_substitutions(node)
        return UNKNOWN

    def read_substitutions(self, node: Node) -> None:
        for child in node.named_children:
            if child.type in SUBSTITUTIONS:
                self.substitute(child)
            else:
                self.read_substitutions(child)


def _in_double_quotes(source: bytes) -> str:
    return re.sub(r'\\(?:([$`"\\])|\n)', r"\1", source.decode(errors="replace"))


def _escaped(text: str) -> str:
    return re.sub(r"[\\{},~*?\[\] \t\n]", r"\\\g<0>", text)


def _unescaped(pattern: str) -> str:
    return re.sub(r"(?s)\\(.)", r"\1", pattern).replace(_QUOTE_MARK, "")


def _unquoted_part(pattern: str) -> str:
    return re.sub(r"(?s)\\.", "", pattern)


def _with_escapes_decoded(text: str) -> str:
    """Decodes the text of `$'…'`. A NUL must not get through, because it stands for unknown."""

    def decode(found: re.Match[str]) -> str:
        return codecs.decode(found[0], "unicode_escape").replace("\0", "\n")

    return re.sub(r"""\\(?:[abfnrtv\\'"]|[0-3]?[0-7]{1,2}|x[0-9a-fA-F]{2})""", decode, text)


def _with_braces_expanded(pattern: str) -> list[str]:
    if not re.search(r"(?s)\{.*(,|\.\.).*\}", _unquoted_part(pattern)):
        return [pattern]
    import bracex

    try:
        return bracex.expand(pattern, keep_escapes=True, limit=_MAX_WORDS)
    except bracex.ExpansionLimitException:
        return [UNKNOWN]


def _matches(pattern: str, cwd: str) -> list[str]:
    """Returns the paths that a glob matches, or the word itself if there are none."""
    word = _unescaped(pattern)
    if not re.search(r"[*?\[]", _unquoted_part(pattern)) or not is_known(os.path.join(cwd, word)):
        return [word]
    wanted = re.sub(r"(?s)\\(.)", lambda found: glob.escape(found[1]), pattern)
    found = glob.iglob(wanted.replace(_QUOTE_MARK, ""), root_dir=cwd if is_known(cwd) else None)
    return sorted(islice(found, _MAX_WORDS)) or [word]

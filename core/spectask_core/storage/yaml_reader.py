"""YAML 1.2 as the spec-task plugin writes it, built from the events of libyaml's 1.1 parser.

Building from events lets the limits apply before anything is built. On deep nesting, libyaml's own
composer recurses until the process dies.
"""

import copy
import re
from typing import Any, NamedTuple

import yaml

from spectask_core.errors import Damaged
from spectask_core.storage.fields import LiteralNumber, number
from spectask_core.storage.limits import MAX_FILE_BYTES, MAX_NESTING, TOO_DEEP, TOO_LARGE

_WORDS = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
_NUMBER = re.compile(
    r"(?P<int>[-+]?[0-9]{1,300})|(?P<based>0o[0-7]{1,300}|0x[0-9a-fA-F]{1,250})"
    r"|(?P<float>[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?)"
    r"|(?P<special>[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))"
)
# Ordinary text in 1.2, but line breaks or forbidden in 1.1.
_MISREAD_BY_LIBYAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
# What one value costs in memory, roughly, so that aliases of empty lists count too.
_NODE_WEIGHT = 16


def parse_yaml(source: str) -> Any:
    source, restore = _mask_misread_characters(source)
    parser = yaml.CBaseLoader(source)
    try:
        return Builder(parser, restore).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        # libyaml scans ahead, so it may meet its own limit before we meet ours.
        if "nesting depth" in str(error.problem):
            raise Damaged(f"line {line}: {TOO_DEEP}") from None
        raise Damaged(f"line {line}: {_plain_cause(error, source)}") from None
    except yaml.reader.ReaderError as error:
        line = source.encode().count(b"\n", 0, error.position) + 1
        raise Damaged(f"line {line}: {error.reason}") from None
    finally:
        parser.dispose()


def _plain_cause(error: yaml.MarkedYAMLError, source: str) -> str:
    """Returns a readable description of a YAML syntax error.

    libyaml does not name the character at fault, and the usual ones are hard to see.
    """
    if "cannot start any token" in str(error.problem):
        index = error.problem_mark.index if error.problem_mark else 0
        character = source[index : index + 1]
        if character == "\t":
            return "has a tab; indent with spaces"
        return f"a value cannot begin with {character}; quote it"
    cause = str(error.problem)
    if error.context_mark:
        cause += f" ({error.context}, from line {error.context_mark.line + 1})"
    if ":\xa0" in source:
        line = source.count("\n", 0, source.index(":\xa0")) + 1
        cause += f"; line {line} has a no-break space after a colon"
    return cause


def _mask_misread_characters(source: str) -> tuple[str, dict[int, str]]:
    """Replaces the characters that libyaml misreads with unused private-use ones.

    Returns the new source and the table that swaps them back.
    """
    misread = set(_MISREAD_BY_LIBYAML.findall(source))
    if not misread:
        return source, {}
    used = set(source)
    unused_codes = (code for code in range(0x10F000, 0xF0000, -1) if chr(code) not in used)
    restore = dict(zip(unused_codes, misread, strict=False))
    return source.translate({ord(character): code for code, character in restore.items()}), restore


def _resolve(word: str) -> Any:
    """Returns the value of an unquoted scalar under the YAML 1.2 core schema."""
    if word in _WORDS:
        return _WORDS[word]
    match = _NUMBER.fullmatch(word)
    if match is None:
        return word
    if match["special"]:
        return LiteralNumber(word, float(word.replace(".", "")))
    if match["int"]:
        return number(word, int(word))
    if match["based"]:
        return number(word, int(word, 0))
    return number(word, float(word))


class Anchor(NamedTuple):
    value: Any
    weight: int
    height: int  # levels of nesting


class Builder:
    def __init__(self, parser: Any, restore: dict[int, str]) -> None:
        self.next_event = parser.get_event
        self.restore = restore
        self.anchors: dict[str, Anchor] = {}
        self.weight = 0
        self.aliased_weight = 0
        self.deepest = 0

    def document(self) -> Any:
        self.next_event()
        if isinstance(self.next_event(), yaml.StreamEndEvent):
            return None
        value = self.value(self.next_event(), 0)
        self.next_event()
        while not isinstance(event := self.next_event(), yaml.StreamEndEvent):
            if isinstance(event, yaml.NodeEvent) and getattr(event, "value", None) != "":
                raise _fault(event, "a second document begins; keep one")
        return value

    def value(self, event: Any, depth: int) -> Any:
        if type(event) is yaml.AliasEvent:
            return self.alias(event, depth)
        if event.anchor is None:
            return self.node(event, depth)
        weight_before = self.weight
        deepest_before = self.deepest
        self.deepest = depth
        value = self.node(event, depth)
        self.anchors[event.anchor] = Anchor(
            value, weight=self.weight - weight_before, height=self.deepest - depth
        )
        self.deepest = max(deepest_before, self.deepest)
        return value

    def node(self, event: Any, depth: int) -> Any:
        self.weight += _NODE_WEIGHT
        if type(event) is yaml.ScalarEvent:
            word = event.value.translate(self.restore) if self.restore else event.value
            self.weight += len(word)
            return word if event.style or event.tag == "tag:yaml.org,2002:str" else _resolve(word)
        self.descend(event, depth + 1)
        if type(event) is yaml.SequenceStartEvent:
            values = []
            while type(event := self.next_event()) is not yaml.SequenceEndEvent:
                values.append(self.value(event, depth + 1))
            return values
        entries = {}
        while type(event := self.next_event()) is not yaml.MappingEndEvent:
            key = self.value(event, depth + 1)
            if isinstance(key, dict | list):
                raise _fault(event, "a key should be text; put it in quotes")
            if key in entries:
                raise _fault(event, f"the key {key} appears twice; keep one")
            entries[key] = self.value(self.next_event(), depth + 1)
        return entries

    def alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            raise _fault(
                event, f"*{event.anchor} names no earlier anchor; put it in quotes if it is text"
            )
        value, weight, height = self.anchors[event.anchor]
        self.weight += weight
        self.aliased_weight += weight
        if self.aliased_weight > MAX_FILE_BYTES:
            raise _fault(event, f"with its aliases expanded, {TOO_LARGE}")
        self.descend(event, depth + height)
        return copy.deepcopy(value)  # a later change to one place must not reach the other

    def descend(self, event: Any, depth: int) -> None:
        if depth > MAX_NESTING:
            raise _fault(event, TOO_DEEP)
        self.deepest = max(self.deepest, depth)


def _fault(event: Any, cause: str) -> Damaged:
    return Damaged(f"line {event.start_mark.line + 1}: {cause}")

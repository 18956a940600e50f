"""Typed access to a parsed file. A missing or null field is empty; a wrong type raises Damaged."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from typing import Any, TypeVar

from spectask_core.errors import Damaged

Doc = dict[str, Any]
ISSUE = "from_github_issue"  # the key of its number, in either kind of status file
T = TypeVar("T")


class LiteralNumber:
    """A number that Python would write differently, such as `1.10` or `007`. It may be an id."""

    __slots__ = ("text", "value")

    def __init__(self, text: str, value: float) -> None:
        self.text = text
        self.value = value

    def __str__(self) -> str:
        return self.text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LiteralNumber) and other.text == self.text

    def __hash__(self) -> int:
        return hash(self.text)


def number(text: str, value: float) -> float | LiteralNumber:
    """Returns the value, or a `LiteralNumber` if Python would not write it back as `text`."""
    return (
        value if repr(value) == text and text not in ("inf", "nan") else LiteralNumber(text, value)
    )


def plain(value: Any) -> Any:
    """Returns a copy of the value that `json` can write."""
    if isinstance(value, dict):
        return {
            key if isinstance(key, str) else as_text(key, "key"): plain(each)
            for key, each in value.items()
        }
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, LiteralNumber):
        return value.value if abs(value.value) < float("inf") else value.text
    return value


def _wrong_shape(name: str, wanted: str, value: object) -> Damaged:
    found = {dict: "a map", list: "a list", str: "text", bool: "true or false"}.get(
        type(value), "a number"
    )
    return Damaged(f"{name} should be {wanted}, not {found}")


def as_text(value: object, name: str) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, dict | list):
        raise _wrong_shape(name, "text (put it in quotes)", value)
    if value is None:
        return ""
    return str(value).lower() if isinstance(value, bool) else str(value)


def text(doc: Doc, key: str, default: str = "") -> str:
    return as_text(doc.get(key), key) or default


def choice(doc: Doc, key: str, known: tuple[str, ...], default: str = "") -> str:
    """Returns the field in lower case if it is one of the known words, or else unchanged."""
    word = text(doc, key, default)
    folded = word.strip().lower()
    return folded if folded in known else word


def count(doc: Doc, key: str) -> int:
    value = doc.get(key)
    try:
        return int(float(value.value if isinstance(value, LiteralNumber) else value or 0))
    except (TypeError, ValueError, OverflowError):
        raise _wrong_shape(key, "a whole number", value) from None


def sequence(doc: Doc, key: str) -> list[Any]:
    value = doc.get(key)
    if value is not None and not isinstance(value, list):
        raise _wrong_shape(key, "a list", value)
    return [] if value is None else value


def mapping(doc: Doc, key: str) -> Doc:
    value = doc.get(key)
    if value is not None and value != [] and not isinstance(value, dict):
        raise _wrong_shape(key, "a map", value)
    return value if isinstance(value, dict) else {}


def texts(doc: Doc, key: str) -> tuple[str, ...]:
    """Returns the field as a tuple of strings. A single value counts as a list of one."""
    value = doc.get(key)
    if not value:
        return ()
    values = sequence(doc, key) if isinstance(value, dict | list) else [value]
    return tuple(as_text(each, f"{key}[]") for each in values if each is not None)


def records(doc: Doc, key: str, build: Callable[[Doc], T]) -> tuple[T, ...]:
    """Returns the result of `build` for each map in a list field."""
    built = []
    for index, entry in enumerate(sequence(doc, key)):
        if not isinstance(entry, dict):
            raise _wrong_shape(f"{key}[{index}]", "a map", entry)
        try:
            built.append(build(entry))
        except Damaged as error:
            raise Damaged(f"{key}[{index}].{error}") from None
    return tuple(built)


@contextmanager
def inside(name: str) -> Iterator[None]:
    """Prefixes the field name in a Damaged error from the block with its parent's name."""
    try:
        yield
    except Damaged as error:
        raise Damaged(f"{name}.{error}") from None


def list_at(doc: Doc, key: str) -> list[Any]:
    """Returns the list under a key, creating it if absent, to be changed in place."""
    doc[key] = found = sequence(doc, key)
    return found


def map_at(doc: Doc, key: str) -> Doc:
    """Returns the map under a key, creating it if absent, to be changed in place."""
    doc[key] = found = mapping(doc, key)
    return found

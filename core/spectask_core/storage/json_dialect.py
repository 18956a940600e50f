"""JSON whose numbers keep their spelling, and whose repeated keys are reported, not dropped."""

import json
from collections import Counter
from typing import Any

import msgspec

from spectask_core.errors import Damaged
from spectask_core.storage.fields import Doc, LiteralNumber, number
from spectask_core.storage.limits import MAX_NESTING, TOO_DEEP


def parse_json(source: str) -> Any:
    try:
        value = json.loads(
            source,
            object_pairs_hook=_unique_keys,
            parse_float=lambda word: number(word, float(word)),
            parse_constant=_not_a_number,
        )
    except json.JSONDecodeError as error:
        raise Damaged(
            f"line {error.lineno}: is not valid JSON: {error.msg} (column {error.colno})"
        ) from None
    except RecursionError:
        raise Damaged(TOO_DEEP) from None
    except ValueError:
        raise Damaged("holds a number with too many digits") from None
    check_nesting(value)
    return value


def dump_json(doc: Doc) -> str:
    compact = msgspec.json.encode(doc, enc_hook=_spelling)
    return msgspec.json.format(compact, indent=2).decode() + "\n"


def check_nesting(value: object) -> None:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [each for each in level if type(each) is dict or type(each) is list]
        if not containers:
            return
        level = [
            inner
            for each in containers
            for inner in (each.values() if type(each) is dict else each)
        ]
    raise Damaged(TOO_DEEP)


def _unique_keys(pairs: list[tuple[str, Any]]) -> Doc:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        [(repeated, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise Damaged(f"the key {repeated} appears twice in one object; keep one")
    return entries


def _not_a_number(word: str) -> None:
    raise Damaged(f"{word} is not JSON; write null or a number")


def _spelling(value: LiteralNumber) -> msgspec.Raw:
    return msgspec.Raw(value.text.encode())

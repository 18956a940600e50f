"""YAML that versions 1.1 and 1.2 read alike.

libyaml's emitter is not used because it writes every emoji as an escape.
"""

import json
import re
from typing import Any

# Whatever starts with a letter is text in both versions, apart from these words and an exponent
# such as `e3`.
_RETYPED = re.compile(r"(?i:null|true|false|yes|no|on|off|y|n|e[-+]?[0-9]+)")
_PLAIN = re.compile(r"(?:[^\W\d_]|/)(?:[^:#]|:(?=[^ ])|(?<! )#)*+(?<! )")
_INVISIBLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_LONGEST_PLAIN_KEY = 200  # parsers give up on an unmarked key at 1,024 characters


def dump_yaml(doc: dict[Any, Any]) -> str:
    lines: list[str] = []
    _write_block(doc, "", "", lines)
    return "\n".join(lines or ["{}"]) + "\n"


def _write_block(
    block: dict[Any, Any] | list[Any], first: str, indent: str, lines: list[str]
) -> None:
    """Appends a map or a list to `lines`, in block style.

    `first` begins the first line and may hold a list's dash. `indent` begins the others.
    """
    prefix = first
    deeper = indent + "  "
    if isinstance(block, list):
        for value in block:
            if value and isinstance(value, dict | list):
                _write_block(value, prefix + "- ", deeper, lines)
            else:
                lines.append(f"{prefix}- {_scalar(value)}")
            prefix = indent
        return
    for key, value in block.items():
        name = _scalar(key)
        if len(name) <= _LONGEST_PLAIN_KEY:
            head = f"{prefix}{name}:"
        else:
            head = f"{prefix}? {name}\n{indent}:"
        if value and isinstance(value, dict | list):
            lines.append(head)
            _write_block(value, deeper, deeper, lines)
        else:
            lines.append(f"{head} {_scalar(value)}")
        prefix = indent


def _scalar(value: object) -> str:
    if isinstance(value, str):
        if value.isprintable() and _PLAIN.fullmatch(value) and not _RETYPED.fullmatch(value):
            return value
        return _INVISIBLE.sub(
            lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False)
        )
    if value is None or isinstance(value, bool | dict | list):
        return json.dumps(value)
    return str(value)

"""Prints JSON. It is separate from `output.py`, because a tool call must import little."""

import json

# JSON escapes only the C0 control characters, but a terminal obeys DEL and C1 too.
_CONTROL_ESCAPES = {code: f"\\u{code:04x}" for code in range(0x7F, 0xA0)}


def print_json(value: object, indent: int | None = None) -> None:
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    print(text.translate(_CONTROL_ESCAPES), flush=True)

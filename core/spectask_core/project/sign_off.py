"""Turning `completion.requires_human` on in a config, with its comments and layout kept."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from spectask_core.errors import Damaged
from spectask_core.project.config import DEFAULTS, merged, parse_config, typed
from spectask_core.storage.files import decoded, read_bytes, write_durably
from spectask_core.storage.locking import locked

SETTING = b"requires_human: true"
VALUE = re.compile(rb"""\brequires_human['"]?[ \t]*:([ \t]*[^\s,}#]*)""")
SECTION = rb"""\bcompletion['"]?[ \t]*:"""
BLOCK_SECTION = re.compile(SECTION + rb"[ \t]*(?:#[^\n]*)?\r?\n")
FLOW_SECTION = re.compile(SECTION + rb"\s*\{")
INDENT = re.compile(rb"(?m)^( *)[^\s#]")


def require_sign_off(path: str) -> bool:
    """Returns whether the file was changed. Raises Damaged or OSError."""
    with locked(path):
        source = read_bytes(path)
        edited = with_sign_off(source)
        if edited != source:
            write_durably(os.path.realpath(path), edited)
    return edited != source


def with_sign_off(source: bytes) -> bytes:
    """The parser judges each edit: it must change this setting and no other."""
    wanted = merged(DEFAULTS, parse_config(decoded(source)))
    if typed(wanted, decoded(source)).completion.requires_human:
        return source
    wanted["completion"]["requires_human"] = True
    for edited in possible_edits(source):
        with suppress(Damaged):
            if merged(DEFAULTS, parse_config(decoded(edited))) == wanted:
                return edited
    raise Damaged("it has no place that is safe to edit, so set completion.requires_human: true")


def possible_edits(source: bytes) -> Iterator[bytes]:
    newline = b"\r\n" if b"\r\n" in source else b"\n"
    for found in VALUE.finditer(source):
        padded = b" true".ljust(len(found[1])) if source[found.end() :][:1] == b" " else b" true"
        yield source[: found.start(1)] + padded + source[found.end(1) :]
    for found in BLOCK_SECTION.finditer(source):
        next_key = INDENT.search(source, found.end())
        indent = (next_key and next_key[1]) or b"  "
        yield source[: found.end()] + indent + SETTING + newline + source[found.end() :]
    for found in FLOW_SECTION.finditer(source):
        yield source[: found.end()] + SETTING + b", " + source[found.end() :]
    ended = source if source.endswith(b"\n") or not source else source + newline
    yield ended + b"completion:" + newline + b"  " + SETTING + newline

"""Changing settings in a config's text, with its comments kept."""

import io
import json
import os
import re
from typing import Any

import msgspec

from spectask_core.errors import Damaged
from spectask_core.project.config import (
    DEFAULTS,
    NO_COMMANDS,
    Commands,
    commands_in,
    merged,
    parse_config,
    typed,
)
from spectask_core.storage.fields import Doc
from spectask_core.storage.files import decoded, read_bytes, write_durably
from spectask_core.storage.locking import locked

_SIGN_OFF = {"completion": {"requires_human": True}}


def require_sign_off(path: str) -> bool:
    """Turns `completion.requires_human` on. Returns whether that changed the file.

    Raises Damaged or OSError.
    """
    with locked(path):
        source = read_bytes(path)
        edited = with_sign_off(source)
        if edited != source:
            write_durably(os.path.realpath(path), edited)
    return edited != source


def with_sign_off(source: bytes) -> bytes:
    """Returns the config with `completion.requires_human` on. Raises Damaged."""
    text = decoded(source)
    if typed(merged(DEFAULTS, parse_config(text)), text).completion.requires_human:
        return source
    return _with_settings(text, _SIGN_OFF).encode()


def with_commands(source: str, commands: Commands) -> str:
    """Returns the config with these commands. Raises Damaged."""
    old, new = (json.loads(msgspec.json.encode(each)) for each in (commands_in(source), commands))
    changes = {
        section: {key: value for key, value in values.items() if value != old[section][key]}
        for section, values in new.items()
        if values != old[section]
    }
    return _with_settings(source, changes) if changes else source


def _with_settings(source: str, settings: dict[str, Doc]) -> str:
    """Returns the config text with these values set, which are given by section.

    Raises Damaged if the edit would change any other setting.
    """
    from ruamel.yaml import YAML  # slow to import
    from ruamel.yaml.comments import CommentedMap
    from ruamel.yaml.error import YAMLError

    text = source.replace("\r\n", "\n")
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 10_000
    indents = re.findall(r"(?m)^( +)[^\s#]", text)
    indent = len(indents[0]) if indents else 2
    yaml.indent(mapping=indent, sequence=indent + 2, offset=indent)
    try:
        doc: Any = yaml.load(text)
    except YAMLError:
        raise Damaged(_cannot_edit(settings)) from None
    # ruamel drops the comments of a file that has nothing else, so they are copied first.
    output = io.StringIO(f"{text.rstrip()}\n".lstrip() if doc is None else "")
    output.seek(0, io.SEEK_END)
    doc = CommentedMap() if doc is None else doc
    for section, values in settings.items():
        doc[section] = doc.get(section) or CommentedMap()
        for key, value in reversed(values.items()):
            if key in doc[section]:
                doc[section][key] = value
            else:  # at the start, since the comments at a section's end are about the next
                doc[section].insert(0, key, value)
    yaml.dump(doc, output)
    edited = output.getvalue().replace("\n", "\r\n" if "\r\n" in source else "\n")
    wanted = merged(DEFAULTS | NO_COMMANDS, parse_config(source))
    wanted |= {section: wanted[section] | values for section, values in settings.items()}
    if merged(DEFAULTS | NO_COMMANDS, parse_config(edited)) != wanted:
        raise Damaged(_cannot_edit(settings))
    return edited


def _cannot_edit(settings: dict[str, Doc]) -> str:
    keys = ", ".join(f"{section}.{key}" for section, values in settings.items() for key in values)
    return f"it cannot be edited safely, so set {keys} by hand"

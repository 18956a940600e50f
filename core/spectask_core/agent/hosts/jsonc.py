"""Changing a JSON or JSONC text so that all else in it stays: comments, spacing and escapes."""

import json
import re
from collections.abc import Callable
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, NamedTuple

import json5
from json5.dumper import ModelDumper
from json5.loader import ModelLoader
from json5.model import JSONArray, JSONObject, Node
from json5.utils import JSON5DecodeError

from spectask_core.agent.hosts.base import SERVER_NAME
from spectask_core.errors import Damaged
from spectask_core.storage.fields import Doc


class Style(NamedTuple):
    newline: str
    step: str  # one level of indentation


class Member(NamedTuple):
    """A member of an object or an array. A gap is white space and comments."""

    gap_before: str
    text: str
    gap_after: str = ""  # up to its comma


def parse_jsonc(source: str, loads: Callable[[str], object] = json5.loads) -> Doc:
    """Parses a JSON or JSONC object. Raises Damaged.

    For a large file of plain JSON, pass `json.loads`, which is much quicker.
    """
    try:
        doc = loads(source if source.strip() else "{}")
    except (JSON5DecodeError, json.JSONDecodeError) as error:
        raise Damaged(f"is not valid JSON: {str(error).strip().splitlines()[-1].strip()}") from None
    if not isinstance(doc, dict):
        raise Damaged("should hold a map of keys and values")
    return doc


def with_content(source: str, doc: Doc) -> str:
    """Returns the source edited to hold `doc`. It is empty if no value or comment is left."""
    first_indent = re.search(r"\n([ \t]+)\S", source)
    style = Style("\r\n" if "\r\n" in source else "\n", first_indent[1] if first_indent else "  ")
    root = json5.loads(source if source.strip() else "{}\n", loader=ModelLoader())
    before = _gap(root.wsc_before) + _gap(root.value.wsc_before)
    after = _gap(root.value.wsc_after) + _gap(root.wsc_after)
    text = before + _edited(root.value, doc, "", style) + after
    return "" if "".join(text.split()) == "{}" else text


def _gap(parts: list[Any]) -> str:
    return "".join(each if isinstance(each, str) else each.value for each in parts)


def _bare_text(node: Node) -> str:
    dumper = ModelDumper()
    dumper.dump(node)
    dumper.env.outfile.seek(0)
    text: str = dumper.env.outfile.read()
    return text[len(_gap(node.wsc_before)) : len(text) - len(_gap(node.wsc_after))]


def _value_of(node: Node) -> Any:
    return json5.loads(_bare_text(node))


def _new_text(value: object, indent: str, style: Style) -> str:
    return json.dumps(value, indent=style.step, ensure_ascii=False).replace(
        "\n", style.newline + indent
    )


def _edited(node: Node, value: Any, indent: str, style: Style) -> str:
    """Returns the node's text edited to hold `value`. `indent` is that of its first line."""
    if _value_of(node) == value:
        return _bare_text(node)
    inner = indent + style.step
    if isinstance(node, JSONObject) and isinstance(value, dict):
        return f"{{{_joined(node, *_object_members(node, value, inner, style), indent, style)}}}"
    if isinstance(node, JSONArray) and isinstance(value, list):
        return f"[{_joined(node, *_array_members(node, value, inner, style), indent, style)}]"
    return _new_text(value, indent, style)


def _object_members(
    node: JSONObject, doc: Doc, indent: str, style: Style
) -> tuple[list[Member], list[str]]:
    """Returns the existing members, with no text if removed, and the texts of the new ones."""
    present = []
    names = [next(iter(json5.loads(f"{{{_bare_text(key)}: 0}}"))) for key in node.keys]
    for name, key, value in zip(names, node.keys, node.values, strict=True):
        text = ""
        lead = f"{_bare_text(key)}{_gap(key.wsc_after)}:{_gap(value.wsc_before)}"
        if name in doc:
            text = lead + _edited(value, doc[name], indent, style)
        elif name != SERVER_NAME and isinstance(value, JSONObject | JSONArray):
            # A section that has nothing left but the person's comments stays for them.
            emptied = _edited(value, {} if isinstance(value, JSONObject) else [], indent, style)
            text = lead + emptied if emptied[1:-1].strip() else ""
        present.append(Member(_gap(key.wsc_before), text, _gap(value.wsc_after)))
    added = [name for name in doc if name not in names]
    return present, [f"{json.dumps(name)}: {_new_text(doc[name], indent, style)}" for name in added]


def _array_members(
    node: JSONArray, values: list[Any], indent: str, style: Style
) -> tuple[list[Member], list[str]]:
    """Returns the existing members and the texts of the new ones, which always go at the end."""
    old = [json.dumps(_value_of(each)) for each in node.values]
    matcher = SequenceMatcher(None, old, [json.dumps(each) for each in values], autojunk=False)
    present = []
    added = []
    for _, old_start, old_end, start, end in matcher.get_opcodes():
        for each, place in zip_longest(node.values[old_start:old_end], range(start, end)):
            if each is None:
                added.append(_new_text(values[place], indent, style))
            else:
                text = "" if place is None else _edited(each, values[place], indent, style)
                present.append(Member(_gap(each.wsc_before), text, _gap(each.wsc_after)))
    return present, added


def _joined(
    node: JSONObject | JSONArray, present: list[Member], added: list[str], indent: str, style: Style
) -> str:
    """Returns the text between the brackets. The comments around a removed member stay."""
    opening = _gap(node.leading_wsc)
    comma = node.trailing_comma
    if not present:
        closing = opening
    else:
        present[0] = present[0]._replace(gap_before=opening + present[0].gap_before)
        closing = _gap(comma.wsc_after) if comma else present[-1].gap_after
        if not comma:
            present[-1] = present[-1]._replace(gap_after="")
    kept = []
    comments = ""
    for member in present:
        if member.text:
            kept.append(member._replace(gap_before=_apart(comments, member.gap_before, style)))
            comments = ""
        else:
            comments = _apart(comments, member.gap_before + member.gap_after, style).rstrip()
    closing = _apart(comments, closing, style)
    if added:
        is_one_line = bool(kept) and "\n" not in closing + kept[0].gap_before
        lead = " " if is_one_line else style.newline + indent + style.step
        kept.append(Member(closing.rstrip() + lead, added[0]))
        kept += (Member(lead, text) for text in added[1:])
        closing = closing.removeprefix(closing.rstrip()) if is_one_line else style.newline + indent
    if not kept:
        return closing if closing.strip() else ""
    return ",".join("".join(member) for member in kept) + ("," if comma else "") + closing


def _apart(comments: str, following: str, style: Style) -> str:
    """Joins two gaps, with a line break if a `//` comment would swallow what follows it."""
    needs_break = "//" in comments.rpartition("\n")[2] and "\n" not in following
    return comments + (style.newline if needs_break else "") + following

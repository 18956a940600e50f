"""Turning the JSON that a model sends into a tool's typed parameters."""

import json
import re
from contextlib import suppress
from functools import cache
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, inspect

from spectask_core.errors import Damaged, ErrorCode, Refusal
from spectask_core.storage.fields import Doc, plain
from spectask_core.storage.json_dialect import check_nesting, parse_json
from spectask_core.wording import nearest

Text = Annotated[str, Meta(min_length=1)]
Id = Annotated[str, Meta(min_length=1, extra={"takes_integer": True})]
TAG = "action"
SUMMARY = "What you did, with any caveats"
COMMIT_MESSAGE = "For the whole change, in the repository's style"
EMPTY_COUNTS = Meta(extra={"empty_counts": True})  # on a list where [] differs from no value
# These keep the schema small, since hosts put it into every prompt. A call may still give all.
NOT_SPELLED_OUT = Meta(extra={"not_spelled_out": True})  # an object, listed without its fields
UNLISTED = Meta(extra={"unlisted": True})  # a seldom used field of an inner object
_NULL_WORDS = ("null", "None", "undefined")
_SCALARS: dict[type, type] = {
    inspect.IntType: int,
    inspect.FloatType: float,
    inspect.BoolType: bool,
}
_CONTAINERS = (inspect.StructType, inspect.ListType, inspect.DictType)
_TYPE_WORDS = {
    inspect.StrType: "text",
    inspect.IntType: "integer",
    inspect.FloatType: "number",
    inspect.BoolType: "true | false",
    inspect.DictType: "object",
}


def remark(words: str) -> Meta:
    """Returns an annotation for `--help` and the reference only.

    A `description`, by contrast, is in every prompt.
    """
    return Meta(extra={"remark": words})


class Params(Struct, kw_only=True, forbid_unknown_fields=True):
    def given(self, *names: str) -> Doc:
        """Returns the named fields, or all fields, that are not None, as plain values."""
        values = {name: getattr(self, name) for name in names or self.__struct_fields__}
        return {
            name: value.given() if isinstance(value, Params) else value
            for name, value in values.items()
            if value is not None
        }


class ToolParams(Params, kw_only=True):
    """What every tool takes."""

    agent: str | None = None


def parse_params(source: str) -> Any:
    try:
        return plain(parse_json(source))
    except Damaged as error:
        raise Refusal(
            ErrorCode.INVALID_PARAMS, f"The parameters are not one JSON object: {error}."
        ) from None


@cache
def _type_info(kind: Any) -> inspect.Type:
    """Returns msgspec's type information, cached because it takes longer than most calls."""
    return inspect.type_info(kind)


def decode(kind: Any, given: object) -> Any:
    """Converts JSON to typed parameters. Raises Refusal, naming the field and what is accepted."""
    try:
        check_nesting(given)
        json.dumps(given, ensure_ascii=False, allow_nan=False).encode()
    except (Damaged, TypeError, ValueError) as error:
        raise Refusal(
            ErrorCode.INVALID_PARAMS, f"The parameters are not plain JSON: {error}."
        ) from None
    info = _type_info(kind)
    loosened = _loosen(given, info, "")
    try:
        return msgspec.convert(loosened, kind)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).replace("`", "").partition(" - at $")
        raise _invalid(
            place.strip("."), cause.replace(" | null", "") + ".", _type_at(info, loosened, place)
        ) from None


def _invalid(place: str, cause: str, accepted: inspect.Type) -> Refusal:
    return Refusal(
        ErrorCode.INVALID_PARAMS,
        f"{place or 'parameters'}: {cause} Accepted: {signature(accepted)}.",
    )


def options(info: inspect.Type) -> list[inspect.Type]:
    """Returns the types that a value may have, apart from null."""
    if isinstance(info, inspect.Metadata):
        return options(info.type)
    if isinstance(info, inspect.UnionType):
        return [inner for each in info.types for inner in options(each)]
    return [] if isinstance(info, inspect.NoneType) else [info]


def notes(info: inspect.Type) -> Doc:
    """Returns what the `Meta` annotations of a type say, such as its description or remark."""
    if isinstance(info, inspect.Metadata):
        return notes(info.type) | (info.extra or {}) | (info.extra_json_schema or {})
    inner = info.types if isinstance(info, inspect.UnionType) else ()
    return {key: value for each in inner for key, value in notes(each).items()}


def _option_for(info: inspect.Type, value: object) -> inspect.Type | None:
    """Returns the member of a union that a value is meant to be, or None."""
    kinds = options(info)
    if len(kinds) == 1:
        return kinds[0]
    for kind in kinds:
        if isinstance(kind, inspect.ListType) and isinstance(value, list):
            return kind
        if (
            isinstance(kind, inspect.StructType)
            and isinstance(value, dict)
            and kind.tag == value.get(TAG)
        ):
            return kind
    return None


def _loosen(value: Any, info: inspect.Type, place: str) -> Any:
    """Converts a loosely typed value to its declared type, where it can.

    Models send ids as integers, any other value as text, and blanks for what they leave out.
    """
    if type(value) is int and notes(info).get("takes_integer"):
        return str(value)
    is_container = all(isinstance(each, _CONTAINERS) for each in options(info))
    if isinstance(value, str) and is_container and value.lstrip().startswith(("{", "[")):
        try:
            value = plain(parse_json(value))
            json.dumps(value, ensure_ascii=False).encode()
        except (Damaged, ValueError) as error:
            raise _invalid(place, f"holds broken JSON ({error}).", info) from None
    kind = _option_for(info, value)
    if isinstance(value, str) and type(kind) in _SCALARS:
        with suppress(msgspec.ValidationError):  # `decode` then names the field
            return msgspec.convert(value.strip(), _SCALARS[type(kind)], strict=False)
    if isinstance(kind, inspect.ListType) and isinstance(value, list):
        return [
            _loosen(each, kind.item_type, f"{place}[{index}]") for index, each in enumerate(value)
        ]
    if isinstance(kind, inspect.StructType) and isinstance(value, dict):
        return _loosen_fields(value, kind, place)
    return value


def _loosen_fields(value: Doc, kind: inspect.StructType, place: str) -> Doc:
    fields = {field.name: field for field in kind.fields}
    loosened = {TAG: value.get(TAG)} if kind.tag else {}
    for name, each in value.items():
        inner = f"{place}.{name}".lstrip(".")
        if field := fields.get(name):
            given = _loosen(each, field.type, inner)
            if not _is_left_out(given, field):
                loosened[name] = given
        # The schema merges a tool's actions, so a model may fill in another action's blanks.
        elif name not in loosened and not _is_blank(each):
            raise _invalid(inner, f"is unknown.{nearest(str(name), fields)}", kind)
    return loosened


def _is_blank(value: object) -> bool:
    if isinstance(value, dict):
        return all(map(_is_blank, value.values()))
    return value in (None, "", [], *_NULL_WORDS)


def _is_left_out(value: object, field: inspect.Field) -> bool:
    if value is None:
        return True
    if field.required:
        return False
    if value == []:
        return not notes(field.type).get("empty_counts")
    if isinstance(field.type, inspect.StrType) and field.default == "":
        return value == ""  # free text, such as a title, may be the word null
    if isinstance(value, dict) and isinstance(_option_for(field.type, value), inspect.DictType):
        return not value  # its keys count even if their values are blank
    return _is_blank(value)


def _type_at(info: inspect.Type, value: Any, place: str) -> inspect.Type:
    """Returns the type declared at a place such as `.steps[0].id`, as far as the value goes."""
    for name, index in re.findall(r"\.(\w+)|\[(\d+)\]", place):
        kind = _option_for(info, value)
        if isinstance(kind, inspect.StructType) and name in value:
            if kind.tag and name == TAG:  # the tag is not among the fields
                break
            info = next(field.type for field in kind.fields if field.name == name)
            value = value[name]
        elif isinstance(kind, inspect.ListType) and index:
            info = kind.item_type
            value = value[int(index)]
        else:
            break
    return _option_for(info, value) or info


def signature(info: inspect.Type, *, nested: bool = False) -> str:
    """Returns a type in brief. `?` marks an optional field; a nested object gives only names."""
    kinds = options(info)
    if len(kinds) > 1:
        return " | ".join(signature(each, nested=True) for each in kinds)
    match kinds[0]:
        case inspect.StructType(tag=tag, fields=fields):
            members = [f"{TAG}: {tag}"] if tag else []
            for field in fields:
                name = field.name if field.required else f"{field.name}?"
                members.append(name if nested else f"{name}: {signature(field.type, nested=True)}")
            return "{" + ", ".join(members) + "}"
        case inspect.ListType(item_type=item):
            return f"[{signature(item, nested=True)}, …]"
        case inspect.LiteralType(values=values):
            return " | ".join(map(str, values))
    return _TYPE_WORDS.get(type(kinds[0]), "any")


Replies = Annotated[dict[str, str], Meta(description="By path:line, your answers to comments")]

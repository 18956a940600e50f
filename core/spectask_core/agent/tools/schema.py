"""JSON Schema for a tool's parameters. It is inlined and terse, because hosts put all of it into every prompt."""

from typing import Any

from msgspec import NODEFAULT, inspect

from spectask_core.agent.tools.params import TAG, notes, options
from spectask_core.storage.fields import Doc

TYPE_NAMES = {
    inspect.StrType: "string",
    inspect.IntType: "integer",
    inspect.FloatType: "number",
    inspect.BoolType: "boolean",
    inspect.DictType: "object",
}


def input_schema(kind: Any) -> Doc:
    """Hosts want one object at the top, so there the actions of a tool are merged."""
    shapes = [shape(each) for each in options(inspect.type_info(kind))]
    merged = shapes[0]
    for other in shapes[1:]:
        merged["required"] = [name for name in merged["required"] if name in other["required"]]
        for name, field in other["properties"].items():
            known = merged["properties"].setdefault(name, field)
            if "enum" in known:
                known["enum"] = list(dict.fromkeys([*known["enum"], *field["enum"]]))
    return merged


def schema_of(info: inspect.Type) -> Doc:
    shapes, noted = [shape(each) for each in options(info)], notes(info)
    schema: Doc = shapes[0] if len(shapes) == 1 else {"anyOf": shapes}
    if noted.get("takes_null"):
        schema["type"] = [schema["type"], "null"]
    return schema | {key: noted[key] for key in ("description",) if key in noted}


def shape(kind: inspect.Type) -> Doc:
    match kind:
        case inspect.StructType(tag=tag, fields=fields):
            properties = {TAG: {"type": "string", "enum": [tag]}} if tag else {}
            for field in fields:
                default = (
                    {}
                    if field.default in (NODEFAULT, None, "", False)
                    else {"default": field.default}
                )
                properties[field.name] = schema_of(field.type) | default
            required = [TAG] * bool(tag) + [field.name for field in fields if field.required]
            closed = {"type": "object", "properties": properties, "additionalProperties": False}
            return closed | ({"required": required} if required else {})
        case inspect.ListType(item_type=item):
            return {"type": "array", "items": schema_of(item)}
        case inspect.LiteralType(values=values):
            return {"type": "string", "enum": list(values)}
    bounds = {"minimum": getattr(kind, "ge", None), "maximum": getattr(kind, "le", None)}
    return {"type": TYPE_NAMES[type(kind)]} | {
        key: bound for key, bound in bounds.items() if bound is not None
    }

"""JSON Schema for a tool's parameters.

It is inlined and terse, because hosts put all of it into every prompt.
"""

from typing import Any

from msgspec import inspect

from spectask_core.agent.tools.params import TAG, notes, options
from spectask_core.storage.fields import Doc

_TYPE_NAMES = {
    inspect.StrType: "string",
    inspect.IntType: "integer",
    inspect.FloatType: "number",
    inspect.BoolType: "boolean",
    inspect.DictType: "object",
}


def input_schema(kind: Any) -> Doc:
    return _schema_of(inspect.type_info(kind))


def _merged(actions: list[Doc]) -> Doc:
    """Merges all actions into one object schema. Hosts want that at the top, and it is shorter."""
    merged = actions[0]
    for other in actions[1:]:
        merged["required"] = [name for name in merged["required"] if name in other["required"]]
        for name, field in other["properties"].items():
            known = merged["properties"].setdefault(name, field)
            if "enum" in known:
                known["enum"] = list(dict.fromkeys([*known["enum"], *field["enum"]]))
    return merged


def _schema_of(info: inspect.Type) -> Doc:
    shapes = [_shape(each) for each in options(info)]
    if all(TAG in each.get("properties", ()) for each in shapes):
        shapes = [_merged(shapes)]
    noted = notes(info)
    if noted.get("not_spelled_out"):
        shapes = [{"type": each["type"]} for each in shapes]
    if noted.get("takes_null"):  # some providers reject a list as a `type`
        shapes.append({"type": "null"})
    schema: Doc = shapes[0] if len(shapes) == 1 else {"anyOf": shapes}
    if "description" in noted:
        schema["description"] = noted["description"]
    return schema


def _shape(kind: inspect.Type) -> Doc:
    match kind:
        case inspect.StructType():
            return _object_shape(kind)
        case inspect.ListType(item_type=item):
            return {"type": "array", "items": _schema_of(item)}
        case inspect.LiteralType(values=values):
            return {"type": "string", "enum": list(values)}
    return {"type": _TYPE_NAMES[type(kind)]}


def _object_shape(struct: inspect.StructType) -> Doc:
    properties: Doc = {}
    required = []
    if struct.tag:
        properties[TAG] = {"type": "string", "enum": [struct.tag]}
        required.append(TAG)
    for field in struct.fields:
        if not notes(field.type).get("unlisted"):
            properties[field.name] = _schema_of(field.type)
        if field.required:
            required.append(field.name)
    schema: Doc = {"type": "object", "properties": properties}
    if required:
        schema["required"] = required
    return schema

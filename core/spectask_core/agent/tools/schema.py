"""JSON Schema for a tool's parameters.

It is inlined and terse, because hosts put all of it into every prompt.
"""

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
    return merged | {"additionalProperties": False}  # inner objects go without, to save room


def schema_of(info: inspect.Type) -> Doc:
    shapes = [shape(each) for each in options(info)]
    noted = notes(info)
    if noted.get("listed_elsewhere"):  # another tool's schema has its fields
        shapes = [{"type": each["type"]} for each in shapes]
    if noted.get("takes_null"):  # some providers reject a list as a `type`
        shapes.append({"type": "null"})
    schema: Doc = shapes[0] if len(shapes) == 1 else {"anyOf": shapes}
    if "description" in noted:
        schema["description"] = noted["description"]
    return schema


def shape(kind: inspect.Type) -> Doc:
    match kind:
        case inspect.StructType():
            return object_shape(kind)
        case inspect.ListType(item_type=item):
            return {"type": "array", "items": schema_of(item)}
        case inspect.LiteralType(values=values):
            return {"type": "string", "enum": list(values)}
    schema: Doc = {"type": TYPE_NAMES[type(kind)]}
    if isinstance(kind, inspect.IntType | inspect.FloatType):
        if kind.ge is not None:
            schema["minimum"] = kind.ge
        if kind.le is not None:
            schema["maximum"] = kind.le
    return schema


def object_shape(struct: inspect.StructType) -> Doc:
    properties: Doc = {}
    required = []
    if struct.tag:
        properties[TAG] = {"type": "string", "enum": [struct.tag]}
        required.append(TAG)
    for field in struct.fields:
        properties[field.name] = schema_of(field.type)
        if field.default not in (NODEFAULT, None, "", False):
            properties[field.name]["default"] = field.default
        if field.required:
            required.append(field.name)
    schema: Doc = {"type": "object", "properties": properties}
    if required:
        schema["required"] = required
    return schema

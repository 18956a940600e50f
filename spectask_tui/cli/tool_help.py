"""A tool explained from its declaration, for `spectask tool NAME --help` and for the reference page."""

import json
from typing import NamedTuple

from msgspec import NODEFAULT, inspect

from spectask_core.agent.tools.base import Tool
from spectask_core.agent.tools.params import notes, options, signature


class Parameter(NamedTuple):
    name: str
    accepts: str
    remark: str


class Form(NamedTuple):
    action: str  # empty for a tool with one form
    description: str
    parameters: list[Parameter]


def forms_of(tool: Tool) -> list[Form]:
    kinds = [
        each
        for each in options(inspect.type_info(tool.params))
        if isinstance(each, inspect.StructType)
    ]
    return [
        Form(str(kind.tag or ""), kind.cls.__doc__ or "", [*map(parameter, kind.fields)])
        for kind in kinds
    ]


def parameter(field: inspect.Field) -> Parameter:
    default = (
        "" if field.default in (NODEFAULT, None, "") else f"Default: {json.dumps(field.default)}"
    )
    noted = notes(field.type)
    remarks = [
        "Required" * field.required,
        noted.get("description") or noted.get("remark"),
        default,
    ]
    return Parameter(
        field.name, signature(field.type), " ".join(f"{each}." for each in remarks if each)
    )


def summary_of(tool: Tool) -> str:
    return tool.description.partition(" Actions:\n")[0]


def help_lines(tool: Tool) -> list[str]:
    lines = [f"usage: spectask tool {tool.name} [JSON | -]", "", summary_of(tool)]
    for form in forms_of(tool):
        lines += ["", f"action {form.action}: {form.description}"] if form.action else [""]
        lines += [
            f"  {each.name:<23} {each.accepts}  {each.remark}".rstrip() for each in form.parameters
        ]
    return lines

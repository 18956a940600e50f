"""A tool explained from its declaration, for `spectask tool --help` and the reference page."""

import json
from typing import NamedTuple

from msgspec import NODEFAULT, inspect

from spectask_core.agent.tools.base import Tool
from spectask_core.agent.tools.params import notes, options, signature
from spectask_core.agent.tools.registry import all_tools, find_tool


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
        Form(str(kind.tag or ""), kind.cls.__doc__ or "", [*map(_parameter, kind.fields)])
        for kind in kinds
    ]


def _parameter(field: inspect.Field) -> Parameter:
    remarks = []
    if field.required:
        remarks.append("Required.")
    noted = notes(field.type)
    if description := noted.get("description") or noted.get("remark"):
        remarks.append(f"{description}.")
    if field.default not in (NODEFAULT, None, ""):
        remarks.append(f"Default: {json.dumps(field.default)}.")
    return Parameter(field.name, signature(field.type), " ".join(remarks))


def summary_of(tool: Tool) -> str:
    return tool.description.partition(" Actions:\n")[0]


def tool_list() -> str:
    return "\n".join(f"{name:<18} {summary_of(tool)}" for name, tool in all_tools().items())


def tool_help(name: str) -> str:
    tool = find_tool(name)
    lines = [f"usage: spectask tool {tool.name} [JSON | -]", "", summary_of(tool)]
    for form in forms_of(tool):
        lines.append("")
        if form.action:
            lines.append(f"action {form.action}: {form.description}")
        for each in form.parameters:
            lines.append(f"  {each.name:<23} {each.accepts}  {each.remark}".rstrip())
    return "\n".join(lines)

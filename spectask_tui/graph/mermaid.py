"""The graph as a Mermaid flowchart."""

import re

from spectask_core.workflows.graph import Graph
from spectask_tui.status_styles import style_of_status
from spectask_tui.text import one_line

_STROKES = {
    "good": "#2da44e",
    "active": "#0969da",
    "accent": "#8250df",
    "warn": "#bf8700",
    "bad": "#cf222e",
}


def _label(text: str) -> str:
    """Escapes whatever Mermaid, HTML or Markdown could take for syntax, as character codes."""
    return re.sub(r"[!-+/:-@\[-`{-~]", lambda found: f"#{ord(found[0])};", one_line(text))


def mermaid(graph: Graph) -> str:
    names = {task_id: f"n{number}" for number, task_id in enumerate(graph.tasks)}
    lines = ["flowchart LR"]
    for task in graph.tasks.values():
        status = style_of_status(graph.state(task.id))
        text = f"{_label(f'{task.id} {task.name}'.strip())}<br>{status.glyph} {_label(status.word)}"
        css_class = f":::{status.style}" if status.style in _STROKES else ""
        lines.append(f'    {names[task.id]}["{text}"]{css_class}')
    for task in graph.tasks.values():
        lines += [
            f"    {names[parent]} --> {names[task.id]}"
            for parent in task.depends
            if parent in names
        ]
    lines += [
        f"    classDef {style} stroke:{colour},stroke-width:2px"
        for style, colour in _STROKES.items()
    ]
    return "\n".join(lines) + "\n"

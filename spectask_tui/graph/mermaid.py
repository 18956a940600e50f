"""The graph as a Mermaid flowchart."""

import re

from spectask_core.workflows.graph import Graph
from spectask_tui.looks import look_of
from spectask_tui.text import one_line

STROKES = {"good": "#2da44e", "active": "#0969da", "accent": "#8250df", "warn": "#bf8700", "bad": "#cf222e"}


def label(text: str) -> str:
    """Whatever Mermaid, HTML or Markdown could take for syntax becomes a character code."""
    return re.sub(r"[!-+/:-@\[-`{-~]", lambda found: f"#{ord(found[0])};", one_line(text))


def mermaid(graph: Graph) -> str:
    names = {task_id: f"n{number}" for number, task_id in enumerate(graph.nodes)}
    lines = ["flowchart LR"]
    for node in graph.nodes.values():
        look = look_of(graph.state(node.id))
        text = f"{label(f'{node.id} {node.name}'.strip())}<br>{look.glyph} {label(look.word)}"
        lines.append(f'    {names[node.id]}["{text}"]' + f":::{look.style}" * (look.style in STROKES))
    for node in graph.nodes.values():
        lines += [f"    {names[need]} --> {names[node.id]}" for need in node.depends if need in names]
    lines += [f"    classDef {style} stroke:{colour},stroke-width:2px" for style, colour in STROKES.items()]
    return "\n".join(lines) + "\n"

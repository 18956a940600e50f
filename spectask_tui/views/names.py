"""How an item is named among several workspaces."""

import os
import re
from functools import lru_cache

from spectask_core.project.known_projects import known_projects
from spectask_core.project.roots import workspace_name
from spectask_tui.text import Line


@lru_cache(maxsize=256)
def shown_workspace(root: str) -> str:
    """Returns its name, after as many of the folders above it as tell it from other projects."""
    name = workspace_name(root)
    others = [each for each in known_projects() if each != root and workspace_name(each) == name]
    above = os.path.dirname(root)
    while name == root[-len(name) :] and any(each.endswith(f"/{name}") for each in others):
        above, folder = os.path.split(above)
        name = f"{folder}/{name}"
    return name


def qualified(target: str, root: str, among_many: bool) -> Line:
    if not among_many:
        return [(target, "bold")]
    workspace = workspace_name(root)
    if shown_workspace(root) != workspace:  # then its target has a number, which tells nothing
        target = re.sub(rf"^{re.escape(workspace)}(-\d+)?:", "", target)
    elif target.startswith(f"{workspace}:"):  # it names its workspace already
        return [(f"{workspace}:", "muted"), (target.removeprefix(f"{workspace}:"), "bold")]
    return [(f"{shown_workspace(root)} › ", "muted"), (target, "bold")]

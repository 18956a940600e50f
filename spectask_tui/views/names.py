"""How an item is named among several workspaces."""

from spectask_core.project.roots import workspace_name
from spectask_tui.text import Line


def qualified(target: str, root: str, among_many: bool) -> Line:
    if not among_many:
        return [(target, "bold")]
    workspace = workspace_name(root)
    if target.startswith(f"{workspace}:"):  # it names its workspace already
        return [(f"{workspace}:", "muted"), (target.removeprefix(f"{workspace}:"), "bold")]
    return [(f"{workspace} › ", "muted"), (target, "bold")]

"""The names of items on the screen, kept as short as still tells them apart."""

import os
import re
from bisect import bisect_left
from collections import Counter
from functools import cached_property, lru_cache
from itertools import takewhile

from rich.cells import cell_len

from spectask_core.items.snapshot import Snapshot
from spectask_core.project.config import root_in_main_checkout
from spectask_core.project.known_projects import known_projects
from spectask_core.project.roots import workspace_name
from spectask_tui.text import Line, fit

_LEAST_START = 5  # characters that stay before an ellipsis


@lru_cache(maxsize=256)
def shown_workspace(root: str) -> str:
    """Returns a workspace's name, with enough parent folders to tell it from other projects."""
    name = workspace_name(root)
    others = [each for each in known_projects() if each != root and workspace_name(each) == name]
    above = os.path.dirname(root)
    while name == root[-len(name) :] and any(each.endswith(f"/{name}") for each in others):
        above, folder = os.path.split(above)
        name = f"{folder}/{name}"
    return name


@lru_cache(maxsize=256)
def _project_of(root: str) -> str:
    return root_in_main_checkout(root)


@lru_cache(maxsize=256)
def _target_prefix(root: str) -> re.Pattern[str]:
    return re.compile(rf"^{re.escape(workspace_name(root))}(-\d+)?:")


def _shared_length(one: str, other: str) -> int:
    pairs = zip(one, other, strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


class Names:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot

    def bare(self, target: str, root: str) -> str:
        """Returns the target without the workspace prefix that makes it globally unique."""
        workflows = self._workflow_targets.get(root, ())
        owner = target.partition(":")[0]  # `shop:T1` may be a task of the workflow `shop`
        return target if owner in workflows else _target_prefix(root).sub("", target)

    def of(self, target: str, root: str) -> Line:
        """Returns an item's name, prefixed with its workspace or project only where needed."""
        name = self.bare(target, root)
        project = _project_of(root)
        if self._uses[project, name.partition(":")[0]] > 1:
            return [(f"{shown_workspace(root)} › ", "muted"), (name, "bold")]
        place = [(f"{shown_workspace(project)} › ", "muted")] if self._has_several_projects else []
        return [*place, (name, "bold")]

    def cut(self, name: str, width: int) -> str:
        """Shortens a name to the width. Of names that begin alike, it keeps what differs."""
        if cell_len(name) <= width:
            return name
        at = bisect_left(self._sorted, name)
        neighbours = (each for each in self._sorted[max(0, at - 1) : at + 2] if each != name)
        shared = max((_shared_length(name, each) for each in neighbours), default=0)
        if cell_len(name[: shared + 1]) < width or width <= _LEAST_START + 2:
            return fit(name, width)
        room = width - _LEAST_START - 1
        word = len(re.sub(r"\w*$", "", name[:shared]))
        start = min(word if shared - word < room - 1 else shared, len(name) - room)
        return fit(f"{name[:_LEAST_START]}…{name[start:]}", width)

    @cached_property
    def _workflow_targets(self) -> dict[str, set[str]]:
        return {
            workspace.root: {item.target for item in workspace.workflows.values()}
            for workspace in self.snapshot.workspaces
        }

    @cached_property
    def _has_several_projects(self) -> bool:
        return len({_project_of(each.root) for each in self.snapshot.workspaces}) > 1

    @cached_property
    def _uses(self) -> Counter[tuple[str, str]]:
        """The number of live items for each project and name."""
        return Counter(
            (_project_of(workspace.root), self.bare(item.target, workspace.root))
            for workspace in self.snapshot.workspaces
            for item in workspace.live_items
            if ":" in item.target  # any other is unique
        )

    @cached_property
    def _sorted(self) -> list[str]:
        live = (item for workspace in self.snapshot.workspaces for item in workspace.live_items)
        items = (*live, *self.snapshot.agents_without_work)
        return sorted({self.bare(item.heading, item.root) for item in items})

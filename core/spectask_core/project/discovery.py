"""Finding workflow files in a source tree without being slowed by its size."""

import heapq
import os
from collections.abc import Iterator
from contextlib import suppress
from glob import escape, glob
from typing import NamedTuple

from spectask_core.code.ours import holds_tasks
from spectask_core.project.config import Config
from spectask_core.project.registered_folders import WORKFLOWS, registered
from spectask_core.project.roots import find_root, ledger_of, local_ledger
from spectask_core.tasks.layout import TASKS_FOLDER, task_names
from spectask_core.workflows.layout import DRAFTS, STATE_FILES, state_file

MAX_DEPTH = 6
QUICK_LOOK = 2_000  # directory entries; a few milliseconds
EVERYWHERE = float("inf")
_TASK_FOLDER_COST = 10  # entries; there can be thousands, and a workflow is seldom among them
_MARKS = frozenset((".git", TASKS_FOLDER, *STATE_FILES))
_LIKELY = ("docs", "doc", "kb", "features", "specs", ".opencode")
_RANKS = dict.fromkeys(_LIKELY, 0) | {TASKS_FOLDER: 2}
_NOT_SOURCE = (
    ".git .hg .svn .cache .local .creating __pycache__ "
    "node_modules bower_components vendor site-packages .venv venv .tox .nox .gradle "
    "build dist target out .next .mypy_cache .pytest_cache .ruff_cache .hypothesis"
)
SKIPPED = frozenset(_NOT_SOURCE.split())


class Folder(NamedTuple):
    path: str
    has_state: bool
    is_root: bool  # of another workspace or repository, which is not entered


def _folders_below(
    start: str, depth: int, budget: float, skipped: frozenset[str]
) -> Iterator[Folder]:
    """Yields the folders from `start` down, likely places first and then the nearest.

    It follows no link, and stops after `budget` directory entries.
    """
    queue = [(1, depth, start)]
    while queue and budget > 0:
        rank, depth, folder = heapq.heappop(queue)
        if rank == _RANKS[TASKS_FOLDER]:
            budget -= _TASK_FOLDER_COST
        marks = set()
        subfolders = []
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if (budget := budget - 1) < 0:
                    break
                if entry.is_dir(follow_symlinks=False):
                    subfolders.append(entry.name)
                if entry.name in _MARKS:
                    marks.add(entry.name)
        is_root = depth > 0 and (".git" in marks or (TASKS_FOLDER in marks and holds_tasks(folder)))
        yield Folder(folder, not marks.isdisjoint(STATE_FILES), is_root)
        if is_root or depth >= MAX_DEPTH:
            continue
        # Among features, `build` and `out` are names like any other.
        among_features = os.path.basename(folder) == "features"
        for name in subfolders:
            if among_features or name not in skipped:
                heapq.heappush(queue, (_RANKS.get(name, rank), depth + 1, f"{folder}/{name}"))


def walk(start: str, depth: int = 0, budget: float = float("inf")) -> Iterator[tuple[str, bool]]:
    """Yields each folder of one workspace, and whether it holds a state file."""
    folders = _folders_below(start, depth, budget, SKIPPED)
    return ((folder.path, folder.has_state) for folder in folders if not folder.is_root)


def nested_roots(root: str, budget: float = float("inf")) -> list[str]:
    """Returns the nearest workspaces and repositories below this one."""
    folders = _folders_below(root, 0, budget, SKIPPED | {TASKS_FOLDER})
    return [folder.path for folder in folders if folder.is_root]


def _extra_places(root: str, config: Config) -> list[str]:
    patterns = (
        os.path.join(escape(root), os.path.expanduser(each)) for each in config.workflows.paths
    )
    found = [
        os.path.normpath(place)
        for pattern in patterns
        if "\0" not in pattern
        for place in glob(pattern)
    ]
    return [os.path.dirname(place) if os.path.isfile(place) else place for place in found]


def survey(root: str, config: Config, budget: float = float("inf")) -> Iterator[tuple[str, bool]]:
    """Walks the config's `workflows.paths` and then the workspace, as `walk` does."""
    for start in (*_extra_places(root, config), root):
        yield from walk(start, budget=budget)


def find_workflows(root: str, config: Config, budget: float = float("inf")) -> list[str]:
    """Returns the state files of the workspace's workflows.

    With a budget, it is sure to find only drafts and the workflows that a tool has touched.
    """
    walked = [folder for folder, has_state in survey(root, config, budget) if has_state]
    return sorted({state_file(folder) for folder in (*walked, *known_folders(root))})


def known_folders(root: str) -> list[str]:
    """Returns the folders of the workspace's draft and registered workflows, without a search."""
    folders = [f"{root}/{DRAFTS}/{name}" for name in task_names(f"{root}/{DRAFTS}")]
    for ledger in dict.fromkeys([ledger_of(root), local_ledger(root)]):
        folders += registered(ledger, WORKFLOWS)
    existing = [folder for folder in folders if os.path.isfile(state_file(folder))]
    return [folder for folder in existing if find_root(folder) in (root, None)]

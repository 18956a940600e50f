"""Finding workflow files in a source tree without being slowed by its size."""

import heapq
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from glob import escape, glob

from spectask_core.errors import Damaged
from spectask_core.storage.files import read_bytes, write_disposable
from spectask_core.tasks.layout import TASKS_FOLDER, task_names
from spectask_core.workflows.layout import DRAFTS, STATE_FILES, state_file
from spectask_core.workspace.config import Config
from spectask_core.workspace.roots import LOCAL_FOLDER, holds_tasks, local_path

MAX_DEPTH = 6
QUICK_LOOK = 2_000  # directory entries; a few milliseconds
REGISTERED = "workflows"
LIKELY = frozenset({"docs", "doc", "kb", "features", "specs", ".opencode"})
SKIPPED = frozenset(
    {".git", ".hg", ".svn", ".cache", ".local", ".creating", "__pycache__"}
    | {
        "node_modules",
        "bower_components",
        "vendor",
        "site-packages",
        ".venv",
        "venv",
        ".tox",
        ".nox",
        ".gradle",
    }
    | {
        "build",
        "dist",
        "target",
        "out",
        ".next",
        ".mypy_cache",
        ".pytest_cache",
        ".ruff_cache",
        ".hypothesis",
    }
)


def walk(start: str, depth: int = 0, budget: float = float("inf")) -> Iterator[tuple[str, bool]]:
    """Each folder and whether it holds a state file: likely places first, then nearest first.

    No link is followed.
    """
    queue = [(1, depth, start)]
    while queue and budget > 0:
        rank, depth, folder = heapq.heappop(queue)
        names, inner = set(), []
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if (budget := budget - 1) < 0:
                    break
                if entry.is_dir(follow_symlinks=False):
                    inner.append(entry)
                names.add(entry.name)
        if depth and TASKS_FOLDER in names and holds_tasks(folder):
            continue  # another workspace, with a config of its own
        yield folder, not names.isdisjoint(STATE_FILES)
        # Among features or tasks, `build` and `out` are names like any other.
        skipped = () if os.path.basename(folder) == "features" else SKIPPED
        for entry in inner if depth < MAX_DEPTH else ():
            if entry.name not in skipped:
                inner_rank = (
                    2 if entry.name == TASKS_FOLDER else 0 if entry.name in LIKELY else rank
                )
                heapq.heappush(queue, (inner_rank, depth + 1, entry.path))


def extra_places(root: str, config: Config) -> list[str]:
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
    for start in (*extra_places(root, config), root):
        yield from walk(start, budget=budget)


def find_workflows(root: str, config: Config, budget: float = float("inf")) -> list[str]:
    """With a budget, this is sure only of drafts and of the workflows that a tool has touched."""
    walked = [folder for folder, has_state in survey(root, config, budget) if has_state]
    return sorted({state_file(folder) for folder in (*walked, *known_folders(root))})


def known_folders(root: str) -> list[str]:
    folders = [f"{root}/{DRAFTS}/{name}" for name in task_names(f"{root}/{DRAFTS}")]
    for name in task_names(registry := f"{root}/{LOCAL_FOLDER}/{REGISTERED}"):
        with suppress(Damaged, OSError):
            folders.append(
                os.path.normpath(os.path.join(root, os.fsdecode(read_bytes(f"{registry}/{name}"))))
            )
    return [folder for folder in folders if os.path.isfile(state_file(folder))]


def register_workflow(root: str, file: str) -> None:
    """So that hooks and open consoles find it at once, wherever it lies."""
    folder = os.fsencode(os.path.relpath(os.path.dirname(file), root))
    name = f"{REGISTERED}/{zlib.crc32(folder):08x}"
    if holds_tasks(root) and not os.path.exists(f"{root}/{LOCAL_FOLDER}/{name}"):
        with suppress(OSError):
            write_disposable(local_path(root, name), folder)

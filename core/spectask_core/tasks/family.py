"""A run's parents, subtasks and later runs, as far as they limit what it may do."""

import os
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from spectask_core.assessment import Hold, strongest
from spectask_core.errors import Damaged
from spectask_core.storage.limits import MAX_SUBTASK_DEPTH
from spectask_core.tasks import layout
from spectask_core.tasks.model import ENDED, Run, RunStatus
from spectask_core.tasks.store import RUN_STORE


class Subtask(Struct, frozen=True, gc=False):
    """The latest run of a subtask."""

    file: str
    run: Run | None  # None if it cannot be read

    @property
    def is_active(self) -> bool:
        """Whether it has not ended. One that cannot be read counts as active."""
        return self.run is None or self.run.status not in ENDED


class Family(Struct, frozen=True, gc=False):
    inherited_hold: Hold | None = None
    subtasks: tuple[Subtask, ...] = ()  # at any depth
    later_run: str = ""  # the folder of the task's latest run, if this is an earlier one
    completed_above: str = ""  # the target of the highest task above it that is completed


NO_FAMILY = Family()


def read_family(file: str, *, with_subtasks: bool = True) -> Family:
    task_dir = layout.task_folder(file)
    later = layout.later_run_files(file)
    return replace(
        family_above(task_dir),
        subtasks=tuple(_read_subtasks(task_dir)) if with_subtasks else (),
        later_run=os.path.dirname(later[-1]) if later else "",
    )


def passed_down(task_dir: str, run: Run | None, above: Family) -> Family:
    """Returns what a task's subtasks inherit, given its latest run and what it inherits itself."""
    if run is None or not (run.hold or run.status == RunStatus.COMPLETED):
        return above
    target = layout.target_of(task_dir)
    if run.hold is None:
        return replace(above, completed_above=above.completed_above or target)
    hold = strongest(run.hold.inherited(f"parent {target}"), above.inherited_hold)
    return replace(above, inherited_hold=hold)


def family_above(task_dir: str) -> Family:
    """Returns what a task inherits from the tasks above it."""
    above = NO_FAMILY
    for file in reversed(layout.runs_above(task_dir)):
        run = _readable_run(file, even_if_damaged=True)
        above = passed_down(layout.task_folder(file), run, above)
    return above


def _read_subtasks(task_dir: str, depth: int = 1) -> Iterator[Subtask]:
    if depth > MAX_SUBTASK_DEPTH:
        return
    for folder in layout.subtask_folders(task_dir):
        if file := layout.latest_run_file(folder):
            yield Subtask(file, _readable_run(file))
        yield from _read_subtasks(folder, depth + 1)


def _readable_run(file: str, *, even_if_damaged: bool = False) -> Run | None:
    try:
        return RUN_STORE.load(file, even_if_damaged=even_if_damaged)[1]
    except (Damaged, OSError):  # the person sees a damaged file in their inbox
        return None

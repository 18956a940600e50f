"""Applies one change to a run and what must follow it, for tools and people alike."""

from collections.abc import Callable

from spectask_core.errors import Refusal
from spectask_core.storage.events import Actor
from spectask_core.storage.fields import Doc
from spectask_core.tasks.model import Run, RunEdit, RunStatus
from spectask_core.tasks.settings import TaskSettings
from spectask_core.tasks.store import RUN_STORE

AUTO_ARCHIVE = "auto_archive"  # the actor


def change_run(
    root: str,
    file: str,
    settings: TaskSettings,
    actor: Actor,
    apply: Callable[[RunEdit], Doc],
    commits_of: Callable[[Run], list[str]],
) -> Doc:
    """Calls `apply` under the run's lock, and auto-archives the run if that has completed it."""
    with RUN_STORE.edit(file, actor) as edit:
        answer = apply(edit)
    just_completed = (
        edit.doc["status"] == RunStatus.COMPLETED and edit.before.status != RunStatus.COMPLETED
    )
    if just_completed and settings.archive.auto_archive:
        from spectask_core.tasks.archive import archive

        commits = commits_of(edit.current())
        try:
            with RUN_STORE.edit(file, Actor(AUTO_ARCHIVE, clock=actor.clock)) as archiving:
                answer["archived"] = archive(archiving, settings, root, actor.name, commits)
        except Refusal as refusal:  # the completion is already saved, so the call succeeds
            answer["archive_error"] = refusal.message
    return answer

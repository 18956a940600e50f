"""Archiving an ended run into the agent's memory."""

import os
import zlib
from glob import escape, glob

from spectask_core.errors import Damaged, ErrorCode, Refusal
from spectask_core.storage.fields import Doc
from spectask_core.storage.files import read_bytes, write_durably
from spectask_core.storage.locking import locked
from spectask_core.tasks import layout, reports
from spectask_core.tasks.model import ENDED, Run, RunEdit
from spectask_core.tasks.settings import TaskSettings

HISTORY = "memory/task-history"
LESSONS = "memory/task-lessons"


def archive_refusal(run: Run) -> Refusal | None:
    if run.status in ENDED:
        return None
    return Refusal(
        ErrorCode.TASK_NOT_ENDED,
        f"The run is {run.status}. Only a completed, failed or cancelled run is archived.",
    )


def archive(
    edit: RunEdit, settings: TaskSettings, memory_root: str, agent: str, *, dry_run: bool = False
) -> list[Doc]:
    """Each report carries a mark, so a repeat, or the retry of a killed archive, adds only what is missing."""
    run = edit.before
    if refusal := archive_refusal(run):
        raise refusal
    task_dir = layout.task_folder(edit.path)
    name, target = os.path.basename(task_dir), layout.target_of(task_dir)
    mark = f"<!-- run {zlib.crc32(f'{target} {run.run_id} {run.created}'.encode()):08x}.{run.latest_revision} -->"
    planned = []
    if settings.archive.record_history:
        any_day = sorted(glob(f"{escape(memory_root)}/{HISTORY}/*/{escape(name)}.md"))
        today = f"{memory_root}/{HISTORY}/{edit.now[:10]}/{name}.md"
        file = next((each for each in any_day if holds(each, mark)), today)
        planned.append(("create", file, reports.history(target, run, agent)))
    if settings.archive.generate_lessons:
        planned.append(
            ("create_or_append", f"{memory_root}/{LESSONS}/{name}.md", reports.lessons(target, run))
        )
    planned.append(("create", spec_file(edit.path, mark), reports.spec(run)))
    if dry_run or run.archived:
        edit.discard()
    else:
        edit.record("archive", "archived", revision=run.latest_revision)
    if dry_run:
        return [
            {
                "action": action,
                "file": file,
                "status": "skipped" if holds(file, mark) else "planned",
            }
            for action, file, _ in planned
        ]
    with locked(f"{memory_root}/memory/archive"):  # tasks of one name share files
        return [add_report(file, mark, content) for _, file, content in planned]


def spec_file(status_file: str, mark: str) -> str:
    """An authored spec is never touched."""
    authored, run_dir = f"{layout.task_folder(status_file)}/spec.md", os.path.dirname(status_file)
    if not os.path.lexists(authored) or holds(authored, mark):
        return authored
    return (
        f"{run_dir}/extracted-spec.md" if f"{run_dir}/spec.md" == authored else f"{run_dir}/spec.md"
    )


def holds(file: str, mark: str) -> bool:
    return mark.encode() in existing(file)


def existing(file: str) -> bytes:
    try:
        return read_bytes(file) if os.path.exists(file) else b""
    except Damaged as error:
        raise Refusal(
            ErrorCode.IO_ERROR, f"{file} {error}. Move it aside and archive again."
        ) from None


def add_report(file: str, mark: str, content: str) -> Doc:
    before = existing(file)
    if mark.encode() in before:
        return {"action": "skip", "file": file, "status": "skipped"}
    os.makedirs(os.path.dirname(file), exist_ok=True)
    write_durably(file, (before + b"\n" if before else b"") + f"{content}\n{mark}\n".encode())
    action, status = ("append", "appended") if before else ("create", "created")
    return {"action": action, "file": file, "status": status}

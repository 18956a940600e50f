"""Archiving an ended run into the agent's memory."""

import os
import re
import zlib
from glob import escape, glob
from typing import NamedTuple

from spectask_core.errors import Damaged, ErrorCode, Refusal
from spectask_core.storage.fields import Doc
from spectask_core.storage.files import read_bytes, write_durably
from spectask_core.storage.locking import locked
from spectask_core.tasks import layout, reports
from spectask_core.tasks.model import ENDED, Run, RunEdit
from spectask_core.tasks.settings import TaskSettings

HISTORY = "memory/task-history"
LESSONS = "memory/task-lessons"


class PlannedReport(NamedTuple):
    action: str
    file: str
    content: str


def archive_refusal(run: Run) -> Refusal | None:
    if run.status in ENDED:
        return None
    return Refusal(
        ErrorCode.TASK_NOT_ENDED,
        f"The run is {run.status}. Only a completed, failed or cancelled run is archived.",
    )


def archive(
    edit: RunEdit,
    settings: TaskSettings,
    memory_root: str,
    agent: str,
    commits: list[str],
    *,
    dry_run: bool = False,
) -> list[Doc]:
    """Writes an ended run's history, lessons and spec, and returns what it did to each file.

    Each report carries its run's mark, so archiving again adds only what is missing.
    """
    run = edit.before
    if refusal := archive_refusal(run):
        raise refusal
    task_dir = layout.task_folder(edit.path)
    name = os.path.basename(task_dir)
    target = layout.target_of(task_dir)
    mark = _run_mark(target, run)
    planned = []
    if settings.archive.record_history:
        any_day = sorted(glob(f"{escape(memory_root)}/{HISTORY}/*/{escape(name)}.md"))
        today = f"{memory_root}/{HISTORY}/{edit.now[:10]}/{name}.md"
        file = next((each for each in any_day if _has_mark(each, mark)), today)
        planned.append(PlannedReport("create", file, reports.history(target, run, agent, commits)))
    if settings.archive.generate_lessons:
        file = f"{memory_root}/{LESSONS}/{name}.md"
        planned.append(PlannedReport("create_or_append", file, reports.lessons(target, run)))
    planned.append(PlannedReport("create", _spec_file(edit.path, mark), reports.spec(run)))
    if dry_run or run.archived:
        edit.discard()
    else:
        edit.record("archive", "archived", revision=run.latest_revision)
    if dry_run:
        return [_preview(each, mark) for each in planned]
    with locked(f"{memory_root}/memory/archive"):  # tasks of one name share files
        return [_add_report(each.file, mark, each.content) for each in planned]


def _run_mark(target: str, run: Run) -> str:
    checksum = zlib.crc32(f"{target} {run.run_id} {run.created}".encode())
    return f"<!-- run {checksum:08x}.{run.latest_revision} -->"


def _preview(report: PlannedReport, mark: str) -> Doc:
    status = "skipped" if _has_mark(report.file, mark) else "planned"
    return {"action": report.action, "file": report.file, "status": status}


def _spec_file(status_file: str, mark: str) -> str:
    """Returns the path for the extracted spec. A spec that somebody wrote is never touched."""
    task_spec = f"{layout.task_folder(status_file)}/spec.md"
    if not os.path.lexists(task_spec) or _has_mark(task_spec, mark):
        return task_spec
    run_dir = os.path.dirname(status_file)
    run_spec = f"{run_dir}/spec.md"
    return f"{run_dir}/extracted-spec.md" if run_spec == task_spec else run_spec


def _has_mark(file: str, mark: str) -> bool:
    return mark.encode() in _existing_content(file)


def _existing_content(file: str) -> bytes:
    try:
        return read_bytes(file) if os.path.exists(file) else b""
    except Damaged as error:
        raise Refusal(
            ErrorCode.IO_ERROR,
            f"{file} {error}. Move it aside and archive again.",
            path=file,
            cause=str(error),
        ) from None


def _told_of_run(content: bytes, mark: str) -> str:
    """Returns the file's earlier reports on this run, from before the run was resumed."""
    run = mark.partition(".")[0]
    pieces = re.split(r"(?m)^(<!-- run \w+)\.\d+ -->$", content.decode(errors="replace"))
    return "".join(
        report for report, of in zip(pieces[::2], pieces[1::2], strict=False) if of == run
    )


def _add_report(file: str, mark: str, content: str) -> Doc:
    before = _existing_content(file)
    if mark.encode() in before:
        return {"action": "skip", "file": file, "status": "skipped"}
    os.makedirs(os.path.dirname(file), exist_ok=True)
    report = f"{reports.without(content, _told_of_run(before, mark))}\n{mark}\n".encode()
    if before:
        write_durably(file, before + b"\n" + report)
        return {"action": "append", "file": file, "status": "appended"}
    write_durably(file, report)
    return {"action": "create", "file": file, "status": "created"}

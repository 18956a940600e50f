"""Reading `status.yaml` into a run."""

from typing import Any

from spectask_core.errors import Damaged, ErrorCode
from spectask_core.storage import fields
from spectask_core.storage.events import read_event
from spectask_core.storage.fields import Doc, choice, count, records, text, texts
from spectask_core.storage.times import parse_time
from spectask_core.storage.transaction import Store
from spectask_core.storage.yaml_writer import dump_yaml
from spectask_core.tasks import layout
from spectask_core.tasks.model import (
    RESULTS,
    STATUSES,
    STEP_STATUSES,
    Block,
    Criterion,
    Details,
    Progress,
    Revision,
    Run,
    Step,
    StepError,
    Verification,
    progress_of,
)


def read_run(doc: Doc) -> Run:
    status = choice(doc, "status", STATUSES)
    if not status:
        raise Damaged("has no status")
    task_id = text(doc, "task_id")
    steps = records(doc, "steps", read_step)
    details = Details(
        steps=steps,
        errors=records(doc, "errors", _read_error),
        verification=_read_verification(fields.mapping(doc, "verification")),
        revisions=records(doc, "revisions", _read_revision),
        events=records(doc, "events", read_event),
    )
    return Run(
        title=text(doc, "title") or task_id,
        status=status,
        assigned_to=text(doc, "assigned_to"),
        run_id=text(doc, "run_id"),
        created=parse_time(doc.get("created")),
        updated=parse_time(doc.get("updated")),
        progress=progress_of(steps) if steps else _read_progress(fields.mapping(doc, "progress")),
        outputs=texts(doc, "outputs"),
        blocks=records(
            doc, "blocked_by", lambda entry: Block(text(entry, "task"), text(entry, "reason"))
        ),
        issue=fields.count(doc, fields.ISSUE),
        signoff_required=doc.get("signoff_required") is True,
        has_decisions=any(event.is_decision for event in details.events),
        stored_details=details,
    )


def read_step(entry: Doc) -> Step:
    summary = (
        entry["summary"]
        if isinstance(entry.get("summary"), dict)
        else {"title": text(entry, "summary")}
    )
    return Step(
        text(entry, "id"),
        text(summary, "title"),
        text(summary, "content"),
        text(summary, "approach"),
        texts(summary, "sources"),
        choice(entry, "status", STEP_STATUSES, "pending"),
        parse_time(entry.get("completed_at")),
        texts(entry, "tags"),
        text(entry, "skip_reason"),
        text(entry, "completed_by"),
    )


def _read_progress(stored: Doc) -> Progress:
    with fields.inside("progress"):
        total, completed, skipped = (
            count(stored, key) for key in ("total", "completed", "skipped")
        )
        return Progress(
            total, completed, skipped, text(stored, "current_step"), count(stored, "percentage")
        )


def _read_error(entry: Doc) -> StepError:
    return StepError(
        text(entry, "step"),
        text(entry, "message"),
        count(entry, "retry_count"),
        parse_time(entry.get("timestamp")),
        text(entry, "agent"),
    )


def _read_verification(stored: Doc) -> Verification:
    with fields.inside("verification"):
        return Verification(
            choice(stored, "status", RESULTS, "pending"),
            records(stored, "criteria", read_criterion),
            parse_time(stored.get("verified_at")),
            text(stored, "verified_by"),
        )


def read_criterion(entry: Doc) -> Criterion:
    return Criterion(
        text(entry, "criterion"),
        choice(entry, "result", RESULTS, "pending"),
        text(entry, "evidence"),
        text(entry, "reason"),
        text(entry, "command"),
    )


def _read_revision(entry: Doc) -> Revision:
    return Revision(
        count(entry, "id"),
        text(entry, "type"),
        parse_time(entry.get("timestamp")),
        text(entry, "trigger"),
        text(entry, "summary"),
        text(entry, "status_after"),
        text(entry, "agent"),
        text(entry, "channel"),
    )


def _parse_status(source: str) -> Any:
    from spectask_core.storage.yaml_reader import parse_yaml  # a warm cache never needs PyYAML

    return parse_yaml(source)


RUN_STORE = Store(
    parse=_parse_status,
    dump=dump_yaml,
    view=read_run,
    updated_key="updated",
    missing_code=ErrorCode.TASK_NOT_FOUND,
    corrupt_code=ErrorCode.STATUS_CORRUPT,
    shared_with_plugin=True,
    unit_of=layout.top_folder,
    files_of=layout.run_files_on_disk,
)

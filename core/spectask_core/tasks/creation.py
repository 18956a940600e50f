"""Creating a task or its next run.

A folder is built aside and renamed, so it appears whole or not at all.
"""

import os
import shutil
from contextlib import ExitStack

from msgspec import Struct
from msgspec.structs import asdict

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.storage.events import Actor
from spectask_core.storage.fields import ISSUE, Doc
from spectask_core.storage.files import sync_folder, write_durably
from spectask_core.storage.limits import MAX_FILE_BYTES, MAX_SUBTASK_DEPTH, TOO_LARGE
from spectask_core.storage.locking import locked
from spectask_core.storage.times import format_time
from spectask_core.storage.transaction import Edit
from spectask_core.tasks import layout
from spectask_core.tasks.assess import assess_run_file, ended_refusal
from spectask_core.tasks.family import family_above
from spectask_core.tasks.machine import set_status
from spectask_core.tasks.model import ENDED, SUPERVISOR, Run, RunEdit, RunStatus, progress_of
from spectask_core.tasks.settings import TaskSettings
from spectask_core.tasks.steps import replace_steps
from spectask_core.tasks.store import RUN_STORE, read_run

_STAGING = ".creating"


class NewRun(Struct, frozen=True):
    title: str = ""
    assigned_to: str = "agent"
    artifacts: dict[str, str] = {}
    decision: Doc = {}  # a person's retry, recorded in the run that it starts
    steps: list[Doc] = []
    start: bool = False
    sign_off: bool = False
    is_new_task: bool = False  # if so, an existing task of that name is refused
    issue: int = 0  # the issue that its brief is from; it is blocked until the person has read it


def create_task(root: str, name: str, new: NewRun, actor: Actor) -> RunEdit:
    layout.check_task_name(name)
    return create_run(f"{root}/{layout.TASKS_FOLDER}/{name}", new, actor)


def create_subtask(
    parent_file: str, name: str, new: NewRun, settings: TaskSettings, actor: Actor
) -> RunEdit:
    layout.check_task_name(name)
    if not settings.runtime.allow_agent_self_delegation:
        raise Refusal(
            ErrorCode.DELEGATION_DISABLED,
            "This project does not let agents create subtasks. Add steps instead.",
        )
    parent_dir = layout.task_folder(parent_file)
    if len(layout.lineage(parent_dir)) > MAX_SUBTASK_DEPTH:
        raise Refusal(
            ErrorCode.INVALID_PARAMS,
            f"parent: subtasks may nest to the limit of {MAX_SUBTASK_DEPTH} levels.",
        )
    # Under the parent's lock, so that it cannot end or be paused with a subtask on the way.
    with RUN_STORE.edit(parent_file, actor) as parent:
        parent.discard()
        if refusal := assess_run_file(parent_file, parent.before, settings).new_subtask_refusal():
            raise refusal
        task_dir = f"{parent_dir}/{layout.SUBTASKS}/{name}"
        if hold := family_above(
            task_dir
        ).inherited_hold:  # the hold may be on a later run of the parent than the call names
            raise hold.agent_refusal()
        return create_run(task_dir, new, actor)


def _require_artifacts(task_dir: str, new: NewRun) -> None:
    for artifact, content in new.artifacts.items():
        if len(content.encode()) > MAX_FILE_BYTES:
            raise Refusal(ErrorCode.INVALID_PARAMS, f"{artifact} {TOO_LARGE}.")
    has_brief = new.artifacts.get("brief", "").strip() or os.path.isfile(f"{task_dir}/brief.md")
    if not has_brief and not layout.run_files(task_dir):
        message = "brief is required for a new task: its intent, scope and success criteria."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)


def create_run(task_dir: str, new: NewRun, actor: Actor) -> RunEdit:
    """Creates the task's next run, and the task if it is new.

    Returns the edit that took the new run from empty and pending to what is on disk.
    """
    _require_artifacts(task_dir, new)
    container = os.path.dirname(task_dir)
    os.makedirs(container, exist_ok=True)
    with locked(f"{container}/create"), ExitStack() as held:
        if new.is_new_task and (os.path.lexists(task_dir) or layout.run_files(task_dir)):
            raise Refusal(ErrorCode.STATE_ALREADY_EXISTS, f"{task_dir} exists already.")
        earlier = []
        for file in layout.run_files(task_dir):
            # Locked, so that no failed run resumes meanwhile.
            edit = held.enter_context(RUN_STORE.edit(file, actor))
            edit.discard()
            if edit.before.status not in ENDED:
                raise Refusal(
                    ErrorCode.TASK_HAS_ACTIVE_RUNS,
                    f"This task has a run that is {edit.before.status}. Go on with it "
                    f"(task_resume, task_dir {os.path.dirname(file)}) or choose another name.",
                )
            earlier.append(edit.before)
        previous = earlier[-1] if earlier else None
        if previous and previous.hold and not actor.is_person:
            raise ended_refusal(previous, "Only a person can retry it. Stop work on it.")
        used = [
            *layout.run_ids(task_dir),
            *(run.run_id for run in earlier if layout.is_run_id(run.run_id)),
        ]
        run_id = f"{max(map(int, used), default=0) + 1:03}"
        status_file = f"{task_dir}/{layout.RUNS}/{run_id}/{layout.STATUS_FILE}"
        first = _first_edit(status_file, run_id, new, previous, actor)
        data = RUN_STORE.encode(status_file, first.doc)
        with RUN_STORE.recorded(status_file, first.doc, data, decided=bool(new.decision)):
            _publish(task_dir, run_id, data, new.artifacts)
    return first


def _first_edit(
    status_file: str, run_id: str, new: NewRun, previous: Run | None, actor: Actor
) -> RunEdit:
    name = os.path.basename(layout.task_folder(status_file))
    now = format_time(actor.clock())
    trigger = actor.name if actor.is_person else new.assigned_to
    doc: Doc = {
        "task_id": name,
        "title": new.title or (previous.title if previous else name),
        "created": now,
        "updated": now,
        "status": RunStatus.PENDING,
        "assigned_to": new.assigned_to,
        "run_id": run_id,
        "started_at": None,
        "completed_at": None,
        "progress": asdict(progress_of(())),
        "steps": [],
        "outputs": [],
        "errors": [],
        "blocked_by": [],
        "verification": {
            "status": "pending",
            "criteria": [],
            "verified_at": None,
            "verified_by": None,
        },
        "revisions": [
            {
                "id": 1,
                "type": "created",
                "timestamp": now,
                "trigger": trigger,
                "summary": f"run {run_id} created",
                **actor.named_as("agent"),
            }
        ],
    }
    if actor.is_person and not new.decision:
        doc["revisions"][0]["channel"] = actor.channel
    # Starting afresh must not shake off a person's objection.
    objected = previous and previous.status != RunStatus.COMPLETED and previous.has_objection
    if new.sign_off or objected:
        doc["signoff_required"] = True
    if issue := new.issue or (previous and previous.issue):
        doc[ISSUE] = issue
    if new.issue:
        reason = f"read its brief, which is issue #{new.issue}, and then unblock it"
        doc |= {"status": RunStatus.BLOCKED, "blocked_by": [{"task": SUPERVISOR, "reason": reason}]}
    edit = Edit(status_file, doc, read_run(doc), read_run, actor)
    edit.decision = new.decision
    edit.now = now
    edit.last_event_id = max((event.id for event in previous.events), default=0) if previous else 0
    if new.steps:
        replace_steps(edit, new.steps)
    if new.start:  # needs no guard: under a hold, creating it would have been refused
        for status in (RunStatus.ASSIGNED, RunStatus.RUNNING):
            set_status(edit, edit.current(), status)
    edit.append_events()
    return edit


def _publish(task_dir: str, run_id: str, status: bytes, artifacts: dict[str, str]) -> None:
    is_new = not os.path.lexists(task_dir)
    staging = f"{os.path.dirname(task_dir) if is_new else task_dir}/{_STAGING}"
    shutil.rmtree(staging, ignore_errors=True)
    try:
        staged_run = f"{staging}/{layout.RUNS}/{run_id}"
        os.makedirs(staged_run)
        write_durably(f"{staged_run}/{layout.STATUS_FILE}", status)
        for artifact, content in artifacts.items():
            write_durably(f"{staging}/{artifact}.md", content.encode())
        if is_new:
            sync_folder(f"{staging}/{layout.RUNS}")
            os.rename(staging, task_dir)
            sync_folder(os.path.dirname(task_dir))
            return
        for artifact in artifacts:
            os.replace(f"{staging}/{artifact}.md", f"{task_dir}/{artifact}.md")
        os.makedirs(f"{task_dir}/{layout.RUNS}", exist_ok=True)
        sync_folder(task_dir)
        os.rename(staged_run, f"{task_dir}/{layout.RUNS}/{run_id}")
        sync_folder(f"{task_dir}/{layout.RUNS}")
    finally:
        shutil.rmtree(staging, ignore_errors=True)

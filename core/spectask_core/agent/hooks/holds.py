"""Whether a person has stopped a session's work, by the rules of the core."""

from spectask_core.agent import decisions
from spectask_core.agent.sessions import SessionWork
from spectask_core.errors import Refusal
from spectask_core.storage.events import Event
from spectask_core.storage.files import is_within
from spectask_core.tasks.layout import find_run
from spectask_core.tasks.machine import move_refusal
from spectask_core.tasks.model import RUN_STORE, Run
from spectask_core.workflows.approvals import asking_phase
from spectask_core.workflows.model import GATES, WORKFLOW_STORE, Workflow
from spectask_core.workflows.review import changed_gates
from spectask_core.workspace.config import load_config
from spectask_core.workspace.receipts import mark_of, read_receipts
from spectask_core.workspace.roots import absolute


def completion_refused(root: str, task_dir: str) -> str:
    try:
        file = find_run(task_dir)
        refusal = move_refusal(
            file, RUN_STORE.read(file)[1], load_config(root), "completed", by_person=False
        )
    except Refusal:  # the tool will name the cause
        return ""
    return f"{refusal.code}: {refusal.message}" if refusal else ""


def read_work(work: SessionWork, file: str) -> decisions.Record:
    return (WORKFLOW_STORE if work.is_workflow else RUN_STORE).read(file)[1]


def hold_on(record: decisions.Record, task_ids: tuple[str, ...]) -> Event | None:
    """The person's pause or cancel that is in force, on the whole or on the last of these execute tasks."""
    if isinstance(record, Run):
        return record.hold
    task_id = "".join(task_ids[-1:])
    task = record.tasks.get(task_id)
    if not record.hold and not (task and task.cancelled):
        return None
    about = "" if record.hold else task_id
    stops = (
        each
        for each in reversed(record.events)
        if each.is_decision and each.action in ("pause", "cancel")
    )
    return next((each for each in stops if each.task_id == about), None)


def is_cancel(hold: Event) -> bool:
    return hold.action == "cancel" or hold.result == "cancelled"


def why_held(work: SessionWork, files: list[str], session: str, edited: list[str]) -> str:
    for file in files:
        record = read_work(work, file)
        hold = (
            record.hold
            if isinstance(record, Run)
            else hold_in_workflow(work, file, record, session, edited)
        )
        if hold and mark_of(hold) not in work.released:
            return hold_in_words(work, file, record, hold, session)
        if isinstance(record, Workflow) and (reason := waits_at_gate(work, file, record, edited)):
            return reason
    return ""


def hold_in_workflow(
    work: SessionWork, file: str, workflow: Workflow, session: str, edited: list[str]
) -> Event | None:
    """The cancel of one execute task lets the session go on with another that it has running, once it has heard."""
    own = [workflow.tasks[task_id] for task_id in work.task_ids if task_id in workflow.tasks]
    running = [task for task in own if task.status == "running"]
    if (at_hand := hold_on(workflow, work.task_ids)) and (workflow.hold or not running):
        return at_hand
    cancels = {task.id: hold for task in own if (hold := hold_on(workflow, (task.id,)))}
    if not cancels:
        return None
    still_due = {absolute(path, work.root) for task in running for path in task.files_write}
    for task_id, hold in cancels.items() if running else ():
        if {absolute(path, work.root) for path in workflow.tasks[task_id].files_write}.intersection(
            edited
        ) - still_due:
            return hold
    unseen = read_receipts(work.root, file).unseen(
        decisions.readers(session=session), list(cancels.values())
    )
    return next(iter(unseen), None)


def hold_in_words(
    work: SessionWork, file: str, record: decisions.Record, hold: Event, session: str
) -> str:
    """The block hands over whatever else is unseen, too."""
    unseen = decisions.deliver(
        work.root, file, record, work.task_ids, decisions.readers(session=session), enrol=True
    )
    target = decisions.described(file, record, hold)["target"]
    if is_cancel(hold):
        reason = f"{target} was cancelled by {hold.quote}. Stop work on it and tell the person where it stands."
        if hold.task_id or "/" in target:
            reason += (
                " To go on with other work of yours, first change that through a spectask tool."
            )
    else:
        reason = f"{target} was paused by {hold.quote}. Change nothing until they lift it: call task_wait."
    return " ".join(
        [reason, *(f"{decisions.in_words(each)}." for each in unseen if each["id"] != hold.id)]
    )


def waits_at_gate(work: SessionWork, file: str, workflow: Workflow, edited: list[str]) -> str:
    if all(is_within(path, work.folder) for path in edited):
        return ""
    settings = load_config(work.root).for_workflows(work.root)
    # A change since approval lets the tasks that are running finish.
    is_at_work = any(task.status == "running" for task in workflow.tasks.values())
    is_told_to_wait = (
        "execute" in workflow.phases
        and workflow.phases["execute"].status == "blocked"
        and not is_at_work
    )
    gate = asking_phase(
        workflow, changed_gates(workflow, file, settings) if is_told_to_wait else {}
    )
    if gate not in GATES or not settings.require_human:
        return ""
    return f"{workflow.name} waits for a person to approve {gate}. Until then edit only in {work.folder}. Call task_wait."

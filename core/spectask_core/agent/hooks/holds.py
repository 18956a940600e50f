"""Whether a person has stopped a session's work, by the rules of the core."""

from spectask_core.agent import decisions
from spectask_core.agent.sessions import SessionWork
from spectask_core.errors import Refusal
from spectask_core.storage.events import Event
from spectask_core.storage.files import is_within
from spectask_core.tasks.layout import find_run
from spectask_core.tasks.machine import move_refusal
from spectask_core.tasks.model import RUN_STORE, Run
from spectask_core.workflows.judging import asking_phase
from spectask_core.workflows.model import FLOW_STORE, GATES, Workflow
from spectask_core.workflows.review import changed_gates
from spectask_core.workspace.config import load_config
from spectask_core.workspace.receipts import mark_of, read_receipts
from spectask_core.workspace.roots import absolute


def completion_refused(root: str, task_dir: str) -> str:
    try:
        file = find_run(task_dir)
        refusal = move_refusal(file, RUN_STORE.read(file)[1], load_config(root), "completed", by_person=False)
    except Refusal:  # the tool will name the cause
        return ""
    return f"{refusal.code}: {refusal.message}" if refusal else ""


def read_work(work: SessionWork, file: str) -> decisions.Reading:
    return (FLOW_STORE if work.is_workflow else RUN_STORE).read(file)[1]


def hold_on(reading: decisions.Reading, task_ids: tuple[str, ...]) -> Event | None:
    """The person's pause or cancel that is in force, on the whole or on the last of these execute tasks."""
    if isinstance(reading, Run):
        return reading.hold
    task_id = "".join(task_ids[-1:])
    node = reading.nodes.get(task_id)
    if not reading.hold and not (node and node.cancelled):
        return None
    about = "" if reading.hold else task_id
    stops = (each for each in reversed(reading.events) if each.is_decision and each.action in ("pause", "cancel"))
    return next((each for each in stops if each.task_id == about), None)


def is_cancel(hold: Event) -> bool:
    return hold.action == "cancel" or hold.result == "cancelled"


def why_held(work: SessionWork, files: list[str], session: str, edited: list[str]) -> str:
    for file in files:
        reading = read_work(work, file)
        hold = reading.hold if isinstance(reading, Run) else hold_in_workflow(work, file, reading, session, edited)
        if hold and mark_of(hold) not in work.released:
            return hold_in_words(work, file, reading, hold, session)
        if isinstance(reading, Workflow) and (reason := waits_at_gate(work, file, reading, edited)):
            return reason
    return ""


def hold_in_workflow(work: SessionWork, file: str, flow: Workflow, session: str, edited: list[str]) -> Event | None:
    """The cancel of one execute task lets the session go on with another that it has running, once it has heard."""
    own = [flow.nodes[task_id] for task_id in work.task_ids if task_id in flow.nodes]
    running = [node for node in own if node.status == "running"]
    if (at_hand := hold_on(flow, work.task_ids)) and (flow.hold or not running):
        return at_hand
    cancels = {node.id: hold for node in own if (hold := hold_on(flow, (node.id,)))}
    if not cancels:
        return None
    still_due = {absolute(path, work.root) for node in running for path in node.files_write}
    for task_id, hold in cancels.items() if running else ():
        if {absolute(path, work.root) for path in flow.nodes[task_id].files_write}.intersection(edited) - still_due:
            return hold
    unseen = read_receipts(work.root, file).unseen(decisions.readers(session=session), list(cancels.values()))
    return next(iter(unseen), None)


def hold_in_words(work: SessionWork, file: str, reading: decisions.Reading, hold: Event, session: str) -> str:
    """The block hands over whatever else is unseen, too."""
    unseen = decisions.deliver(work.root, file, reading, work.task_ids, decisions.readers(session=session), enrol=True)
    target = decisions.described(file, reading, hold)["target"]
    if is_cancel(hold):
        reason = f"{target} was cancelled by {hold.quote}. Stop work on it and tell the person where it stands."
        if hold.task_id or "/" in target:
            reason += " To go on with other work of yours, first change that through a spectask tool."
    else:
        reason = f"{target} was paused by {hold.quote}. Change nothing until they lift it: call task_wait."
    return " ".join([reason, *(f"{decisions.in_words(each)}." for each in unseen if each["id"] != hold.id)])


def waits_at_gate(work: SessionWork, file: str, flow: Workflow, edited: list[str]) -> str:
    if all(is_within(path, work.folder) for path in edited):
        return ""
    settings = load_config(work.root).for_flows(work.root)
    # A change since approval lets the tasks that are running finish.
    is_at_work = any(node.status == "running" for node in flow.nodes.values())
    is_told_to_wait = "execute" in flow.phases and flow.phases["execute"].status == "blocked" and not is_at_work
    gate = asking_phase(flow, changed_gates(flow, file, settings) if is_told_to_wait else {})
    if gate not in GATES or not settings.require_human:
        return ""
    return f"{flow.name} waits for a person to approve {gate}. Until then edit only in {work.folder}. Call task_wait."

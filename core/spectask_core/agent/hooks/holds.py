"""The messages with which a hook tells an agent why it is stopped."""

from spectask_core.agent.recipient import Recipient, briefly
from spectask_core.assessment import Hold
from spectask_core.errors import Refusal
from spectask_core.project.locating import locate_run
from spectask_core.project.roots import root_for
from spectask_core.project.settings import load_config
from spectask_core.sessions.restrictions import Stop
from spectask_core.storage.repository import same_place_in, work_tree_of
from spectask_core.tasks.assess import assess_run_file
from spectask_core.tasks.model import RunStatus
from spectask_core.tasks.store import RUN_STORE


def completion_refusal_text(task_dir: str, cwd: str) -> str:
    """Returns why the agent may not complete the run, or an empty string."""
    try:
        file = locate_run(task_dir, cwd)
        config = load_config(root_for(file, cwd))
        assessment = assess_run_file(file, RUN_STORE.read(file)[1], config)
    except Refusal:  # the tool will name the cause
        return ""
    refusal = assessment.move_refusal(RunStatus.COMPLETED, by_person=False)
    return f"{refusal.code}: {refusal.message}" if refusal else ""


def stop_in_words(stop: Stop, recipient: Recipient, cwd: str) -> str:
    assert recipient.restrictions
    if stop.hold is None:
        folder = recipient.restrictions.work.folder
        tree = work_tree_of(cwd)
        return (
            f"{stop.target} waits for a person to approve {stop.gate}. Until then edit only in "
            f"{same_place_in(tree, folder) if tree else folder}. Call task_wait."
        )
    advice = briefly(stop.hold).advice(stop.target)
    if stop.hold.is_cancel:
        advice += " Tell the person where it stands."
        if stop.target != recipient.restrictions.target or "/" in stop.target:
            advice += (
                " To go on with other work of yours, first change that through a spectask tool."
            )
    return with_unseen(advice, stop.hold, recipient)


def agent_advice(hold: Hold) -> str:
    who = "The agent that started you was" if hold.inherited_from else "You were"
    what_to_do = "Stop, and say where the work stands" if hold.is_cancel else "Change nothing"
    return f"{who} {hold.status} by {briefly(hold).quote}. {what_to_do}, then end your turn."


def with_unseen(advice: str, hold: Hold, recipient: Recipient) -> str:
    """Returns the advice for a blocked call, followed by any other unseen decisions."""
    return "\n".join([advice, *recipient.told(advice, quoted=hold)])

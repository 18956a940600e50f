"""Which work can be handed out, and to whom."""

from spectask_core.assessment import Party, Reason
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import Item, Work
from spectask_core.items.run import RunItem
from spectask_core.items.snapshot import Snapshot
from spectask_core.items.workflow import ExecuteTaskItem, workflow_of
from spectask_core.project.roots import ledger_of
from spectask_core.sessions.activity import AgentState
from spectask_core.storage.repository import MAIN, work_tree_of
from spectask_core.supervision.actions.base import not_now
from spectask_core.supervision.inbox import silent_before
from spectask_core.supervision.unattended import left_behind
from spectask_core.supervision.waking import agents_for
from spectask_core.tasks.model import RunStatus
from spectask_core.wording import abridged
from spectask_core.workflows.assess import unmet_dependencies
from spectask_core.workflows.execute import contested_files, lock_holders
from spectask_core.workflows.model import TaskStatus


def refusal_of(snapshot: Snapshot, item: Item, now: float) -> Refusal | None:
    """Returns why the item cannot be handed out, or None. `reservations` adds its own check.

    The footer asks this at every key, so it reads no status file.
    """
    if not isinstance(item, RunItem | ExecuteTaskItem):
        words = f"Only a task or an execute task can be handed out, and this is {item.noun}."
        return item.read_refusal() or not_now(words)
    if hold := item.assessment.hold:
        whose = f"Its {hold.inherited_from} is" if hold.inherited_from else "It is"
        return not_now(f"{whose} {hold.status} by {hold.quote}.")
    agents = agents_for(snapshot, item.key)
    if item.is_live and agents and agents[0].is_live:
        return not_now(f"{agents[0].name} has it. Send it a message instead.")
    if isinstance(item, ExecuteTaskItem):
        return _execute_task_refusal(item)
    if not item.is_latest:
        return not_now("A later run has taken its place.")
    if not item.is_unfinished:
        return not_now(f"It is {item.status}.")
    if item.assessment.waits_for != Party.AGENT:
        return not_now(f"It is {item.status}, and {_waits_in_words(item)}.")
    is_silent = item.last_sign_of_life < silent_before(snapshot.workspace_of(item), now)
    if item.status == RunStatus.PENDING or agents or is_silent or item.key in left_behind(snapshot):
        return None
    return not_now(f"It is {item.status}, and its agent may still be at work.")


def _waits_in_words(item: RunItem) -> str:
    if item.assessment.waits_for == Party.PERSON:
        return "waits for you"
    return "waits for other work"


def _execute_task_refusal(item: ExecuteTaskItem) -> Refusal | None:
    task = item.task
    if task.status == TaskStatus.RUNNING:
        return not_now("It is running. If its agent is gone, release it first.")
    if task.status != TaskStatus.PENDING:
        return not_now("It is not waiting to be started.")
    if unmet := item.assessment.unmet:
        return unmet_dependencies(task.id, unmet)
    if item.assessment.reason != Reason.START or item.owner.assessment.start_refusal():
        return Refusal(ErrorCode.APPROVAL_REQUIRED, "Its workflow needs your approval first.")
    holders = lock_holders(item.owner.workflow, item.root)
    if taken := contested_files(holders, item.root, task.id, task.files_write):
        names = abridged(f"{file} (held by {holder})" for file, holder in taken.items())
        return Refusal(ErrorCode.FILE_LOCKED, f"Another task has its files: {names}.")
    return None


def has_begun(item: Work) -> bool:
    """Returns whether the work already has code in a work tree, where it must then continue."""
    code = item.code
    if not isinstance(item, RunItem):
        return code.work_tree() != code.home
    place, landing = code.place(), item.last_landing
    if place and code.home and place.work_tree != MAIN:
        return code.home.sibling(place.work_tree or MAIN) is not None
    if landing and not landing.is_waiting:  # it was reopened, and all that it had is on the branch
        return any(each.entry and each.time > landing.approval.time for each in code.checkpoints)
    return bool(code.started)


def agent_refusal(snapshot: Snapshot, agent: AgentItem, item: Work) -> Refusal | None:
    if cause := _why_not_free(snapshot, agent, item):
        return not_now(f"{agent.name} {cause}.")
    return None


def _why_not_free(snapshot: Snapshot, agent: AgentItem, item: Work) -> str:
    if agent.parent_key:
        return "is a subagent"
    if agent.state != AgentState.IDLE or agent.activity.doing:
        return "is not idle" if agent.is_live else "is gone"
    if agent.hold:
        return f"is {agent.hold.status}"
    if not agent.has_waiter:
        return "cannot be woken"
    if any(each.wakes for each in agent.record.untold):
        return "is being woken for something else"
    own_workflow = workflow.key if (workflow := workflow_of(item)) else ""
    for key in agent.work:
        work = snapshot.find(key)
        if (
            key != own_workflow
            and isinstance(work, Work)
            and work.assessment.waits_for != Party.NOBODY
        ):
            return f"still has {work.target}"
    if ledger_of(agent.work_tree).folder != ledger_of(item.root).folder:
        return "works in another repository"
    tree = work_tree_of(item.code.folder()) if has_begun(item) else None
    if tree and tree.top != agent.work_tree:
        return f"is not in {tree.top}, where the work has begun"
    return ""


def idle_agents(snapshot: Snapshot, item: Work) -> list[AgentItem]:
    """Returns the idle agents that this work can be given to."""
    return [each for each in snapshot.agents if not _why_not_free(snapshot, each, item)]

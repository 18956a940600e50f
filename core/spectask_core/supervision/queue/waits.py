"""Works out what other work, or the person, must do before queued work can start."""

from collections.abc import Container
from typing import NamedTuple

from spectask_core.assessment import Party, Reason
from spectask_core.errors import LedgerDamage
from spectask_core.faults import logged
from spectask_core.items.base import Work
from spectask_core.items.run import RunItem
from spectask_core.items.snapshot import Snapshot
from spectask_core.items.workflow import ExecuteTaskItem, WorkflowItem
from spectask_core.storage.git import GitFailed
from spectask_core.storage.queue import Entry
from spectask_core.supervision.queue.refs import find_work
from spectask_core.supervision.queue.starts import is_pending
from spectask_core.wording import abridged


class Wait(NamedTuple):
    word: str  # for a row
    reason: str  # it follows "waits for"
    trouble: str = ""  # for the inbox, if only the person can end the wait
    is_hold: bool = False  # on its host


def commit_with(item: Work) -> str | None:
    """Returns the commit that has its change, "" if it changed nothing, or None until it lands."""
    if item.assessment.reason != Reason.FINISHED:
        return None
    if item.landing:
        return None if item.waits_to_land else item.landing.commit
    from spectask_core.code.branches import tip_of  # deferred for a quick start
    from spectask_core.code.landed import commit_with_patch
    from spectask_core.code.patch import load_patch

    # Its agent has completed it alone, and may have committed it.
    home, end = item.code.home, item.code.end()
    with logged("Asking whether work has landed", GitFailed, LedgerDamage, OSError):
        if home and end:
            patch = load_patch(home, end.patch)
            if not (files := patch.landing_files):
                return ""
            tip = tip_of(home, f"refs/heads/{patch.target}")
            return commit_with_patch(home, end.patch, files[0].fork, tip) or None
    return None


def wait_for_earlier_work(
    snapshot: Snapshot, entry: Entry, in_hand: Container[str] = ()
) -> Wait | None:
    """Returns None once all that the entry comes after has landed.

    `in_hand` has the keys of the work that is queued or handed out.
    """
    earlier = [find_work(snapshot, ref) for ref in entry.after]
    if not all(earlier):
        return Wait("stuck", "work that is gone", "what it comes after no longer exists")
    unlanded = [each for each in earlier if each and commit_with(each) is None]
    if not unlanded:
        return None
    names = abridged((each.target for each in unlanded), most=5)
    troubles = (_why_it_never_lands(each, in_hand) for each in unlanded)
    return Wait(f"after {names}", f"{names} to land", next(filter(None, troubles), ""))


def _why_it_never_lands(item: Work, in_hand: Container[str]) -> str:
    if item.assessment.reason == Reason.CANCELLED:
        return f"it comes after {item.target}, which was cancelled"
    if item.assessment.reason == Reason.FINISHED and not item.landing:
        return f"it comes after {item.target}, which is completed and has not landed"
    if isinstance(item, RunItem) and is_pending(item.code) and not item.code.started:
        return "" if item.key in in_hand else f"it comes after {item.target}, which is not queued"
    return ""


def own_wait(item: Work) -> Wait | None:
    """Returns what keeps the work itself from starting, such as a gate or another of its tasks."""
    if isinstance(item, WorkflowItem):
        return Wait("no tasks yet", "its agent to plan its tasks")
    if isinstance(item, ExecuteTaskItem):
        workflow = item.owner.assessment
        unjoined = [each for each in item.task.depends if each in workflow.unlanded_tasks]
        if names := abridged([*item.assessment.unmet, *unjoined], most=5):
            problems = abridged(item.owner.graph.problems, most=1)
            return Wait(f"after {names}", names, problems)
        if workflow.awaited_gates:
            return Wait("needs approval", "your approval of its workflow")
    if item.assessment.waits_for == Party.OTHER_WORK and isinstance(item, RunItem):
        return Wait("after subtasks", "its subtasks")
    return None if item.assessment.waits_for == Party.AGENT else Wait("needs you", "you")

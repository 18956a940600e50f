"""Sends work that cannot land back to its agent, with instructions."""

import shlex
from collections.abc import Sequence
from itertools import takewhile

from spectask_core.code.applying import apply_to_tree, note_bases
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.merging import merged, target_in
from spectask_core.code.patch import FilePatch
from spectask_core.code.shifts import writing_for
from spectask_core.code.status import versions_in
from spectask_core.code.versions import printable_path
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import Author
from spectask_core.items.run import RunItem
from spectask_core.items.workflow import ExecuteTaskItem
from spectask_core.landing.plan import LandingRun, Plan
from spectask_core.project.config import Config
from spectask_core.storage.events import AUTOMATIC
from spectask_core.storage.repository import main_checkout
from spectask_core.supervision.actions.base import Request
from spectask_core.supervision.actions.perform import perform
from spectask_core.supervision.actions.reject import REJECT
from spectask_core.supervision.actions.reopen import REOPEN
from spectask_core.supervision.checks import CheckResult
from spectask_core.supervision.code_under_test import EDITED
from spectask_core.supervision.waking import agents_for
from spectask_core.wording import abridged, printable_command

_LEAVE_GIT = "Leave them uncommitted, because others work in this checkout too."


class SentBack(Refusal):
    """Raised when nothing has landed and the work has gone back to its agent."""

    needs_agent = False  # the work has no live agent, and a new one can be started on it


def _has_own_branch(plan: Plan) -> bool:
    """Returns whether the agent can commit and merge without touching the person's checkout."""
    trees = filter(None, map(plan.home.sibling, plan.patch.trees))
    main = main_checkout(plan.home)
    return bool(plan.branch) and not any(
        each == main or each.branch() == plan.target for each in trees
    )


def send_back_for_conflict(run: LandingRun, paths: Sequence[str]) -> SentBack:
    """Sends the work back to resolve a conflict with its target. Returns the error to raise."""
    plan = run.plan
    names = abridged(map(printable_path, paths), most=50)
    cause = f"It conflicts with {plan.target} in {names}"
    if plan.branch and not _has_own_branch(plan):
        what_to_do = f"Rework your edits there so that they also fit {plan.target}. {_LEAVE_GIT}"
    elif plan.branch:
        what_to_do = _merging(plan.remotes.target if plan.remotes else plan.branch.name)
    else:
        _require_tries_left(run, cause)  # or the markers would stay, and nobody be told
        _mark_conflicts(plan, paths)
        what_to_do = (
            "Both versions are now in those files in your work tree. Resolve the conflict markers."
        )
    comment = f"{cause}. {what_to_do} Change nothing else, and hand it over again."
    return _send_back(run, Request(comment), cause)


def send_back_for_conflict_with_pushed(
    run: LandingRun, branch: str, paths: Sequence[str]
) -> SentBack:
    """Sends the work back over a conflict with others' pushes. Returns the error to raise."""
    names = abridged(map(printable_path, paths), most=50)
    cause = f"It conflicts with what others have pushed to {branch}, in {names}"
    fitting = f"Rework your edits there so that they fit that. {_LEAVE_GIT}"
    what_to_do = _merging(branch) if _has_own_branch(run.plan) else fitting
    return _send_back(run, Request(f"{cause}. {what_to_do} Then hand it over again."), cause)


def _merging(branch: str) -> str:
    return (
        f"In your work tree, commit your work, run `git merge {shlex.quote(branch)}`, "
        "resolve the conflicts and commit."
    )


def _mark_conflicts(plan: Plan, paths: Sequence[str]) -> None:
    """Merges the workflow's versions of these files into the task's tree, with conflict markers.

    The workflow's code is not committed, so the agent could not merge it itself.
    """
    assert isinstance(plan.item, ExecuteTaskItem)
    snapshots = SnapshotCache()
    for tree in filter(None, map(plan.home.sibling, plan.patch.trees - {plan.home.id})):
        own = [each for each in plan.files if each.path in paths and each.work_tree == tree.id]
        theirs = versions_in(plan.home, snapshots.of(plan.home), [each.path for each in own])
        files = [FilePatch(each.path, each.base, theirs[each.path], each.base) for each in own]
        target = target_in(tree, snapshots.of(tree), list(theirs))
        with writing_for(tree, plan.item.code, list(theirs)):
            apply_to_tree(tree, target, merged(plan.store, files, target).tree)
        note_bases(tree, theirs)


def send_back_for_failed_check(run: LandingRun, results: tuple[CheckResult, ...]) -> SentBack:
    """Sends the work back to fix a failed check. Returns the error to raise."""
    plan = run.plan
    target = plan.remotes.target if plan.remotes else plan.target
    cause = f"Merged with {target}, it fails `{printable_command(results[-1].command)}`"
    if results[-1].outcome == EDITED:
        cause += f". {results[-1].output.splitlines()[-1]}"
    merging = f"Commit your work, merge {target} into it, fix" if _has_own_branch(plan) else "Fix"
    comment = f"{cause}. {merging} what the output shows, and hand it over again."
    return _send_back(run, Request(comment, checks=results), cause)


def _require_tries_left(run: LandingRun, cause: str) -> None:
    item = run.plan.item
    config = run.snapshot.workspace_of(item).config
    if run.person.name == AUTOMATIC and not may_send_back(item, config):
        raise Refusal(ErrorCode.NOT_LANDED, f"{cause}, and its agent has had its tries.")


def _send_back(run: LandingRun, request: Request, cause: str) -> SentBack:
    snapshot, item, person = run.snapshot, run.plan.item, run.person
    action = REJECT if isinstance(item, AgentItem) else REOPEN
    _require_tries_left(run, cause)
    try:
        perform(action, item, request, person)
    except Refusal as refusal:
        message = f"{cause}. Nothing has moved, and it was not sent back: {refusal}"
        raise Refusal(refusal.code, message) from None
    agents = [each for each in agents_for(snapshot, item.key) if each.is_live]
    whom = agents[0].name if agents else "be reworked, but its agent is gone"
    sent = SentBack(ErrorCode.NOT_LANDED, f"{cause}. Nothing has moved. It went back to {whom}.")
    sent.needs_agent = not agents and isinstance(item, RunItem | ExecuteTaskItem)
    return sent


def may_send_back(item: Author, config: Config) -> bool:
    """Returns whether spectask may send the work back without asking, under the retry limit.

    A person's own decision resets the count.
    """
    policy = config.failure_policy.verify_failed
    if item.events[-1].changes_code:  # the person changed the code, and may have broken it
        return False
    decisions = (each for each in reversed(item.events) if each.is_decision)
    rounds = takewhile(lambda each: each.actor == AUTOMATIC, decisions)
    sent_back = sum(each.traits.objects for each in rounds)
    return policy.strategy != "escalate" and sent_back < policy.max_retries

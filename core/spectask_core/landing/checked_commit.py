"""Merges an approved patch, and commits it once the hooks and checks have passed."""

from typing import NamedTuple

from msgspec.structs import replace

from spectask_core.code.merging import MergeTarget, merged, target_at
from spectask_core.code.versions import printable_path
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.items.base import Author
from spectask_core.items.snapshot import Snapshot
from spectask_core.landing.checkout import (
    checkout_for,
    plan_update,
)
from spectask_core.landing.committing import (
    BEFORE_COMMIT,
    commit_hooks,
    make_commit,
    require_identity,
    run_hooks,
)
from spectask_core.landing.keep_both import BothKept, with_both_kept
from spectask_core.landing.merged_checks import earlier_pass, run_checks_in
from spectask_core.landing.message import message_for
from spectask_core.landing.plan import LandingRun, Plan
from spectask_core.landing.sending_back import send_back_for_conflict, send_back_for_failed_check
from spectask_core.landing.trial import MergedCode, trial_of
from spectask_core.loading.reading import read_snapshot
from spectask_core.storage.checkpoints import Approval
from spectask_core.storage.git import as_refusals
from spectask_core.supervision.actions.base import not_now
from spectask_core.supervision.actions.land import LAND
from spectask_core.supervision.checks import NOT_FOUND, CheckResult
from spectask_core.wording import abridged, printable_command


class BothAdded(Refusal):
    """Raised for a conflict in which both sides only added lines.

    The work is not sent back, because the person can choose to keep both sides.
    """


class Conflict(NamedTuple):
    paths: tuple[str, ...]
    both: BothKept | None  # if both sides have only added lines

    @property
    def names(self) -> str:
        return abridged(map(printable_path, self.paths))


def conflict_of(plan: Plan) -> Conflict | None:
    """Returns the conflict that landing on the branch now would have, or None. Raises Refusal."""
    tip = plan.remotes or plan.branch
    if plan.landed or tip is None:
        return None
    with as_refusals():
        target = target_at(plan.store, tip.tip)
        result = merged(plan.store, plan.files, target)
        if not result.conflicts:
            return None
        return Conflict(result.conflicts, with_both_kept(plan.store, plan.files, target, result))


def require_same_approval(shown: Plan) -> tuple[Snapshot, Author]:
    """Returns the work as it is now, if its approval is still the one that the plan is for."""
    snapshot = read_snapshot([shown.item.root])
    item = snapshot.find(shown.item.key)
    is_same = (
        isinstance(item, Author)
        and not LAND.refusal(item)
        and _approval_time(item) == shown.approval.time
    )
    if not is_same:
        message = f"{shown.item.target} has changed since you looked, so nothing has landed."
        raise Refusal(ErrorCode.STALE_VIEW, message)
    assert isinstance(item, Author)
    return snapshot, item


def _approval_time(item: Author) -> float:
    """Returns when the patch that would land was approved, or else when the work ended."""
    last = item.landing.approval if item.landing else item.code.end()
    return last.time if last else 0.0


def note_approval(plan: Plan, approval: Approval) -> None:
    with plan.item.code.changing_checkpoints() as record:
        record.replace_approval(replace(approval, is_outdated=False))


def merged_tree(run: LandingRun, target: MergeTarget) -> str:
    """Returns the target's tree with the patch merged in. A conflict sends the work back."""
    plan = run.plan
    result = merged(plan.store, plan.files, target)
    if result.lacking:
        names = abridged(map(printable_path, result.lacking))
        raise not_now(f"The approved content of {names} is no longer there, so nothing has landed.")
    if result.needs_unlanded_edits:
        names = abridged(map(printable_path, result.needs_unlanded_edits))
        message = f"It builds on other edits of {names}, which {plan.target} does not have."
        raise Refusal(ErrorCode.NOT_LANDED, f"{message} Land or commit those first.")
    if not result.conflicts:
        return result.tree
    both = with_both_kept(plan.store, plan.files, target, result) if plan.branch else None
    if not both or plan.choices.send_back:
        raise send_back_for_conflict(run, result.conflicts)
    if not plan.choices.keep_both:
        names = Conflict(result.conflicts, both).names
        raise BothAdded(
            ErrorCode.NOT_LANDED,
            f"It conflicts with {plan.target} in {names}, where both have only added lines.",
        )
    return both.tree


def code_on(run: LandingRun, branch: str, parent: str) -> MergedCode:
    """Returns the patch merged onto the commit `parent`, to be committed to `branch`."""
    plan = run.plan
    require_identity(checkout := checkout_for(plan.home, plan.branch))
    run.progress.say(f"Merging with {plan.target}…", "merging")
    tree = merged_tree(run, target_at(plan.store, parent))
    return MergedCode(checkout, plan.item.root, branch, parent, tree)


def checked_commit(run: LandingRun, code: MergedCode) -> str:
    """Runs the hooks and checks and returns a new commit, or the parent if that has the change.

    If there are no hooks and the code has passed before, nothing is checked out, which saves time
    in a large repository.
    """
    plan, progress = run.plan, run.progress
    if code.tree == target_at(plan.store, code.parent).tree and not code.second_parent:
        return code.parent
    message = message_for(plan)
    has_hooks = not commit_hooks(code.checkout).isdisjoint(BEFORE_COMMIT)
    has_passed = earlier_pass(code, plan.checks) is not None
    if has_hooks or not has_passed:
        if code.checkout.branch() == code.branch:  # refuse early, before the slow checks
            plan_update(plan, code.checkout, code.tree, plan.history.snapshots)
        with trial_of(code, progress) as trial:
            message = run_hooks(trial, code, message, progress) if has_hooks else message
            results = () if has_passed else run_checks_in(trial, code, plan.checks, progress)
        require_passed(run, results)
    progress.say("Committing…", "landing")
    commit = make_commit(code, message)
    progress.raise_if_stopped()
    require_same_approval(plan)
    return commit


def require_passed(run: LandingRun, results: tuple[CheckResult, ...]) -> None:
    """Raises Refusal if a check failed, and sends the work back if the agent can fix that."""
    if results and results[-1].outcome in NOT_FOUND:  # the agent cannot fix a missing program
        message = (
            f"`{printable_command(results[-1].command)}` cannot run in a fresh work tree, so "
            "nothing moved. Have worktrees.setup in the config install what it needs."
        )
        raise Refusal(ErrorCode.IO_ERROR, message)
    if results and not results[-1].passed:
        raise send_back_for_failed_check(run, results)

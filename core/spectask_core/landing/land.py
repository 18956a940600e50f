"""Carrying a landing out: verify, then record, then clean up."""

import time
from typing import NamedTuple

from msgspec.structs import replace

from spectask_core.code.bringing import bring_into
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.merging import MergeTarget, merged, target_at, target_in
from spectask_core.code.shifts import writing_for
from spectask_core.code.status import changes_between
from spectask_core.code.versions import printable_path
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.faults import logged
from spectask_core.items.base import Author, Work
from spectask_core.items.snapshot import Snapshot
from spectask_core.landing.checkout import (
    TargetMoved,
    checkout_for,
    checkout_of,
    move_branch,
    plan_update,
    take_back_half_updates,
)
from spectask_core.landing.committing import (
    BEFORE_COMMIT,
    commit_hooks,
    make_commit,
    require_identity,
    run_hooks,
    run_post_commit,
)
from spectask_core.landing.keep_both import BothKept, with_both_kept
from spectask_core.landing.merged_checks import check_in, earlier_pass
from spectask_core.landing.message import keep_message, message_for
from spectask_core.landing.plan import Plan, find_branch, plan_landing
from spectask_core.landing.pull_request import Remote, new_branch_name, open_pull_request, push
from spectask_core.landing.removal import LOCK, clear_away, finish_removals
from spectask_core.landing.sending_back import after_conflict, after_failed_check
from spectask_core.landing.trial import MergedCode, remove_dead_trials, trial_of
from spectask_core.loading.reading import read_snapshot
from spectask_core.storage.checkpoints import Approval
from spectask_core.storage.events import Actor
from spectask_core.storage.git import as_refusals
from spectask_core.storage.ledger import ledger_in
from spectask_core.supervision.actions.base import Request, not_now
from spectask_core.supervision.actions.land import LAND
from spectask_core.supervision.actions.perform import perform
from spectask_core.supervision.checks import NOT_FOUND, CheckResult, Progress, held_when_free
from spectask_core.supervision.report import report
from spectask_core.supervision.stayed_trees import forget_stayed
from spectask_core.wording import abridged, counted, spelled_out

MOST_TRIES = 5  # of merging and checking, while the target keeps moving


class BothAdded(Refusal):
    """The person can have both sides kept, so the work has not gone back."""


class Conflict(NamedTuple):
    paths: tuple[str, ...]
    both: BothKept | None  # if both sides have only added lines

    @property
    def names(self) -> str:
        return abridged(map(printable_path, self.paths))


def conflict_of(plan: Plan) -> Conflict | None:
    """Returns what the landing would meet on its branch now. Raises Refusal."""
    tip = plan.remote or plan.branch
    if plan.landed or tip is None:
        return None
    with as_refusals():
        target = target_at(plan.store, tip.tip)
        result = merged(plan.store, plan.files, target)
        if not result.conflicts:
            return None
        return Conflict(result.conflicts, with_both_kept(plan.store, plan.files, target, result))


def land(shown: Plan, person: Actor, progress: Progress) -> str:
    """Returns what was done, in words. Raises Refusal."""
    if shown.choices.message:
        keep_message(shown.item, shown.choices.message)
    with as_refusals(), held_when_free(ledger_in(shown.home).path_to_write(LOCK), progress):
        remove_dead_trials(shown.home)
        finish_removals(shown.home)
        take_back_half_updates(shown.home)
        for tries in range(1, MOST_TRIES + 1):
            snapshot, plan = planned_again(shown)
            try:
                done = carry_out(snapshot, plan, person, progress)
                break
            except TargetMoved:
                if tries == MOST_TRIES:
                    raise
                progress.say(f"{plan.target} has moved meanwhile, so it is merged again…")
        keep_message(plan.item, "")
        for tree in filter(None, map(plan.home.sibling, plan.patch.trees)):
            forget_stayed(tree, tree.top)  # this landing decides anew, also to keep it
        branch = plan.branch and find_branch(plan.home, plan.branch.name)
        # Only what the person was told of may go.
        cleared = [
            clear_away(snapshot, plan.item, plan.patch, branch, each, progress)
            for each in shown.leftovers
        ]
    return "; ".join([done, *cleared])


def current(shown: Plan) -> tuple[Snapshot, Author]:
    """Refuses if the person's approval is no longer the one that the plan was made for."""
    snapshot = read_snapshot([shown.item.root])
    item = snapshot.find(shown.item.key)
    is_same = (
        isinstance(item, Author)
        and not LAND.refusal(item)
        and approval_time(item) == shown.approval.time
    )
    if not is_same:
        message = f"{shown.item.target} has changed since you looked, so nothing has landed."
        raise Refusal(ErrorCode.STALE_VIEW, message)
    assert isinstance(item, Author)
    return snapshot, item


def approval_time(item: Author) -> float:
    """Returns when the patch that would land was approved, or else when the work ended."""
    last = item.landing.approval if item.landing else item.code.end()
    return last.time if last else 0.0


def planned_again(shown: Plan) -> tuple[Snapshot, Plan]:
    """An earlier landing may have moved the target since."""
    snapshot, item = current(shown)
    into = shown.branch.name if shown.branch else ""
    plan = plan_landing(
        snapshot, item, replace(shown.choices, into=into, keep=True), SnapshotCache()
    )
    if plan.checks != shown.checks and not plan.landed:
        message = "The checks have changed since you looked, so nothing has landed. Look again."
        raise Refusal(ErrorCode.STALE_VIEW, message)
    return snapshot, plan


def carry_out(snapshot: Snapshot, plan: Plan, person: Actor, progress: Progress) -> str:
    approval = plan.approval
    if plan.landed:
        note(plan, replace(approval, has_joined=bool(plan.item.task_id)))
        return plan.landed
    if plan.remote and approval.pull_request:
        return f"its pull request is open already: {approval.pull_request}"
    hooks = set() if plan.item.task_id else commit_hooks(checkout_for(plan.home, plan.branch))
    if plan.remote:
        done = offer(snapshot, plan, plan.remote, hooks, person, progress)
    elif branch := plan.branch:
        commit = commit_on(snapshot, plan, branch.name, branch.tip, hooks, person, progress)
        if commit != branch.tip:
            move_branch(plan, commit)
        note(plan, replace(approval, target=branch.name, tip=branch.tip, commit=commit))
        if commit == branch.tip:
            return f"it is on {branch.name} already, in {commit[:10]}"
        done = f"landed on {branch.name} as {commit[:10]}"
        if "post-commit" in hooks and (checkout := checkout_of(plan.home, branch)):
            run_post_commit(checkout, progress)
    else:
        join_workflow(snapshot, plan, person, progress)
        note(plan, replace(approval, has_joined=True))
        done = "landed in its workflow's tree"
    if plan.checks:
        done += f", with {counted(len(plan.checks), 'check')} passed"
    with logged("Recording a landing", Refusal):  # the ledger has it, whatever the file has
        perform(LAND, plan.item, Request(landed=done), person)
    return done


def note(plan: Plan, approval: Approval) -> None:
    with plan.item.code.changing_checkpoints() as record:
        record.replace_approval(replace(approval, is_outdated=False))


def merged_tree(snapshot: Snapshot, plan: Plan, target: MergeTarget, person: Actor) -> str:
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
        raise after_conflict(snapshot, plan, result.conflicts, person)
    if not plan.choices.keep_both:
        names = Conflict(result.conflicts, both).names
        raise BothAdded(
            ErrorCode.NOT_LANDED,
            f"It conflicts with {plan.target} in {names}, where both have only added lines.",
        )
    return both.tree


def commit_on(
    snapshot: Snapshot,
    plan: Plan,
    branch: str,
    parent: str,
    hooks: set[str],
    person: Actor,
    progress: Progress,
) -> str:
    """Returns the checked commit, or the parent if that has all of the change.

    Without hooks, code that has passed needs no files, and costs nothing in a large repository.
    """
    require_identity(checkout := checkout_for(plan.home, plan.branch))
    progress.say(f"Merging with {plan.target}…", "merging")
    target = target_at(plan.store, parent)
    if (tree := merged_tree(snapshot, plan, target, person)) == target.tree:
        return parent
    code = MergedCode(checkout, plan.item.root, branch, parent, tree)
    message = message_for(plan)
    has_hooks = not hooks.isdisjoint(BEFORE_COMMIT)
    has_passed = earlier_pass(code, plan.checks) is not None
    if has_hooks or not has_passed:
        if checkout.branch() == branch:  # before the checks take their time
            plan_update(plan, checkout, tree, plan.history.snapshots)
        with trial_of(code, progress) as trial:
            message = run_hooks(trial, code, message, progress) if has_hooks else message
            results = () if has_passed else check_in(trial, code, plan.checks, progress)
        require_passed(snapshot, plan, results, person)
    progress.say("Committing…", "landing")
    commit = make_commit(code, message)
    progress.require_going_on()
    current(plan)
    return commit


def require_passed(
    snapshot: Snapshot, plan: Plan, results: tuple[CheckResult, ...], person: Actor
) -> None:
    if results and results[-1].outcome in NOT_FOUND:  # which the agent can do nothing about
        message = (
            f"`{spelled_out(results[-1].command)}` cannot run in a fresh work tree, so nothing "
            "moved. Have worktrees.setup in the config install what it needs."
        )
        raise Refusal(ErrorCode.IO_ERROR, message)
    if results and not results[-1].passed:
        raise after_failed_check(snapshot, plan, results, person)


def join_workflow(snapshot: Snapshot, plan: Plan, person: Actor, progress: Progress) -> None:
    def target_now() -> MergeTarget:
        paths = None if plan.checks else [file.path for file in plan.files]
        return target_in(plan.home, SnapshotCache().of(plan.home), paths)

    progress.say("Merging with its workflow's tree…", "merging")
    target = target_now()
    tree = merged_tree(snapshot, plan, target, person)
    code = MergedCode(plan.home, plan.item.root, plan.home.branch(), target.commit, tree)
    if earlier_pass(code, plan.checks) is None:
        with trial_of(code, progress) as trial:
            results = check_in(trial, code, plan.checks, progress)
        require_passed(snapshot, plan, results, person)
        current(plan)
        target = target_now()  # its agents may have gone on with other files
        tree = merged_tree(snapshot, plan, target, person)
    progress.require_going_on()
    assert isinstance(plan.item, Work)
    paths = list(changes_between(plan.store, plan.home, target.tree, tree))
    with writing_for(plan.home, plan.item.code, paths):
        bring_into(plan.home, target, tree)


def offer(
    snapshot: Snapshot,
    plan: Plan,
    remote: Remote,
    hooks: set[str],
    person: Actor,
    progress: Progress,
) -> str:
    """The work goes on waiting, until a pull brings it to the branch."""
    approval = plan.approval
    if not approval.pushed_to:
        name = new_branch_name(plan.home, remote, plan.item.target)
        commit = commit_on(snapshot, plan, name, remote.tip, hooks, person, progress)
        if commit == remote.tip:
            raise not_now(f"The remote's {plan.target} has this change already. Pull it.")
        push(plan.home, remote, commit, name, progress)
        note(plan, approval := replace(approval, pushed_to=name))
    title, _, body = message_for(plan).partition("\n")
    text = report(snapshot, plan.item, 0.0, time.time()) if isinstance(plan.item, Work) else body
    address = open_pull_request(plan.home, remote, approval.pushed_to, title, text, progress)
    note(plan, replace(approval, pull_request=address))
    return f"pull request opened: {address}"

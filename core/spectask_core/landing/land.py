"""Carrying a landing out: verify, then record, then clean up."""

import time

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
    checkout_of,
    move_branch,
    plan_update,
    take_back_half_updates,
)
from spectask_core.landing.leftovers import clear_away, finish_removals
from spectask_core.landing.plan import Plan, find_branch, message_for, plan_landing
from spectask_core.landing.pull_request import Remote, open_pull_request, push
from spectask_core.landing.sending_back import after_conflict, after_failed_check
from spectask_core.landing.trial import (
    CheckFailed,
    check_in_trial,
    checked_commit,
    remove_trial_trees,
    require_identity,
)
from spectask_core.loading.reading import read_snapshot
from spectask_core.storage.checkpoints import Approval
from spectask_core.storage.events import Actor
from spectask_core.storage.git import as_refusals
from spectask_core.storage.ledger import ledger_in
from spectask_core.supervision.actions.base import Request, not_now
from spectask_core.supervision.actions.land import LAND
from spectask_core.supervision.actions.perform import perform
from spectask_core.supervision.checks import Progress, held_when_free
from spectask_core.supervision.report import report
from spectask_core.wording import abridged, counted

LOCK = ".landing.flock"  # in the ledger


def land(shown: Plan, person: Actor, progress: Progress) -> str:
    """Returns what was done, in words. Raises Refusal."""
    with as_refusals(), held_when_free(ledger_in(shown.home).path_to_write(LOCK), progress):
        remove_trial_trees(shown.home)
        finish_removals(shown.home)
        take_back_half_updates(shown.home)
        snapshot, plan = planned_again(shown)
        try:
            done = carry_out(snapshot, plan, person, progress)
        except CheckFailed as failed:
            raise after_failed_check(snapshot, plan, failed.results, person) from None
        branch = plan.branch and find_branch(plan.home, plan.branch.name)
        # Only what the person was told of may go.
        cleared = [
            clear_away(snapshot, plan.history, plan.patch, branch, each, progress)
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
    if plan.remote:
        done = offer(snapshot, plan, plan.remote, person, progress)
    elif branch := plan.branch:
        commit = commit_on(snapshot, plan, branch.tip, person, progress)
        if commit != branch.tip:
            move_branch(plan, commit)
        note(plan, replace(approval, target=branch.name, tip=branch.tip, commit=commit))
        if commit == branch.tip:
            return f"it is on {branch.name} already, in {commit[:10]}"
        done = f"landed on {branch.name} as {commit[:10]}"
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
    if result.conflicts:
        raise after_conflict(snapshot, plan, result.conflicts, person)
    return result.tree


def commit_on(
    snapshot: Snapshot, plan: Plan, parent: str, person: Actor, progress: Progress
) -> str:
    """Returns the checked commit, or the parent if that has all of the change."""
    require_identity(plan.home)
    progress.say(f"Merging with {plan.target}…")
    target = target_at(plan.store, parent)
    if (tree := merged_tree(snapshot, plan, target, person)) == target.tree:
        return parent
    checkout = checkout_of(plan.home, plan.branch) if plan.branch and not plan.remote else None
    if checkout and plan.checks:  # before the checks take their time
        plan_update(plan, checkout, tree, plan.history.snapshots)
    commit = checked_commit(plan, parent, tree, message_of(plan), progress)
    progress.require_going_on()
    current(plan)
    return commit


def message_of(plan: Plan) -> str:
    return plan.choices.message.strip() or message_for(plan, is_read=False)


def join_workflow(snapshot: Snapshot, plan: Plan, person: Actor, progress: Progress) -> None:
    def target_now() -> MergeTarget:
        paths = None if plan.checks else [file.path for file in plan.files]
        return target_in(plan.home, SnapshotCache().of(plan.home), paths)

    progress.say("Merging with its workflow's tree…")
    target = target_now()
    tree = merged_tree(snapshot, plan, target, person)
    if plan.checks:
        check_in_trial(plan, target.commit, tree, progress)
        current(plan)
        target = target_now()  # its agents may have gone on with other files
        tree = merged_tree(snapshot, plan, target, person)
    progress.require_going_on()
    assert isinstance(plan.item, Work)
    paths = list(changes_between(plan.store, plan.home, target.tree, tree))
    with writing_for(plan.home, plan.item.code, paths):
        bring_into(plan.home, target, tree)


def offer(snapshot: Snapshot, plan: Plan, remote: Remote, person: Actor, progress: Progress) -> str:
    """The work goes on waiting, until a pull brings it to the branch."""
    approval = plan.approval
    if not approval.pushed_to:
        if (commit := commit_on(snapshot, plan, remote.tip, person, progress)) == remote.tip:
            raise not_now(f"The remote's {plan.target} has this change already. Pull it.")
        pushed_to = push(plan.home, remote, commit, plan.item.target, progress)
        note(plan, approval := replace(approval, pushed_to=pushed_to))
    title, _, body = message_of(plan).partition("\n")
    text = report(snapshot, plan.item, 0.0, time.time()) if isinstance(plan.item, Work) else body
    address = open_pull_request(plan.home, remote, approval.pushed_to, title, text, progress)
    note(plan, replace(approval, pull_request=address))
    return f"pull request opened: {address}"

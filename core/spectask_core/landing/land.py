"""Carrying a landing out: verify, then record, then clean up."""

import time

from msgspec.structs import replace

from spectask_core.code.branches import find_branch
from spectask_core.code.bringing import bring_into
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.diffs import printable_path
from spectask_core.code.merging import Ground, ground_at, ground_in, merged
from spectask_core.code.parcel import Parcel, with_contents
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.faults import logged
from spectask_core.items.base import Author, Work
from spectask_core.items.snapshot import Snapshot
from spectask_core.landing.checkout import files_in_place, move_branch
from spectask_core.landing.leftovers import clear_away, finish_removals
from spectask_core.landing.plan import Plan, landing_of, message_for, plan_landing
from spectask_core.landing.pull_request import Remote, open_pull_request, push
from spectask_core.landing.sending_back import after_conflict, after_failed_check
from spectask_core.landing.trial import (
    CheckFailed,
    check_in_trial,
    checked_commit,
    remove_trial_trees,
    require_identity,
)
from spectask_core.loading.reading import read_as_stored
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
        snapshot, plan = planned_again(shown)
        try:
            done = carry_out(snapshot, plan, person, progress)
        except CheckFailed as failed:
            raise after_failed_check(snapshot, plan, failed.results, person) from None
        branch = plan.branch and find_branch(plan.home, plan.branch.name)
        # Only what the person was told of may go.
        cleared = [
            clear_away(snapshot, plan.parcel, branch, each, progress) for each in shown.leftovers
        ]
    return "; ".join([done, *cleared])


def current(shown: Plan) -> tuple[Snapshot, Author]:
    """Refuses if the person's approval is no longer the one that the plan was made for."""
    snapshot = read_as_stored([shown.item.root])
    item = snapshot.find(shown.item.key)
    is_same = (
        isinstance(item, Author)
        and not LAND.refusal(item)
        and landing_of(item).approved_at == shown.landing.approved_at
    )
    if not is_same:
        message = f"{shown.item.target} has changed since you looked, so nothing has landed."
        raise Refusal(ErrorCode.STALE_VIEW, message)
    assert isinstance(item, Author)
    return snapshot, item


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
    if plan.landed:
        note_landed(plan, plan.landing.commit)
        return plan.landed
    if plan.remote and plan.landing.pull_request:
        return f"its pull request is open already: {plan.landing.pull_request}"
    if plan.remote:
        done = offer(snapshot, plan, plan.remote, person, progress)
    elif plan.branch:
        commit = commit_on(snapshot, plan, plan.branch.tip, person, progress)
        move_branch(plan, commit)
        note_landed(plan, commit)
        done = f"landed on {plan.branch.name} as {commit[:10]}"
    else:
        join_workflow(snapshot, plan, person, progress)
        note_landed(plan, "")
        done = "landed in its workflow's tree"
    if plan.checks:
        done += f", with {counted(len(plan.checks), 'check')} passed"
    with logged(
        "Recording a landing", Refusal
    ):  # the ledger has it, whatever has become of the file
        perform(LAND, plan.item, Request(landed=done), person)
    return done


def note_landed(plan: Plan, commit: str) -> None:
    facts = {"is_waiting": False, "has_moved": False, "commit": commit, "target": plan.target}
    plan.item.code.change_landing(lambda _: replace(plan.landing, **facts))


def merged_tree(
    snapshot: Snapshot, plan: Plan, parcel: Parcel, ground: Ground, person: Actor
) -> str:
    result = merged(parcel, ground)
    if result.lacking:
        names = abridged(map(printable_path, result.lacking))
        raise not_now(f"The approved content of {names} is no longer there, so nothing has landed.")
    if result.unfounded:
        names = abridged(map(printable_path, result.unfounded))
        message = f"It builds on other edits of {names}, which {plan.target} does not have."
        raise Refusal(ErrorCode.NOT_LANDED, f"{message} Land or commit those first.")
    if result.conflicts:
        raise after_conflict(snapshot, plan, result.conflicts, person)
    return result.tree


def commit_on(
    snapshot: Snapshot, plan: Plan, parent: str, person: Actor, progress: Progress
) -> str:
    require_identity(plan.home)
    progress.say(f"Merging with {plan.target}…")
    ground = ground_at(plan.parcel.store, parent)
    tree = merged_tree(snapshot, plan, with_contents(plan.parcel, copies=True), ground, person)
    if tree == ground.tree:
        raise not_now(f"The remote's {plan.target} has this change already. Pull it.")
    if not plan.remote and plan.checks:  # before the checks take their time
        files_in_place(plan, tree)
    commit = checked_commit(plan, parent, tree, message_of(plan), progress)
    progress.require_going_on()
    current(plan)
    return commit


def message_of(plan: Plan) -> str:
    return plan.choices.message.strip() or message_for(plan, is_read=False)


def join_workflow(snapshot: Snapshot, plan: Plan, person: Actor, progress: Progress) -> None:
    parcel = with_contents(plan.parcel, copies=True)

    def ground_now() -> Ground:
        shot = SnapshotCache().shot(parcel.store, plan.home).snapshot
        return ground_in(parcel, plan.home, shot, whole=bool(plan.checks), copies=True)

    progress.say("Merging with its workflow's tree…")
    ground = ground_now()
    tree = merged_tree(snapshot, plan, parcel, ground, person)
    if plan.checks:
        check_in_trial(plan, ground.commit, tree, progress)
        current(plan)
        ground = ground_now()  # its agents may have gone on with other files
        tree = merged_tree(snapshot, plan, parcel, ground, person)
    progress.require_going_on()
    bring_into(parcel.store, plan.home, ground, tree)


def offer(snapshot: Snapshot, plan: Plan, remote: Remote, person: Actor, progress: Progress) -> str:
    """The work goes on waiting, until a pull brings it to the branch."""
    landing = replace(plan.landing, is_waiting=True)
    if not landing.pushed_to:
        commit = commit_on(snapshot, plan, remote.tip, person, progress)
        landing = replace(
            landing, pushed_to=push(plan.home, remote, commit, plan.item.target, progress)
        )
        plan.item.code.change_landing(lambda _: landing)
    title, _, body = message_of(plan).partition("\n")
    text = report(snapshot, plan.item, 0.0, time.time()) if isinstance(plan.item, Work) else body
    address = open_pull_request(plan.home, remote, landing.pushed_to, title, text, progress)
    plan.item.code.change_landing(lambda _: replace(landing, pull_request=address))
    return f"pull request opened: {address}"

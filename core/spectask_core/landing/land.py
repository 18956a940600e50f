"""Carries out a landing: verifies it, records it, and then cleans up."""

from msgspec.structs import replace

from spectask_core.code.applying import apply_to_tree
from spectask_core.code.branches import Branch
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.landed import branch_landed_on
from spectask_core.code.merging import MergeTarget, target_in
from spectask_core.code.shifts import writing_for
from spectask_core.code.status import changes_between
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.faults import logged
from spectask_core.items.base import Work
from spectask_core.items.snapshot import Snapshot
from spectask_core.landing.checked_commit import (
    checked_commit,
    code_on,
    merged_tree,
    note_approval,
    require_passed,
    require_same_approval,
)
from spectask_core.landing.checkout import (
    TargetMoved,
    checkout_of,
    move_branch,
    take_back_half_updates,
)
from spectask_core.landing.committing import (
    commit_hooks,
    run_post_commit,
)
from spectask_core.landing.merged_checks import checked
from spectask_core.landing.message import keep_description, keep_message
from spectask_core.landing.plan import LandingRun, Plan, find_branch, plan_landing
from spectask_core.landing.pull_requests.opening import offer
from spectask_core.landing.removal import LOCK, clear_away, finish_removals, remove_after_merge
from spectask_core.landing.trial import MergedCode, remove_dead_trials
from spectask_core.storage.events import Actor
from spectask_core.storage.git import as_refusals
from spectask_core.storage.ledger import ledger_in
from spectask_core.supervision.actions.base import Request
from spectask_core.supervision.actions.land import LAND
from spectask_core.supervision.actions.perform import perform
from spectask_core.supervision.checks import Progress, held_when_free
from spectask_core.supervision.stayed_trees import forget_stayed
from spectask_core.wording import counted

_MOST_TRIES = 5  # of merging and checking, while the target keeps moving


def land(shown: Plan, person: Actor, progress: Progress) -> str:
    """Lands the plan that the person was shown, and returns a summary. Raises Refusal."""
    if shown.choices.message:
        keep_message(shown.item, shown.choices.message)
    with as_refusals(), held_when_free(ledger_in(shown.home).path_to_write(LOCK), progress):
        remove_dead_trials(shown.home)
        finish_removals(shown.home)
        take_back_half_updates(shown.home)
        for tries in range(1, _MOST_TRIES + 1):
            snapshot, plan = _planned_again(shown)
            try:
                done = _carry_out(LandingRun(snapshot, plan, person, progress))
                break
            except TargetMoved:
                if tries == _MOST_TRIES:
                    raise
                progress.say(f"{plan.target} has moved meanwhile, so it is merged again…")
        keep_message(plan.item, "")
        keep_description(plan.item, "")
        for tree in filter(None, map(plan.home.sibling, plan.patch.trees)):
            forget_stayed(tree, tree.top)  # this landing decides again whether the tree stays
        # Remove only what the person was shown, so use `shown` and not the new plan.
        if plan.remotes:
            remove_after_merge(plan.item, shown.leftovers)
            return done
        branch = plan.branch and find_branch(plan.home, plan.branch.name)
        branch = branch_landed_on(plan.home, plan.approval) if plan.approval.merged_as else branch
        cleared = [
            clear_away(snapshot, plan.item, plan.patch, branch, each, progress)
            for each in shown.leftovers
        ]
    return "; ".join([done, *cleared])


def _planned_again(shown: Plan) -> tuple[Snapshot, Plan]:
    """Makes the plan anew, since an earlier landing may have moved the target."""
    snapshot, item = require_same_approval(shown)
    into = shown.branch.name if shown.branch else ""
    choices = replace(shown.choices, into=into, keep=True, as_pull_request=bool(shown.remotes))
    plan = plan_landing(snapshot, item, choices, SnapshotCache())
    if plan.checks != shown.checks and not plan.landed:
        message = "The checks have changed since you looked, so nothing has landed. Look again."
        raise Refusal(ErrorCode.STALE_VIEW, message)
    if plan.opens_request and not shown.opens_request:  # nobody has seen its text
        message = "Its pull request has been merged or closed, so nothing was pushed. Look again."
        raise Refusal(ErrorCode.STALE_VIEW, message)
    return snapshot, plan


def _carry_out(run: LandingRun) -> str:
    plan, approval = run.plan, run.plan.approval
    if plan.landed:
        note_approval(plan, replace(approval, has_joined=bool(plan.item.task_id)))
        return plan.landed
    if plan.request and approval.pull_request:
        return f"its pull request is open already: {approval.pull_request}"
    if plan.remotes:
        done = offer(run, plan.remotes)
    elif branch := plan.branch:
        commit = _commit_to(run, branch)
        if commit == branch.tip:
            return f"it is on {branch.name} already, in {commit[:10]}"
        done = f"landed on {branch.name} as {commit[:10]}"
    else:
        _join_workflow(run)
        done = "landed in its workflow's tree"
    if plan.checks:
        done += f", with {counted(len(plan.checks), 'check')} passed"
    with logged("Recording a landing", Refusal):  # it is in the ledger even if this fails
        perform(LAND, plan.item, Request(landed=done), run.person)
    return done


def _commit_to(run: LandingRun, branch: Branch) -> str:
    """Commits the change to the branch, and returns the commit that has it."""
    plan = run.plan
    commit = checked_commit(run, code_on(run, branch.name, branch.tip))
    if commit != branch.tip:
        move_branch(plan, commit)
    note_approval(plan, replace(plan.approval, target=branch.name, tip=branch.tip, commit=commit))
    checkout = checkout_of(plan.home, branch) if commit != branch.tip else None
    if checkout and "post-commit" in commit_hooks(checkout):
        run_post_commit(checkout, run.progress)
    return commit


def _join_workflow(run: LandingRun) -> None:
    plan, progress = run.plan, run.progress

    def target_now() -> MergeTarget:
        paths = None if plan.checks else [file.path for file in plan.files]
        return target_in(plan.home, SnapshotCache().of(plan.home), paths)

    progress.say("Merging with its workflow's tree…", "merging")
    target = target_now()
    tree = merged_tree(run, target)
    if plan.checks:
        code = MergedCode(plan.home, plan.item.root, plan.home.branch(), target.commit, tree)
        require_passed(run, checked(code, plan.checks, progress))
        require_same_approval(plan)
        target = target_now()  # its agents may have gone on with other files
        tree = merged_tree(run, target)
    progress.raise_if_stopped()
    assert isinstance(plan.item, Work)
    paths = list(changes_between(plan.store, plan.home, target.tree, tree))
    with writing_for(plan.home, plan.item.code, paths):
        apply_to_tree(plan.home, target, tree)
    note_approval(plan, replace(plan.approval, has_joined=True))

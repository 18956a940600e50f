"""Adds rework to a pull request's branch as one more commit, keeping what others have pushed."""

from spectask_core.code.branches import is_ancestor, merge_base, tip_of
from spectask_core.code.made_trees import made_tree
from spectask_core.code.merging import merged, merged_trees, target_at
from spectask_core.code.patch import load_patch, with_contents
from spectask_core.landing.checked_commit import code_on
from spectask_core.landing.plan import LandingRun
from spectask_core.landing.pull_requests.remotes import Remotes
from spectask_core.landing.sending_back import send_back_for_conflict_with_pushed
from spectask_core.landing.trial import MergedCode
from spectask_core.storage.checkpoints import Approval


def code_with_rework(run: LandingRun, remotes: Remotes, pushed: Approval, head: str) -> MergedCode:
    """Returns `head` with the difference between the pushed patch and the approved one.

    Raises GitFailed or Refusal.
    """
    plan, store = run.plan, run.plan.store
    code = code_on(run, pushed.pushed_to, remotes.tip)  # a conflict sends the work back
    base = merge_base(store, head, remotes.tip)
    on_base = merged(store, plan.files, target_at(store, base))
    forks = {merge_base(store, each.fork, remotes.tip) for each in plan.files}
    is_on_base = all(not each or is_ancestor(store, each, base) for each in forks)
    if is_on_base and not (on_base.troubled or plan.choices.keep_both):
        code = code._replace(tree=on_base.tree)
    elif base != remotes.tip:  # as a merge, or the request would show the target's commits too
        code = code._replace(second_parent=remotes.tip)
    if _has_merged(run, head):
        return code._replace(parent=head)
    earlier = with_contents(plan.home, load_patch(plan.home, pushed.patch)).landing_files
    before = merged(store, earlier, target_at(store, base))
    result = merged_trees(store, before.tree, code.tree, target_at(store, head).tree)
    if paths := result.conflicts or sorted(before.troubled):
        raise send_back_for_conflict_with_pushed(run, f"{remotes.push}/{pushed.pushed_to}", paths)
    return code._replace(parent=head, tree=result.tree)


def _has_merged(run: LandingRun, head: str) -> bool:
    """Returns whether the agent has merged the branch, so that the approved patch has all of it."""
    plan = run.plan
    trees = filter(None, map(plan.home.sibling, plan.patch.trees))
    tips = (tip_of(each, f"refs/heads/{each.branch()}") for each in trees if made_tree(each))
    return any(is_ancestor(plan.store, head, each) for each in tips)

"""Plans a landing. Making a plan moves nothing."""

import os
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from spectask_core.code.branches import Branch, branch_named
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.history import History
from spectask_core.code.landed import files_stuck_in_nested, landed_commit
from spectask_core.code.merging import require_modern_git
from spectask_core.code.patch import HIDDEN, NESTED, FilePatch, Patch, load_patch, with_contents
from spectask_core.code.store import ContentStore
from spectask_core.code.versions import printable_path
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.items.base import Author, Item
from spectask_core.items.snapshot import Snapshot
from spectask_core.items.workflow import ExecuteTaskItem
from spectask_core.landing.approved import approval_to_land, as_approved
from spectask_core.landing.leftovers import Leftover, leftovers_of
from spectask_core.landing.pull_requests.remotes import Remotes, find_remotes
from spectask_core.project.settings import commands_in_force
from spectask_core.sessions.caller import require_person
from spectask_core.storage.checkpoints import Approval
from spectask_core.storage.events import Actor, in_force
from spectask_core.storage.files import content_of
from spectask_core.storage.gh import require_gh
from spectask_core.storage.git import as_refusals
from spectask_core.storage.repository import WorkTree, first_line
from spectask_core.supervision.actions.base import not_now
from spectask_core.supervision.actions.land import LAND
from spectask_core.supervision.checks import Progress
from spectask_core.supervision.code_under_test import trees_named
from spectask_core.supervision.pull_requests import PullRequest, pull_request_of
from spectask_core.traits import Act
from spectask_core.wording import abridged, printable_command

_OPERATIONS = {
    "MERGE_HEAD": "A merge",
    "rebase-merge": "A rebase",
    "rebase-apply": "A rebase",
    "CHERRY_PICK_HEAD": "A cherry-pick",
    "REVERT_HEAD": "A revert",
}


class Choices(Struct, frozen=True):
    """The options that the person has chosen for a landing."""

    into: str = ""
    message: str = ""
    keep: bool = False
    as_pull_request: bool | None = None  # None leaves it to the config, or an earlier request
    own_checks_only: bool = False
    keep_both: bool = False  # these two settle a conflict in which both sides only added lines
    send_back: bool = False
    description: str = ""  # of a pull request: its title, and then its text
    is_draft: bool = False


class Plan(Struct, frozen=True):
    item: Author
    choices: Choices
    history: History
    approval: Approval
    patch: Patch
    files: tuple[FilePatch, ...]  # the patch's, on the base that their tree has now
    branch: Branch | None  # None for an execute task, which lands in its workflow's tree
    remotes: Remotes | None  # if it goes to a pull request
    request: PullRequest | None  # the open one to which it goes
    landed: str  # in words, if the change is there already
    own_checks: tuple[str, ...]
    agents_checks: tuple[str, ...]
    leftovers: tuple[Leftover, ...]

    @property
    def home(self) -> WorkTree:
        return self.history.home

    @property
    def store(self) -> ContentStore:
        return self.history.store

    @property
    def target(self) -> str:
        return self.branch.name if self.branch else f"the work tree {self.home.top}"

    @property
    def opens_request(self) -> bool:
        return self.remotes is not None and self.request is None

    @property
    def checks(self) -> tuple[str, ...]:
        return (*self.own_checks, *self.agents_checks)


def plan_landing(
    snapshot: Snapshot, item: Item, choices: Choices, snapshots: SnapshotCache
) -> Plan:
    """Returns what landing the item would do. Raises Refusal if it cannot land."""
    LAND.rule_for(item)
    assert isinstance(item, Author)
    require_person(item.root)
    if item.code.home is None:
        raise Refusal(ErrorCode.INVALID_PARAMS, f"Landing needs git, and {item.root} has none.")
    require_modern_git()
    with as_refusals():
        return _planned(snapshot, item, choices, snapshots)


def _planned(snapshot: Snapshot, item: Author, choices: Choices, snapshots: SnapshotCache) -> Plan:
    history = History(item.code, snapshots, is_recorded=True)
    home = history.home
    approval = approval_to_land(item, history)
    patch = load_patch(home, approval.patch)
    if approval.is_empty:
        where = " outside its workflow's work tree" if item.task_id else ""
        raise not_now(f"It has changed no file{where} that git would commit.")
    branch = remotes = None
    request = pull_request_of(item)
    request = None if request and request.is_closed else request
    if item.task_id:
        _require_task_may_land(item, choices)
        landed = "" if item.waits_to_land else "its code is in its workflow's tree already"
    else:
        branch = find_branch(home, choices.into or approval.target)
        tip = approval.tip if branch.name == approval.target else branch.tip
        commit = landed_commit(home, replace(approval, target=branch.name, tip=tip))
        has_had_one = any(each.pull_request for each in item.code.stored.approvals)
        is_usual = has_had_one or snapshot.workspace_of(item).config.landing.pull_request
        is_wanted = (
            is_usual and not commit if choices.as_pull_request is None else choices.as_pull_request
        )
        if is_wanted and not approval.merged_as:
            require_gh()
            remotes, commit = find_remotes(home, branch.name), ""
        landed = commit and f"it is on {branch.name} already, in {commit[:10]}"
        if landed:
            approval = replace(approval, target=branch.name, tip=tip, commit=commit)
    files = patch.landing_files
    if not landed:
        require_no_operation(home, patch, None if remotes else branch)
        _require_nested_are_committed(home, patch, snapshots)
        files = as_approved(item, history, approval, with_contents(home, patch))
    own = () if landed else commands_in_force(item.root).checks.commands
    # An agent could record a trivial command, so its commands run only if the config has no checks.
    recorded = () if landed or own or choices.own_checks_only else item.commands
    agents = tuple(each for each in recorded if not trees_named(each, item.command_folder()))
    leftovers = () if choices.keep else leftovers_of(snapshot, item, history, patch, branch)
    return Plan(
        item,
        choices,
        history,
        approval,
        patch,
        tuple(files),
        branch,
        remotes,
        request if remotes else None,
        landed,
        own,
        agents,
        leftovers,
    )


def find_branch(home: WorkTree, name: str) -> Branch:
    """Returns the local branch of this name. Raises GitFailed, or Refusal if there is none."""
    if not name:
        message = "The work was done on no branch. Name one with --into."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    if (branch := branch_named(home, name := name.removeprefix("refs/heads/"))) is None:
        message = f"There is no branch {name}. Name another with --into."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    return branch


def _require_task_may_land(item: Author, choices: Choices) -> None:
    assert isinstance(item, ExecuteTaskItem)
    if choices.into or choices.as_pull_request:
        raise not_now(
            "An execute task lands in its workflow's tree. Land the workflow on a branch."
        )
    if first := [
        each for each in item.task.depends if each in item.owner.assessment.unlanded_tasks
    ]:
        raise not_now(f"It builds on {abridged(first)}. Land that first.")


def require_no_operation(home: WorkTree, patch: Patch, branch: Branch | None) -> None:
    """Raises Refusal if a merge, rebase or the like is under way in the target or a patch's tree.

    A branch that is being rebased is checked out nowhere, but must not move either.
    """
    for tree in home.all_trees():
        rebased = (
            first_line(f"{tree.git_dir}/rebase-{kind}/head-name") for kind in ("merge", "apply")
        )
        is_target = (
            tree.branch() == branch.name or branch.ref in rebased if branch else tree == home
        )
        for name, operation in _OPERATIONS.items() if is_target or tree.id in patch.trees else ():
            if os.path.exists(f"{tree.git_dir}/{name}"):
                raise not_now(f"{operation} is under way in {tree.top}. Finish or abort it first.")


def _require_nested_are_committed(home: WorkTree, patch: Patch, snapshots: SnapshotCache) -> None:
    """Raises Refusal if the patch has edits in a nested repository that no submodule commit has.

    A commit holds only a submodule's commit id, and none of its files.
    """
    stuck = files_stuck_in_nested(patch)
    nested = patch.paths_that_stay_out(NESTED)
    for tree in filter(None, map(home.sibling, patch.trees if nested else ())):
        for folder, inner in snapshots.of(tree).nested.items():
            is_registered = os.fsencode(folder) in content_of(tree.absolute(".gitmodules"))
            inside = (path for path in nested if path.startswith(f"{folder}/"))
            stuck += (
                path
                for path in inside
                if not is_registered or path[len(folder) + 1 :] in inner.files
            )
    if names := abridged(map(printable_path, dict.fromkeys(stuck))):
        raise not_now(
            f"These lie in a repository of their own: {names}. "
            "They land only as a commit of a submodule, so have the agent commit them there."
        )


def _message_predates_drop(plan: Plan) -> bool:
    if plan.landed or plan.choices.message or plan.item.task_id:
        return False
    since = (each for each in in_force(plan.item.events) if each.time > plan.approval.follows)
    telling = [each for each in since if each.commit_message or each.action == Act.DROP]
    return bool(telling) and telling[-1].action == Act.DROP


def in_words(plan: Plan) -> list[str]:
    """Returns what will happen, apart from the checks."""
    size = plan.approval.size
    if plan.landed:
        lines = [f"Nothing is left to land: {plan.landed}."]
    elif plan.request and plan.approval.pull_request:
        lines = [f"Its pull request #{plan.request.number} has all of it already."]
    elif plan.request:
        lines = [f"Pushes the rework to its pull request #{plan.request.number}, as one commit."]
    elif remotes := plan.remotes:
        kind = "draft pull request" if plan.choices.is_draft else "pull request"
        lines = [
            f"Pushes one commit to {remotes.push}, and opens a {kind} on {remotes.target}: {size}."
        ]
    elif plan.branch:
        lines = [f"Makes one commit on {plan.target}: {size}."]
    else:
        lines = [f"Brings its code into {plan.target}, uncommitted: {size}."]
    if (hidden := plan.patch.paths_that_stay_out(HIDDEN)) and not plan.landed:
        lines.append(f"Leaves out what git ignores: {abridged(map(printable_path, hidden))}.")
    if _message_predates_drop(plan):
        lines.append(
            "The commit's message was written before your drop. See that it is still true."
        )
    if not (plan.own_checks or plan.landed or plan.choices.own_checks_only):
        lines += (
            f"Leaves out `{printable_command(each)}`, because it names another work tree."
            for each in plan.item.commands
            if each not in plan.agents_checks
        )
    opening = "After the merge, it" if plan.remotes else "Then"
    return lines + [
        each.in_words(opening, awaits_merge=bool(plan.remotes)) for each in plan.leftovers
    ]


class LandingRun(NamedTuple):
    snapshot: Snapshot
    plan: Plan
    person: Actor
    progress: Progress

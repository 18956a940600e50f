"""What a landing would do. Making a plan moves nothing."""

import os

from msgspec import Struct
from msgspec.structs import replace

from spectask_core.code.branches import Branch, find_branch, target_name
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.change import Change
from spectask_core.code.diffs import printable_path
from spectask_core.code.landed import commit_holding, tree_holds
from spectask_core.code.later_edits import later_versions, take_in_later_edits
from spectask_core.code.merging import merge_base, require_modern_git
from spectask_core.code.parcel import Parcel, approved_parcel
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import Author, Item
from spectask_core.items.execute_task import ExecuteTaskItem
from spectask_core.items.snapshot import Snapshot
from spectask_core.landing.leftovers import Leftover, leftovers_of
from spectask_core.landing.pull_request import Remote, find_remote
from spectask_core.project.settings import commands_in_force
from spectask_core.sessions.caller import require_person
from spectask_core.sessions.turn_ends import sum_up_session
from spectask_core.sessions.turn_texts import TurnText, read_turn
from spectask_core.sessions.turns import Turns
from spectask_core.storage.files import content_of
from spectask_core.storage.git import as_refusals
from spectask_core.storage.landings import Landing
from spectask_core.storage.repository import WorkTree, first_line
from spectask_core.supervision.actions.base import not_now
from spectask_core.supervision.actions.land import LAND
from spectask_core.wording import abridged, shortened

LONGEST_TITLE = 72
OPERATIONS = {
    "MERGE_HEAD": "A merge",
    "rebase-merge": "A rebase",
    "rebase-apply": "A rebase",
    "CHERRY_PICK_HEAD": "A cherry-pick",
    "REVERT_HEAD": "A revert",
}


class Choices(Struct, frozen=True):
    """What the person asks for."""

    into: str = ""
    message: str = ""
    keep: bool = False
    as_pull_request: bool = False
    own_checks_only: bool = False


class Plan(Struct, frozen=True):
    item: Author
    choices: Choices
    landing: Landing
    parcel: Parcel
    change: Change
    branch: Branch | None  # None for an execute task, which lands in its workflow's tree
    remote: Remote | None
    landed: str  # in words, if the change is there already
    own_checks: tuple[str, ...]
    agents_checks: tuple[str, ...]
    leftovers: tuple[Leftover, ...]

    @property
    def home(self) -> WorkTree:
        return self.parcel.store.home

    @property
    def target(self) -> str:
        return self.branch.name if self.branch else f"the work tree {self.home.top}"

    @property
    def checks(self) -> tuple[str, ...]:
        return (*self.own_checks, *self.agents_checks)


class CodeHasMoved(Refusal):
    """The difference now waits for a review."""


def plan_landing(
    snapshot: Snapshot, item: Item, choices: Choices, snapshots: SnapshotCache
) -> Plan:
    """Raises Refusal."""
    LAND.rule_for(item)
    assert isinstance(item, Author)
    require_person(item.root)
    if item.code.home is None:
        raise Refusal(ErrorCode.INVALID_PARAMS, f"Landing needs git, and {item.root} has none.")
    require_modern_git()
    with as_refusals():
        return planned(snapshot, item, choices, snapshots)


def planned(snapshot: Snapshot, item: Author, choices: Choices, snapshots: SnapshotCache) -> Plan:
    subject = item.code
    home = subject.home
    assert home is not None
    landing = landing_of(item)
    parcel, change = approved_parcel(subject, landing, snapshots)
    if parcel.is_empty:
        where = " outside its workflow's work tree" if item.task_id else ""
        raise not_now(f"It has changed no file{where} that git would commit.")
    branch = remote = None
    if item.task_id:
        require_task_may_land(item, choices)
        is_there = (item.landing and not landing.is_waiting) or tree_holds(home, parcel, snapshots)
        landed = "its code is in its workflow's tree already" if is_there else ""
    else:
        branch = find_branch(home, choices.into or target_name(subject, landing.since))
        remote = find_remote(home, branch) if choices.as_pull_request else None
        commit = "" if remote else landed_commit(parcel, landing, branch)
        landed = commit and f"it is on {branch.name} already, in {commit[:10]}"
        landing = replace(landing, commit=commit)
    if not landed:
        require_no_operation(home, parcel, None if remote else branch)
        require_as_approved(snapshot, item, parcel, landing, snapshots)
    own = () if landed else commands_in_force(item.root).checks.commands
    recorded = () if landed or choices.own_checks_only else item.commands
    agents = tuple(each for each in recorded if each not in own)
    leftovers = () if choices.keep or remote else leftovers_of(snapshot, parcel, branch, snapshots)
    return Plan(
        item, choices, landing, parcel, change, branch, remote, landed, own, agents, leftovers
    )


def landing_of(item: Author) -> Landing:
    """Work that its agent has completed alone lands as it was then."""
    if item.landing:
        return item.landing
    if end := item.code.end_among():
        return Landing(end.time)
    raise not_now("What it had changed when it ended is not on record, so it cannot be landed.")


def landed_commit(parcel: Parcel, landing: Landing, branch: Branch) -> str:
    if landing.commit and merge_base(parcel.store, landing.commit, branch.tip) == landing.commit:
        return landing.commit
    return commit_holding(parcel, branch.tip)


def require_task_may_land(item: Author, choices: Choices) -> None:
    assert isinstance(item, ExecuteTaskItem)
    if choices.into or choices.as_pull_request:
        raise not_now(
            "An execute task lands in its workflow's tree. Land the workflow on a branch."
        )
    if first := [each for each in item.task.depends if each in item.owner.assessment.stranded]:
        raise not_now(f"It builds on {abridged(first)}. Land that first.")


def require_no_operation(home: WorkTree, parcel: Parcel, branch: Branch | None) -> None:
    """A branch that is being rebased is checked out nowhere, and must not move all the same."""
    for tree in home.all_trees():
        rebased = (
            first_line(f"{tree.git_dir}/rebase-{kind}/head-name") for kind in ("merge", "apply")
        )
        is_target = (
            tree.branch() == branch.name or branch.ref in rebased if branch else tree == home
        )
        for name, operation in OPERATIONS.items() if is_target or tree.id in parcel.trees else ():
            if os.path.exists(f"{tree.git_dir}/{name}"):
                raise not_now(f"{operation} is under way in {tree.top}. Finish or abort it first.")


def require_as_approved(
    snapshot: Snapshot, item: Author, parcel: Parcel, landing: Landing, snapshots: SnapshotCache
) -> None:
    require_nested_are_committed(parcel, snapshots)
    later = later_versions(item.code, parcel, landing.approved_at, snapshots)
    for other in snapshot.waiting_to_land if later else ():
        # Work that followed in the same tree has an approval of its own.
        if other.landing and other.key != item.key and other.code.home:
            for part in approved_parcel(other.code, other.landing, snapshots)[0].parts:
                for path, pair in part.pairs.items():
                    if pair.new.is_same(later.get((part.work_tree, path), pair.old)):
                        later.pop((part.work_tree, path), None)
    if later:
        offer_for_review(item, parcel, landing, snapshots)
        paths = abridged(printable_path(path) for _, path in later)
        message = (
            f"The code has changed since you approved it ({paths}), so nothing has landed. "
            f"Read that with `spectask diff {item.target} --since-review`, and approve it again."
        )
        raise CodeHasMoved(ErrorCode.STALE_VIEW, message)


def offer_for_review(
    item: Author, parcel: Parcel, landing: Landing, snapshots: SnapshotCache
) -> None:
    take_in_later_edits(item.code, parcel, landing.approved_at, snapshots)
    if isinstance(item, AgentItem):
        sum_up_session(Turns([item.key], parcel.store.home, item.root))
    else:
        item.code.change_landing(lambda _: replace(landing, is_waiting=True, has_moved=True))


def require_nested_are_committed(parcel: Parcel, snapshots: SnapshotCache) -> None:
    """A commit holds no more of a submodule than the name of one of its commits."""
    stuck = parcel.stuck
    for part in parcel.parts if parcel.nested else ():
        if tree := parcel.store.home.sibling(part.work_tree):
            for folder, inner in snapshots.shot(parcel.store, tree).snapshot.nested.items():
                is_registered = os.fsencode(folder) in content_of(tree.absolute(".gitmodules"))
                inside = [path for path in parcel.nested if path.startswith(f"{folder}/")]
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


def message_for(plan: Plan, *, is_read: bool) -> str:
    """A session's prompt and closing message are private, unless the person reads them first."""
    item = plan.item
    title, body = item.title or item.target, item.account
    if isinstance(item, AgentItem):
        assert plan.change.story
        turns = (each for lane in plan.change.story.lanes.values() for each in lane if each.turn)
        own = [each.turn for each in turns if each.time > plan.landing.since] if is_read else []
        texts = [read_turn(os.path.dirname(item.key), each) for each in own] or [TurnText()]
        names = abridged(sorted(map(printable_path, plan.parcel.paths)), most=3)
        title, body = texts[0].prompt.strip() or f"Change {names}", texts[-1].message
    opening = title.strip().splitlines()[0]
    return f"{shortened(opening, LONGEST_TITLE)}\n\n{body}".strip()


def in_words(plan: Plan) -> list[str]:
    """Returns what will happen, apart from the checks."""
    size = plan.change.size
    if plan.landed:
        lines = [f"Nothing is left to land: {plan.landed}."]
    elif plan.remote:
        lines = [f"Pushes one commit to {plan.remote.name}, for a pull request: {size}."]
    elif plan.branch:
        lines = [f"Makes one commit on {plan.target}: {size}."]
    else:
        lines = [f"Brings its code into {plan.target}, uncommitted: {size}."]
    if plan.parcel.ignored and not plan.landed:
        lines.append(
            f"Leaves out what git ignores: {abridged(map(printable_path, plan.parcel.ignored))}."
        )
    return lines + [each.in_words for each in plan.leftovers]

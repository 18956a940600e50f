"""Noting that approved work waits to land, and finding that it has landed, by whatever means."""

from msgspec.structs import replace

from spectask_core.code.branches import target_name, tip_of
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.merging import ground_at, ground_in, holds
from spectask_core.code.parcel import Parcel, approved_parcel, with_contents
from spectask_core.code.subject import Subject
from spectask_core.errors import Refusal
from spectask_core.faults import logged
from spectask_core.storage.git import GitFailed, git
from spectask_core.storage.landings import Landing
from spectask_core.storage.repository import WorkTree

MOST_SEARCHED = 30  # commits that touch the work's files
MOST_PATHS = 200
IN_A_TREE = "its workflow's tree"


def note_approval(subject: Subject, time: float, snapshots: SnapshotCache) -> None:
    """`time` is that of the approval's checkpoint. Raises OSError."""
    subject.change_landing(lambda landing: landing.approved_again(time))
    look_for_landing(subject, snapshots)


def look_for_landing(subject: Subject, snapshots: SnapshotCache) -> bool:
    """Returns whether it has found anything new. After a failure the work goes on waiting."""
    known = subject.landing
    if not known.is_waiting:
        return False
    with logged("Looking whether work has landed", GitFailed, OSError, Refusal):
        found = (
            in_its_tree(subject, known, snapshots)
            if subject.part
            else on_its_branch(subject, known, snapshots)
        )
        return subject.change_landing(lambda now: found if now == known else now) != known
    return False


def on_its_branch(subject: Subject, known: Landing, snapshots: SnapshotCache) -> Landing:
    assert subject.home
    name = target_name(subject, known.since)
    tip = tip_of(subject.home, f"refs/heads/{name}")
    if known.size and (name, tip) == (known.target, known.looked_at):
        return known
    parcel, change = approved_parcel(subject, known, snapshots)
    searched = known.looked_at if name == known.target else ""
    commit = commit_holding(parcel, tip, searched) if tip and not parcel.is_empty else ""
    facts = {"target": name, "size": str(change.size), "looked_at": tip, "commit": commit}
    return replace(known, is_waiting=not (commit or parcel.is_empty), **facts)


def in_its_tree(subject: Subject, known: Landing, snapshots: SnapshotCache) -> Landing:
    home = subject.home
    assert home is not None
    parcel, change = approved_parcel(subject, known, snapshots)
    is_waiting = not parcel.is_empty and not tree_holds(home, parcel, snapshots)
    trees = filter(None, map(home.sibling, sorted(parcel.trees)))
    folder = next((each.top for each in trees), "a work tree that was removed")
    return replace(
        known, is_waiting=is_waiting, target=IN_A_TREE, size=str(change.size), folder=folder
    )


def tree_holds(tree: WorkTree, parcel: Parcel, snapshots: SnapshotCache) -> bool:
    snapshot = snapshots.shot(parcel.store, tree).snapshot
    ground = ground_in(parcel, tree, snapshot)
    if holds(ground, with_contents(parcel, copies=False)):
        return True
    return bool(snapshot.head and commit_holding(parcel, snapshot.head))


def commit_holding(parcel: Parcel, tip: str, searched: str = "") -> str:
    """Returns the first commit of the branch that has the change, whatever came after it.

    The commit `searched`, and those before it, are known not to. Raises GitFailed.
    """
    parcel = with_contents(parcel, copies=False)
    store = parcel.store
    known = [searched, *(part.start for part in parcel.parts[:1])]
    options = ("--first-parent", "--reverse", "--ignore-missing", f"--max-count={MOST_SEARCHED}")
    excluded = (f"^{each}" for each in known if each)
    paths = sorted(parcel.paths)[:MOST_PATHS]
    commits = (
        git(store.home.top, "rev-list", *options, tip, *excluded, "--", *paths).decode().split()
    )
    candidates = dict.fromkeys([*commits, tip])
    return next((each for each in candidates if holds(ground_at(store, each), parcel)), "")

"""An approval and a check are about one state of the code, and are refused on any other."""

from spectask_core.code.capture import SnapshotCache
from spectask_core.code.change import Change, Story, moved_between, whole_change
from spectask_core.code.diffs import printable_path
from spectask_core.code.moments import Moment, Occasion
from spectask_core.code.status import versions_in
from spectask_core.code.take_checkpoints import take_checkpoints
from spectask_core.code.versions import ABSENT
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.items.base import Author, Item, Work
from spectask_core.sessions.caller import is_called_by_agent
from spectask_core.storage.git import GitFailed
from spectask_core.storage.repository import WorkTree
from spectask_core.wording import abridged


def note_look(item: Author, snapshots: SnapshotCache) -> None:
    """The person has had the change printed, so an approval by command is bound to that."""
    is_settled = item.code.has_ended and not item.code.landing.has_moved
    if not (is_settled or is_called_by_agent(item.root)):
        take_checkpoints(item.code, [Occasion(Moment.LOOK, item.task_id)], snapshots=snapshots)


def require_code_as_seen(item: Author, shown: Change | None, snapshots: SnapshotCache) -> str:
    """Returns a remark for the decision if the change cannot be told. Raises Refusal."""
    subject = item.code
    is_waiting = subject.is_handed_over or item.waits_to_land or not isinstance(item, Work)
    if subject.home is None or not (shown or is_waiting):
        return ""
    now = whole_change(subject, snapshots)
    if shown and (paths := moved_between(shown.versions, now.versions)):
        message = f"{item.target} changed while you were reading ({abridged(paths)}). Look again."
        raise Refusal(ErrorCode.STALE_VIEW, message)
    if now.story is None:
        return " (warning: its change could not be told)"
    if not shown:
        require_unmoved(item, now.story)
    return ""


def require_unmoved(item: Author, story: Story) -> None:
    """A command shows nothing itself, so it goes by the last `diff`, or else by the hand-over."""
    subject = story.subject
    judged_at = max((each.time for each in subject.judgements()), default=0.0)
    looks = [each for each in subject.marks(Moment.LOOK) if each.time > judged_at]
    moments: tuple[Moment, ...] = (
        (Moment.HANDOVER, Moment.CLAIM) if isinstance(item, Work) else (Moment.REST,)
    )
    moments += (Moment.END,) if subject.has_ended else ()
    agents = [
        each for each in subject.marks(*moments) if each.moment == Moment.END or not each.decision
    ]
    started_at = max((each.time for each in subject.marks(Moment.START)), default=0.0)
    marks = looks or [each for each in agents if each.time > started_at]
    if marks and (paths := story.moved_since(marks[-1].time)):
        since = "your last diff" if looks else "it was handed over"
        message = (
            f"The code has changed since {since} ({abridged(paths)}). "
            f"Read it with `spectask diff {item.target}`, and try again."
        )
        raise Refusal(ErrorCode.STALE_VIEW, message)


def require_code_in_place(item: Item) -> None:
    """A check runs in a work tree, which must have the work's code. Raises Refusal."""
    if not isinstance(item, Author) or (home := item.code.home) is None:
        return
    change = whole_change(item.code)
    place = item.code.place()
    if change.story is None:
        cause = change.notices[0]
    elif place and (tree := home.sibling(place.work_tree)) is None:
        cause = "Its work tree was removed."
    elif place and tree and (paths := not_in_tree(change.story, tree)):
        cause = f"Its work tree no longer has its code ({abridged(paths)})."
    else:
        return
    raise Refusal(
        ErrorCode.STALE_VIEW, f"{cause} A check would run on other code, so none was run."
    )


def not_in_tree(story: Story, tree: WorkTree) -> list[str]:
    try:
        snapshot = story.snapshots.shot(story.store, tree).snapshot
        own = {
            path: pair.new
            for (tree_id, path), pair in story.own_code.items()
            if tree_id == tree.id and pair.is_change
        }
        found = versions_in(tree, snapshot, list(own))
    except GitFailed as failure:
        return [str(failure)]
    hidden = (
        path
        for path in own
        if not found.get(path, ABSENT).mode and path.startswith(snapshot.ignored_folders)
    )
    differing = {path for path, new in own.items() if not new.is_same(found.get(path, ABSENT))}
    return sorted(map(printable_path, differing.difference(hidden)))

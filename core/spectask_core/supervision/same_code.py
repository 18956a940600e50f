"""Refuses an approval or a check if the code is no longer in the state that it is about."""

from spectask_core.code.capture import SnapshotCache
from spectask_core.code.change import (
    Change,
    change_of,
    files_changed_between,
    files_changed_since,
    own_change,
)
from spectask_core.code.history import History
from spectask_core.code.moments import Occasion
from spectask_core.code.patch import files_lacking, load_patch
from spectask_core.code.status import versions_in
from spectask_core.code.store import ContentStore
from spectask_core.code.take_checkpoints import Review, take_checkpoints
from spectask_core.code.versions import printable_path
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import Author, Item, Work
from spectask_core.sessions.caller import is_called_by_agent
from spectask_core.sessions.turn_ends import end_cut_off_turn
from spectask_core.storage.checkpoints import Moment
from spectask_core.storage.git import GitFailed
from spectask_core.storage.repository import MAIN, WorkTree
from spectask_core.wording import abridged


def end_turn_if_cut_off(item: Item) -> None:
    """Ends the turn of an agent that was cut off, so that later edits are not credited to it."""
    if isinstance(item, AgentItem) and item.is_cut_off and (home := item.code.home):
        end_cut_off_turn(item.key, home)


def note_look(item: Author, shown: Change, snapshots: SnapshotCache) -> None:
    """Records the change that was printed for the person, to bind an approval by command to it."""
    if shown.patch and not is_called_by_agent(item.root):
        end_turn_if_cut_off(item)
        look = [Occasion(Moment.LOOK, item.task_id)]
        take_checkpoints(item.code, look, snapshots, review=Review(shown=shown.patch))


def require_code_as_seen(
    item: Author, shown: Change | None, snapshots: SnapshotCache
) -> Review | None:
    """Raises Refusal if the code has changed since the person saw it.

    Returns the review that the decision rests on, or None if the change cannot be computed.
    """
    subject = item.code
    is_handed_over = not isinstance(item, Work) or item.code.is_handed_over or item.waits_to_land
    looks = subject.marks(Moment.LOOK)
    if subject.home is None or not (shown or is_handed_over or looks):
        return Review()
    now = change_of(subject, lambda each: Change(history=each), snapshots, is_recorded=True)
    if shown and (paths := files_changed_between(shown, now)):
        message = f"{item.target} changed while you were reading ({abridged(paths)}). Look again."
        raise Refusal(ErrorCode.STALE_VIEW, message)
    if now.history is None:
        return None
    was_read = bool(shown) or _require_unmoved(item, now.history)
    return Review(checked=now.history, was_read=was_read)


def _require_unmoved(item: Author, history: History) -> bool:
    """Raises Refusal if the code has changed since the last `diff`, or else since the hand-over.

    This is for commands, which show no code themselves. Returns whether there was such a `diff`.
    """
    subject = history.subject
    judged_at = max((each.time for each in subject.judgements()), default=0.0)
    looks = [each for each in subject.marks(Moment.LOOK) if each.time > judged_at]
    moments = (Moment.HANDOVER, Moment.CLAIM) if isinstance(item, Work) else (Moment.REST,)
    agents = [each for each in subject.marks(*moments) if not each.decision]
    agents += subject.marks(Moment.END) if subject.has_ended else ()
    started_at = max((each.time for each in subject.marks(Moment.START)), default=0.0)
    marks = [each for each in looks or agents if each.patch and (looks or each.time > started_at)]
    if marks and (paths := files_changed_since(load_patch(history.home, marks[-1].patch), history)):
        since = "your last diff" if looks else "it was handed over"
        message = (
            f"The code has changed since {since} ({abridged(paths)}). "
            f"Read it with `spectask diff {item.target}`, and try again."
        )
        raise Refusal(ErrorCode.STALE_VIEW, message)
    return bool(looks)


def require_code_in_place(item: Item) -> None:
    """Raises Refusal unless the work tree in which a check would run has the work's code."""
    if not isinstance(item, Author) or (home := item.code.home) is None:
        return
    change = change_of(item.code, own_change)
    place = item.code.place()
    if change.history is None:
        cause = change.notices[0]
    elif place and (tree := home.sibling(place.work_tree or MAIN)) is None:
        cause = "Its work tree was removed."
    elif place and tree and (paths := _not_in_tree(change.history, tree)):
        cause = f"Its work tree no longer has its code ({abridged(paths)})."
    else:
        return
    raise Refusal(
        ErrorCode.STALE_VIEW, f"{cause} A check would run on other code, so none was run."
    )


def _not_in_tree(history: History, tree: WorkTree) -> list[str]:
    files = [each for each in history.patch.landing_files if each.work_tree == tree.id]
    try:
        found = versions_in(tree, history.snapshots.of(tree), [each.path for each in files])
        found = {path: each.in_commit for path, each in found.items()}
        differing = (each for each in files if not each.on_disk.is_same(found[each.path]))
        return list(map(printable_path, files_lacking(ContentStore(tree), differing, found)))
    except GitFailed as failure:
        return [str(failure)]

"""Finds the comments of the last review, and what has become of their lines."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher

from msgspec.structs import replace

from spectask_core.code.change import Change
from spectask_core.code.diffs import text_of_version
from spectask_core.code.history import History
from spectask_core.code.patch import load_patch
from spectask_core.code.take_checkpoints import AS_SEEN
from spectask_core.code.versions import Version
from spectask_core.errors import LedgerDamage
from spectask_core.items.base import Author
from spectask_core.replies import reply_to
from spectask_core.storage.documents import read_document
from spectask_core.storage.events import Event, LineComment, in_force
from spectask_core.storage.git import GitFailed
from spectask_core.supervision.comments import Anchored, anchor, find_file, split_lines

_LONGEST_COMPARED = 5_000  # lines; difflib is quadratic at worst


def earlier_comments(item: Author, change: Change) -> list[Anchored]:
    """Returns the last review's comments at their current lines, with the agent's replies.

    `is_gone` is set on those whose lines have been edited since.
    """
    found: list[Anchored] = []
    for decision in _last_round(item):
        for path in dict.fromkeys(each.path for each in decision.comments):
            comments = [each for each in decision.comments if each.path == path]
            now = _followed(comments, *_then_and_now(item, decision, path, change.history))
            replies = (reply_to(each, decision, item.events) for each in comments)
            found += (replace(each, reply=reply) for each, reply in zip(now, replies, strict=True))
    return found


def _last_round(item: Author) -> list[Event]:
    """Returns the decisions with line comments in the last review round that had any.

    A round is a judgement, with the messages before and after it.
    """
    decisions: list[Event] = []
    has_judgement = False
    for event in reversed(in_force(item.events)):
        if event.is_decision and event.task_id == item.task_id:
            if event.traits.judges:
                if has_judgement and decisions:
                    break
                has_judgement = True
            if event.comments:
                decisions.insert(0, event)
    return decisions


def _then_and_now(
    item: Author, decision: Event, path: str, history: History | None
) -> tuple[list[str] | None, list[str]]:
    """Returns the file's lines as the person saw them, or None if unknown, and as they are now."""
    file = find_file(item, path)
    if history and file not in item.documents():
        marks = (each for each in item.code.marks(*AS_SEEN) if each.decision == decision.uid)
        for mark in marks:
            with suppress(LedgerDamage):  # it is no longer kept
                then = load_patch(history.home, mark.patch).by_path.get(path)
                now = history.patch.by_path.get(path)
                if known := then or now:
                    versions = (each.new if each else known.old for each in (then, now))
                    return _lines_in(history, next(versions)), _lines_in(history, next(versions))
    return None, split_lines(read_document(file).text)


def _lines_in(history: History, version: Version) -> list[str]:
    try:
        return split_lines(text_of_version(history.store, version)) if version.has_lines else []
    except GitFailed:  # it is no longer kept
        return []


def _followed(
    comments: Sequence[LineComment], then: list[str] | None, now: list[str]
) -> Iterator[Anchored]:
    """Yields each comment moved to where its lines are now, by a diff of the two versions.

    Searching for the quote alone could pick another line that reads the same.
    """
    if then is None or max(len(then), len(now)) > _LONGEST_COMPARED:
        yield from (anchor(comment, now) for comment in comments)
        return
    stretches = SequenceMatcher(None, then, now).get_opcodes()
    for comment in comments:
        was = anchor(comment, then)
        if was.is_gone or was.comment != comment:  # it is on removed lines: are they back?
            yield Anchored(comment, anchor(comment, now).is_gone != was.is_gone)
            continue
        tag, start, end, new_start, _ = next(
            each for each in stretches if each[1] < comment.line <= each[2]
        )
        moved = replace(
            comment,
            line=comment.line + new_start - start,
            end_line=comment.end_line + new_start - start,
        )
        yield Anchored(moved, is_gone=tag != "equal" or comment.end_line > end)

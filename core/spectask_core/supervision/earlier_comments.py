"""The comments of the last review, and what has become of their lines."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from msgspec.structs import replace

from spectask_core.code.diffs import content_in
from spectask_core.code.git import GitFailed
from spectask_core.code.moments import JUDGEMENTS
from spectask_core.storage.documents import read_document
from spectask_core.storage.events import Event, LineComment, in_force
from spectask_core.supervision.comments import Anchored, anchor, find_file, split_lines
from spectask_core.workspace.items.base import Work

LONGEST_COMPARED = 5_000  # lines; difflib is quadratic at worst


def earlier_comments(item: Work) -> list[Anchored]:
    """One that `is_gone` has had its lines touched."""
    found: list[Anchored] = []
    for decision in last_round(item):
        for path in dict.fromkeys(each.path for each in decision.comments):
            file = find_file(item, path)
            now = split_lines(read_document(file).text)
            then = None if file in item.documents() else lines_at(item, decision, path, now)
            found += followed([each for each in decision.comments if each.path == path], then, now)
    return found


def last_round(item: Work) -> list[Event]:
    """The last judgement, with the messages before and after it. Or the last that had comments."""
    decisions: list[Event] = []
    has_judgement = False
    for event in reversed(in_force(item.events)):
        if event.is_decision and event.task_id == item.task_id:
            if event.action in JUDGEMENTS:
                if has_judgement and decisions:
                    break
                has_judgement = True
            if event.comments:
                decisions.insert(0, event)
    return decisions


def lines_at(item: Work, decision: Event, path: str, now: list[str]) -> list[str] | None:
    """The file as the person saw it, if a checkpoint has it."""
    code = item.code
    trees = [each.tree for each in code.checkpoints if each.decision == decision.uid]
    if code.home is None or len(trees) != 1:
        return None
    try:
        return split_lines(content_in(code.home.top, trees[0], path))
    except GitFailed:
        return None if now else []  # git ignores it, or it was deleted


def followed(
    comments: Sequence[LineComment], then: list[str] | None, now: list[str]
) -> Iterator[Anchored]:
    """A quote alone would take any line that reads the same for the one that was meant."""
    if then is None or max(len(then), len(now)) > LONGEST_COMPARED:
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

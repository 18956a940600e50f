"""The comments of the last review, and what has become of their lines."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher

from msgspec.structs import replace

from spectask_core.code.diffs import content_in
from spectask_core.items.base import Work
from spectask_core.storage.documents import read_document
from spectask_core.storage.events import Event, LineComment, in_force
from spectask_core.storage.git import GitFailed
from spectask_core.supervision.comments import Anchored, anchor, find_file, split_lines

LONGEST_COMPARED = 5_000  # lines; difflib is quadratic at worst


def earlier_comments(item: Work, tips: Mapping[str, str]) -> list[Anchored]:
    """One that `is_gone` has had its lines touched. `tips` are those of the item's change."""
    found: list[Anchored] = []
    for decision in last_round(item):
        for path in dict.fromkeys(each.path for each in decision.comments):
            comments = [each for each in decision.comments if each.path == path]
            found += followed(comments, *then_and_now(item, decision, path, tips))
    return found


def last_round(item: Work) -> list[Event]:
    """The last judgement, with the messages before and after it. Or the last that had comments."""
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


def then_and_now(
    item: Work, decision: Event, path: str, tips: Mapping[str, str]
) -> tuple[list[str] | None, list[str]]:
    """The file as the person saw it, if a checkpoint has that, and as it is now."""
    code = item.code
    file = find_file(item, path)
    if code.home and file not in item.documents():
        seen = {each.work_tree: each for each in code.checkpoints if each.decision == decision.uid}
        for tree_id, tip in tips.items():
            now = lines_in(code.home.top, tip, path)
            then = lines_in(code.home.top, seen[tree_id].tree, path) if tree_id in seen else None
            if then or now:
                return then, now
    return None, split_lines(read_document(file).text)


def lines_in(folder: str, tree: str, path: str) -> list[str]:
    try:
        return split_lines(content_in(folder, tree, path))
    except GitFailed:  # it is not in that tree
        return []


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

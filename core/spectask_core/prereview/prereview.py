"""Runs the second reader on a change, once for each patch."""

import os
import time
from contextlib import suppress

from msgspec.structs import replace

from spectask_core.code.change import Change, as_change, change_of, own_change
from spectask_core.code.diffs import text_of_version
from spectask_core.code.history import History
from spectask_core.code.patch import changed_paths, interdiff, load_patch, save_patch
from spectask_core.errors import ErrorCode, LedgerDamage, Refusal
from spectask_core.items.base import Author
from spectask_core.prereview.prompt import MOST_FINDINGS, prompt_for
from spectask_core.prereview.readers import NoAnswer, Reported, ask_reader
from spectask_core.prereview.readings import (
    Finding,
    Reading,
    Readings,
    changing_readings,
    readings_file,
    readings_of,
)
from spectask_core.project.roots import ledger_of
from spectask_core.sessions.caller import require_person
from spectask_core.storage.git import GitFailed, as_refusals
from spectask_core.supervision.checks import Progress, Stopped, held_when_free
from spectask_core.supervision.comments import anchor, quote_of, split_lines
from spectask_core.wording import shortened

_LONGEST_TEXT = 1_000


def prereview(item: Author, host: str, progress: Progress, *, is_asked: bool = True) -> Reading:
    """Has the host review the item's change, and returns the review with its open findings.

    Raises Refusal if it was not reviewed. A failed try on the same patch is repeated only if the
    person asks.
    """
    require_person(item.root)
    lock_name = f"{item.record_id}/.{os.path.basename(readings_file(item))}.reading.flock"
    with as_refusals(), held_when_free(ledger_of(item.root).path_to_write(lock_name), progress):
        before = readings_of(item)
        change = change_of(item.code, own_change)
        last, patch_id, failure = before.last, "", ""
        try:
            if change.history is None or not change.files:
                raise NoAnswer("".join(change.notices[:1]) or "it has changed nothing")
            patch_id = save_patch(change.history.home, change.history.patch)
            if before.failure and not is_asked and _is_patch(change.history, before.tried_patch):
                raise NoAnswer(before.failure)
            if not (last and last.host == host and _is_patch(change.history, last.patch)):
                last = _read(item, host, change, before, progress)
        except Stopped:
            raise
        except (NoAnswer, GitFailed, OSError, Refusal) as error:
            failure = str(error)
        with changing_readings(item) as readings:
            readings.last, readings.failure = last, failure
            readings.tried_patch, readings.tried_at = patch_id, time.time()
    if failure or last is None:
        raise Refusal(ErrorCode.IO_ERROR, f"not reviewed: {failure}")
    return replace(last, findings=tuple(readings.open_findings))


def _is_patch(history: History, patch_id: str) -> bool:
    with suppress(LedgerDamage):  # it is no longer kept
        return not changed_paths(history.store, load_patch(history.home, patch_id), history.patch)
    return False


def is_current(reading: Reading, change: Change) -> bool:
    """Returns whether the change is still the one that was read. Raises GitFailed."""
    return change.history is not None and _is_patch(change.history, reading.patch)


def _read(item: Author, host: str, whole: Change, before: Readings, progress: Progress) -> Reading:
    history = whole.history
    assert history
    shown, last = whole, before.last
    if last and last.host == host and not last.not_read:
        with suppress(LedgerDamage):
            earlier = load_patch(history.home, last.patch)
            shown = as_change(history, interdiff(history.store, earlier, history.patch))
    tree = (item.code.work_tree() or history.home).top
    prompt, not_read = prompt_for(item, shown, tree, before.settled, is_rework=shown is not whole)
    progress.say(f"{host} is reading the change…", "reading")
    answer = ask_reader(host, item.root, tree, prompt, progress)
    new = [_placed(whole, each, tree) for each in answer.findings]
    # Earlier findings still stand on lines that the reader was not shown again.
    kept = [each for old in before.open_findings if (each := _moved(whole, old))]
    kept = [each for each in kept if shown is not whole and not any(map(each.is_like, new))]
    findings = [each for each in (*new, *kept) if not any(map(each.is_like, before.settled))]
    summary = shortened(answer.summary, _LONGEST_TEXT)
    return Reading(
        host,
        history.patch.id,
        answer.risk,
        summary,
        tuple(findings[:MOST_FINDINGS]),
        tuple(not_read),
    )


def _lines_at(change: Change, path: str) -> list[str]:
    """Returns a file's lines after the change, or none if it is not one of the change's own.

    No other file is read, whatever path a model names.
    """
    file = next((each for each in change.own_files if each.path == path), None)
    if change.history is None or file is None or file.problem:
        return []
    return split_lines(text_of_version(change.history.store, file.new))


def _placed(change: Change, reported: Reported, tree: str) -> Finding:
    path = shortened(os.path.normpath(reported.path.removeprefix(f"{tree}/")), _LONGEST_TEXT)
    lines = _lines_at(change, path)[reported.line - 1 : reported.line] if reported.line > 0 else []
    text = shortened(reported.text, _LONGEST_TEXT)
    return Finding(path, reported.line, text, quote_of(lines) if lines else None)


def _moved(change: Change, finding: Finding) -> Finding | None:
    """Returns the finding at its line's current number, or None if that line has changed."""
    found = anchor(finding.as_comment, _lines_at(change, finding.path))
    is_gone = finding.quote is None or found.is_gone
    return None if is_gone else replace(finding, line=found.comment.line)

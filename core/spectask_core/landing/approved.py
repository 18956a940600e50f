"""Finds the approval to land, and checks that the code is still as it was approved."""

import time
from collections.abc import Iterable
from typing import NoReturn

from msgspec.structs import replace

from spectask_core.code.history import History
from spectask_core.code.later_edits import later_edits
from spectask_core.code.lines import changed_lines
from spectask_core.code.patch import FilePatch, Patch, is_same_change, load_patch
from spectask_core.code.store import ContentStore
from spectask_core.code.take_checkpoints import approval_of, with_patch
from spectask_core.code.versions import printable_path
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.items.base import Author
from spectask_core.storage.checkpoints import Approval, Checkpoint, Moment, Size
from spectask_core.storage.ledger import ASKED, file_name, ledger_in
from spectask_core.wording import abridged


class NeedsReview(Refusal):
    """Raised when nothing has landed because the work needs a new approval."""


def approval_to_land(item: Author, history: History) -> Approval:
    """Returns the approval to land. Raises Refusal.

    Work that its agent completed without a sign-off lands as it was at completion.
    """
    if item.landing:
        approval = item.landing.approval
    elif end := history.subject.end():
        approval = approval_of(history, end, load_patch(history.home, end.patch))
    else:
        approval = Approval(time.time(), "", Size(is_told=False), item.task_id)
    if not approval.patch:
        _ask_again(item, history, approval, "What was approved of it is not on record")
    return approval


def as_approved(
    item: Author, history: History, approval: Approval, patch: Patch
) -> list[FilePatch]:
    """Returns the files to merge. Raises NeedsReview if they are not what the person has read."""
    if edited := [each.path for each in later_edits(history, approval)]:
        cause = f"The code has changed since you approved it ({_names(edited)})"
        _ask_again(item, history, approval, cause, "--since-review")
    shared = [file.path for file in patch.landing_files if file.shared_with]
    if shared and not (approval.was_read or item.task_id):
        cause = f"It may hold edits of yours or of another agent ({_names(shared)})"
        _ask_again(item, history, approval, cause)
    # In a shared checkout, neighbouring lines may have landed since the approval. git would report
    # a conflict there, so the current patch is used wherever it is the same change.
    now = history.current_patch.by_path
    return [
        replace(now[file.path], stays_on_disk=file.stays_on_disk)
        if _is_rebased(history.store, file, now.get(file.path))
        else file
        for file in patch.landing_files
    ]


def _is_rebased(store: ContentStore, approved: FilePatch, now: FilePatch | None) -> bool:
    """Returns whether `now` is the approved change, on a later version of the file."""
    if now is None or now.work_tree != approved.work_tree or now.base.is_same(approved.base):
        return False
    if not approved.shared_with:
        return not now.shared_with and is_same_change(store, approved, now)
    sides = (approved.old, approved.new, now.old, now.new)
    texts = store.lines(sides)
    if not all(each.blob in texts and (each.has_lines or not each.mode) for each in sides):
        return False
    # Lines shared with other work may have landed with that work, so a subset is enough.
    then, later = (
        changed_lines(texts[each.old.blob], texts[each.new.blob]) for each in (approved, now)
    )
    return now.on_disk.is_same(approved.on_disk) and later[0] <= then[0] and later[1] <= then[1]


def _names(paths: Iterable[str]) -> str:
    return abridged(map(printable_path, sorted(paths)))


def ask_for_new_approval(item: Author, history: History, approval: Approval) -> None:
    """Marks the approval as outdated, and takes a checkpoint of the current patch."""
    checkpoint = Checkpoint(Moment.CHANGED, time.time(), item.task_id)
    checkpoint = with_patch(checkpoint, history, history.current_patch)
    if not item.landing:  # the loader reads no approval of work that has no decision
        ledger_in(history.home).write(f"{ASKED}/{file_name(item.record_id)}", {})
    with history.subject.changing_checkpoints() as record:
        record.replace_approval(replace(approval, is_outdated=True))
        record.checkpoints.append(checkpoint)


def _ask_again(
    item: Author, history: History, approval: Approval, cause: str, *options: str
) -> NoReturn:
    ask_for_new_approval(item, history, approval)
    command = " ".join(["spectask diff", item.target, *options])
    message = f"{cause}, so nothing has landed. Read that with `{command}`, and approve it again."
    raise NeedsReview(ErrorCode.STALE_VIEW, message)

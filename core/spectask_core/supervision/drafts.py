"""Stores reviews that have not been sent. Several consoles can write to one draft."""

import msgspec
from msgspec import Struct

from spectask_core.errors import LedgerDamage, Refusal
from spectask_core.faults import logged
from spectask_core.items.base import Item
from spectask_core.project.roots import ledger_of
from spectask_core.storage.events import Event, LineComment
from spectask_core.storage.files import remove, write_disposable
from spectask_core.storage.ledger import DRAFTS, file_name, read_undamaged
from spectask_core.storage.locking import locked


class Draft(Struct, frozen=True):
    """A review that has not been sent yet, and the message for a commit that has not landed."""

    comment: str = ""
    comments: tuple[LineComment, ...] = ()
    seen: dict[str, str] = {}  # by path, the version of each file that is marked as seen
    commit_message: str = ""
    description: str = ""  # of a pull request


def _draft_name(item: Item) -> str:
    """Returns the draft's path in the ledger.

    It is outside the record's folder, so that typing makes no console reload.
    """
    return f"{DRAFTS}/{file_name(item.record_id, item.task_id)}.json"


def load_draft(item: Item) -> Draft:
    with logged("Reading a draft", LedgerDamage, msgspec.ValidationError):
        stored = read_undamaged(f"{ledger_of(item.root).folder}/{_draft_name(item)}")
        return msgspec.convert(stored or {}, Draft)
    return Draft()


def change_draft(item: Item, before: Draft, after: Draft) -> None:
    """Merges one console's changes into the stored draft. Raises OSError or Refusal."""
    path = ledger_of(item.root).path_to_write(_draft_name(item))
    with locked(path):
        draft = merged_draft(load_draft(item), before, after)
        if draft == Draft():
            remove(path)
        else:
            write_disposable(path, msgspec.json.encode(draft))


def merged_draft(stored: Draft, before: Draft, after: Draft) -> Draft:
    others = (each for each in stored.comments if each not in before.comments)
    added = (
        each for each in after.comments if each not in before.comments or each in stored.comments
    )
    unmarked = before.seen.keys() - after.seen.keys()
    marks = {path: each for path, each in stored.seen.items() if path not in unmarked}
    return Draft(
        _merged_comment(stored.comment, before.comment, after.comment),
        tuple(dict.fromkeys([*others, *added])),
        marks | dict(after.seen.items() - before.seen.items()),
        (stored if before.commit_message == after.commit_message else after).commit_message,
        (stored if before.description == after.description else after).description,
    )


def _merged_comment(stored: str, before: str, after: str) -> str:
    """Merges an edit into the stored comment. Two consoles' comments become two paragraphs."""
    if before == after:
        return stored
    if stored in (before, after):
        return after
    padded = f"\n\n{stored}\n\n"
    for own in filter(None, (before, after)):
        head, found, tail = padded.rpartition(f"\n\n{own}\n\n")
        if found:
            return "\n\n".join(filter(None, (head[2:], after, tail[:-2])))
    return "\n\n".join(filter(None, (stored, after)))


def return_to_draft(item: Item, decision: Event) -> None:
    """Puts an undone decision's line comments back into the draft, to be sent with another."""
    if decision.comments:
        with logged("Returning comments to the draft", OSError, Refusal):  # the history has them
            change_draft(item, Draft(), Draft(decision.comment, decision.comments))

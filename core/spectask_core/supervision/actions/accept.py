"""Accept a file as it is, after git has reverted it to before a decision."""

import os
from collections.abc import Callable
from typing import Any

from spectask_core.errors import Refusal
from spectask_core.event_words import event_in_words
from spectask_core.items.record import RecordItem
from spectask_core.items.reverted import Reversion
from spectask_core.items.unreadable import BrokenProject, LedgerFault
from spectask_core.project.documents import documents_of
from spectask_core.project.known_projects import forget_project
from spectask_core.project.roots import ledger_of
from spectask_core.sessions.damage import is_damaged, set_aside_damaged
from spectask_core.storage.events import Actor
from spectask_core.storage.transaction import Edit
from spectask_core.supervision.actions.base import (
    Action,
    LedgerRule,
    Outcome,
    Preview,
    Request,
    Rule,
    not_now,
)
from spectask_core.supervision.actions.on_alarms import AcceptSettings, AcceptUnguarded
from spectask_core.traits import Act
from spectask_core.wording import abridged
from spectask_core.workflows.review import relative


class OnReversion(Rule[RecordItem]):
    kind = RecordItem

    def refusal(self, item: RecordItem) -> Refusal | None:
        return None if item.reversion else not_now("It has lost no file and no decision.")

    def basis(self, item: RecordItem) -> object:
        return item.basis, [event.uid for event in item.events if event.is_decision]

    def preview(self, item: RecordItem) -> Preview:
        return Preview(
            details=tuple(f"Not in the file: {each}" for each in _lost_in_words(item.reversion))
            + tuple(f"Gone: {relative(each, item.root)}" for each in _lost_documents(item))
        )


def _lost_documents(item: RecordItem) -> tuple[str, ...]:
    return item.reversion.documents if item.reversion else ()


def _has_whole_file(item: RecordItem) -> bool:
    return item.reversion is not None and not (item.reversion.lost or item.reversion.file_is_gone)


def _lost_in_words(reversion: Reversion | None) -> list[str]:
    lines = []
    for event in reversion.lost if reversion else ():
        words = event_in_words(event)
        lines.append(f"{words} “{event.comment}”" if event.comment else words)
    return lines


class AcceptFile(OnReversion):
    does = "Goes by the file as it is now. What it has lost is no longer in force."

    def effect(self, item: RecordItem) -> str:
        return f"{item.name} will go back to what its file says, and these will no longer count:"

    def change(
        self, item: RecordItem, actor: Actor, apply: Callable[[Edit[Any], RecordItem], str]
    ) -> str:
        documents = documents_of(item.root, item.file, item.record)
        if _has_whole_file(item):
            done = "its lost documents are forgotten"
        elif not (item.reversion and item.reversion.file_is_gone):
            done = item.change(actor, apply)
        elif os.path.lexists(item.file):
            raise not_now(f"The file of {item.target} is back, so nothing was done. Look again.")
        else:
            if entry := item.store.entry_of(item.file):
                entry.forget(item.file)
            done = "forgotten, as its file is gone"
        documents.forget_lost()
        return done

    def apply(self, edit: Edit[Any], item: RecordItem, request: Request) -> Outcome:
        doc, on_disk = item.store.load_file(edit.path)
        if {event.uid for event in on_disk.events}.issuperset(event.uid for event in item.events):
            raise not_now(f"The file of {item.target} has caught up, so nothing was done.")
        edit.doc = doc
        edit.last_event_id = max(event.id for event in item.events)
        return Outcome(f"no longer in force: {abridged(_lost_in_words(item.reversion))}")


class AcceptDamage(LedgerRule[LedgerFault]):
    kind = LedgerFault
    does = "Goes on without that file."

    def effect(self, item: LedgerFault) -> str:
        return f"spectask will go on without this file. {item.consequence}"

    def carry_out(self, item: LedgerFault) -> str:
        if not is_damaged(item.file):
            raise not_now("The file is whole again, so nothing was done.")
        set_aside_damaged(ledger_of(item.root), item.file)
        return f"set aside. {item.consequence}"


class ForgetProject(LedgerRule[BrokenProject]):
    kind = BrokenProject
    does = "Takes it off the list of `--everywhere`."

    def effect(self, item: BrokenProject) -> str:
        return f"{item.root} will no longer be listed, until an agent works there again."

    def carry_out(self, item: BrokenProject) -> str:
        forget_project(item.root)
        return "taken off the list"


ACCEPT = Action(
    name=Act.ACCEPT,
    key="X",
    label="Accept",
    summary="go by the files as they are, after something was taken or loosened",
    rules=(AcceptFile(), AcceptDamage(), AcceptSettings(), AcceptUnguarded(), ForgetProject()),
    can_be_undone=False,
)

"""Let a file stand that git has taken back behind a decision."""

import os
from collections.abc import Callable
from typing import Any

from spectask_core.errors import Refusal
from spectask_core.event_words import event_in_words
from spectask_core.items.record import RecordItem
from spectask_core.items.reverted import Reversion
from spectask_core.storage import register
from spectask_core.storage.events import Actor
from spectask_core.storage.transaction import Edit
from spectask_core.supervision.actions.base import Action, Outcome, Preview, Request, Rule, not_now
from spectask_core.traits import Act
from spectask_core.wording import abridged


class OnReversion(Rule[RecordItem]):
    kind = RecordItem

    def refusal(self, item: RecordItem) -> Refusal | None:
        return None if item.reversion else not_now("Its file has lost no decision.")

    def basis(self, item: RecordItem) -> object:
        return item.basis, [event.uid for event in item.events if event.is_decision]

    def preview(self, item: RecordItem) -> Preview:
        return Preview(
            details=tuple(f"Not in the file: {each}" for each in lost_in_words(item.reversion))
        )


def lost_in_words(reversion: Reversion | None) -> list[str]:
    lines = []
    for event in reversion.lost if reversion else ():
        words = event_in_words(event)
        lines.append(f"{words} “{event.comment}”" if event.comment else words)
    return lines


class AcceptFile(OnReversion):
    does = "Goes by the file as it is now. What it has lost is no longer in force."

    def effect(self, item: RecordItem) -> str:
        return f"{item.name} goes back to what its file says, and these no longer count:"

    def change(
        self, item: RecordItem, actor: Actor, apply: Callable[[Edit[Any], RecordItem], str]
    ) -> str:
        if not (item.reversion and item.reversion.file_is_gone):
            return item.change(actor, apply)
        if os.path.lexists(item.file):
            raise not_now(f"The file of {item.target} is back, so nothing was done. Look again.")
        if entry := register.entry_of(item.store.unit_of(item.file)):
            entry.forget(item.file)
        return "forgotten, as its file is gone"

    def apply(self, edit: Edit[Any], item: RecordItem, request: Request) -> Outcome:
        doc, on_disk = item.store.load_file(edit.path)
        if {event.uid for event in on_disk.events}.issuperset(event.uid for event in item.events):
            raise not_now(f"The file of {item.target} has caught up, so nothing was done.")
        edit.doc = doc
        edit.last_event_id = max(event.id for event in item.events)
        return Outcome(f"no longer in force: {abridged(lost_in_words(item.reversion))}")


ACCEPT = Action(
    name=Act.ACCEPT,
    key="X",
    label="Accept",
    summary="let a file stand that git has taken back behind a decision",
    rules=(AcceptFile(),),
    can_be_undone=False,
)

"""Restore a record's file, after git has reverted it to before a decision."""

from typing import Any

from spectask_core.items.record import RecordItem
from spectask_core.project.documents import documents_of
from spectask_core.storage.transaction import Edit
from spectask_core.supervision.actions.accept import OnReversion
from spectask_core.supervision.actions.base import Action, Outcome, Request
from spectask_core.supervision.actions.on_alarms import RestoreSettings
from spectask_core.traits import Act


class RestoreFile(OnReversion):
    does = "Writes what is in force back into the file, and brings lost documents back."

    def effect(self, item: RecordItem) -> str:
        return f"{item.name} will get these back:"

    def apply(self, edit: Edit[Any], item: RecordItem, request: Request) -> Outcome:
        """Puts lost documents back.

        Every edit starts from the record in force, so writing the edit restores the file itself.
        """
        documents_of(item.root, item.file, item.record).put_back()
        return Outcome("file restored", concerns_agent=bool(request.comment))


RESTORE = Action(
    name=Act.RESTORE,
    key="S",
    label="Restore",
    summary="bring back the decisions, files or settings that were taken",
    rules=(RestoreFile(), RestoreSettings()),
    can_be_undone=False,
)

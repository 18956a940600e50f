"""Write an ended run's history, lessons and spec."""

from spectask_core.errors import Refusal
from spectask_core.items.run import RunItem
from spectask_core.supervision.actions.base import Action, Outcome, Request, Rule, not_now
from spectask_core.tasks import archive
from spectask_core.tasks.model import RunEdit
from spectask_core.traits import Act
from spectask_core.wording import counted


class ArchiveRun(Rule[RunItem]):
    kind = RunItem
    does = "Writes its history, lessons and spec."

    def effect(self, item: RunItem) -> str:
        return f"What was done and learned in {item.name} will be written down for later tasks."

    def refusal(self, item: RunItem) -> Refusal | None:
        if item.run.archived:
            return not_now("It is archived already.")
        return archive.archive_refusal(item.run)

    def apply(self, edit: RunEdit, item: RunItem, request: Request) -> Outcome:
        commits = item.commits_of(edit.before)
        written = archive.archive(edit, item.config, item.root, edit.actor.name, commits)
        return Outcome(f"archived in {counted(len(written), 'file')}")


ARCHIVE = Action(
    name=Act.ARCHIVE,
    key="A",
    label="Archive",
    summary="write an ended run's history, lessons and spec",
    rules=(ArchiveRun(),),
    can_be_undone=False,
)

"""A session as the reader of decisions, about itself and about its work."""

from functools import cached_property

from msgspec.structs import replace

from spectask_core.agent import delivery
from spectask_core.agent.sources import Source, readers, sources_of_agent, sources_of_work
from spectask_core.assessment import Hold
from spectask_core.sessions.decisions import read_record
from spectask_core.sessions.receipts import Handover
from spectask_core.sessions.restrictions import SessionRestrictions
from spectask_core.storage.times import format_time
from spectask_core.traits import Act
from spectask_core.wording import shortened
from spectask_core.workflows.model import MET, Workflow

_LONGEST_QUOTE = 500  # characters of a hold's comment, in the advice that names the hold


class Recipient:
    def __init__(
        self, session: str, folder: str, restrictions: SessionRestrictions | None = None
    ) -> None:
        self.readers = readers(session=session)
        self.folder = folder
        self.restrictions = restrictions
        self.has_more = False  # whether more decisions wait than `told` had room for

    @cached_property
    def about_itself(self) -> list[Source]:
        return sources_of_agent(self.folder)

    @cached_property
    def about_its_work(self) -> list[Source]:
        if (restrictions := self.restrictions) is None:
            return []
        work = restrictions.work
        handover = Handover(self.readers, enrols=True)
        return sources_of_work(
            work.root, restrictions.file, restrictions.record, handover, work.task_ids
        )

    @property
    def has_correction(self) -> bool:
        """Whether the person has undone an answer, and the undo or the next answer is unread."""
        for source in self.about_its_work:
            undone = [each.id for each in source.decisions if each.undoes == Act.ANSWER]
            about_answers = (e for e in source.unseen() if Act.ANSWER in (e.action, e.undoes))
            if undone and any(each.id >= undone[0] for each in about_answers):
                return True
        return False

    @property
    def has_orders(self) -> bool:
        """Whether the session has an unread decision that asks it to do something."""
        sources = (*self.about_itself, *self.about_its_work)
        return any(not each.asks_nothing for source in sources for each in source.unseen())

    def told(self, opening: str, *, is_shown: bool = True, quoted: Hold | None = None) -> list[str]:
        """Delivers the unseen decisions, and returns a line for each.

        The `quoted` hold gets no line if the caller has quoted its whole comment.
        """
        budget = delivery.hook_budget(opening)
        handed = delivery.deliver(
            [*self.about_itself, *self.about_its_work], budget, is_shown=is_shown
        )
        self.has_more = budget.is_spent
        if quoted and len(quoted.comment) <= _LONGEST_QUOTE:
            hold = (quoted.decision_id, format_time(quoted.time))
            handed = [each for each in handed if (each["id"], each["at"]) != hold]
        return delivery.as_lines(handed, budget)

    def knows_of(self, hold: Hold) -> bool:
        """Returns whether the session has been told of the hold.

        A hold that was made elsewhere counts as known, because it is never delivered.
        """
        return all(
            each.uid != hold.uid for source in self.about_its_work for each in source.unseen()
        )

    @property
    def _has_done_its_only_task(self) -> bool:
        """Whether the session has finished the one execute task that it was started for.

        The workflow's news is then for its leader. It is false while the person has an unread
        comment on that task.
        """
        if not (self.restrictions and isinstance(workflow := self.restrictions.record, Workflow)):
            return False
        task = workflow.tasks.get("".join(self.restrictions.work.task_ids[-1:]))
        if not (task and task.is_only_task and task.status in MET):
            return False
        unseen = (each for source in self.about_its_work for each in source.unseen())
        return not any(each.task_id == task.id and each.full_comment for each in unseen)

    def reasons_to_wake(self) -> list[str]:
        """Returns a key for each unseen decision that this session, and no other, should act on.

        Each part of a long decision has a new key.
        """
        is_held = self.about_itself and read_record(self.folder).hold
        is_away = is_held or self._has_done_its_only_task
        found = []
        for source in [*self.about_itself, *([] if is_away else self.about_its_work)]:
            receipts = source.receipts.read()
            handover = source.handover
            found += [
                f"{each.uid} {receipts.partly.get(f'{each.uid} {handover.readers[-1]}', '')}"
                for each in receipts.unseen(
                    handover.readers, handover.delivers(receipts, source.decisions)
                )
                if each.wakes and each.uid not in source.history
            ]
        return found


def briefly(hold: Hold) -> Hold:
    """Returns the hold with its comment shortened for quoting."""
    return replace(hold, comment=shortened(hold.comment, _LONGEST_QUOTE))

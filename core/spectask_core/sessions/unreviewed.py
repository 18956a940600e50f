"""What a session has changed outside any task, as of the end of its last turn."""

from msgspec import Struct

from spectask_core.storage.checkpoints import Moment, Record, Size
from spectask_core.storage.events import Event, in_force
from spectask_core.traits import Act


class Unreviewed(Struct, frozen=True):
    size: Size  # of all since the person's last approval
    since: float
    time: float

    def verdict(self, decisions: tuple[Event, ...]) -> str:
        """Returns the action by which the person has last judged it, or an empty string."""
        verdicts = (each for each in reversed(in_force(decisions)) if each.traits.judges)
        return next((each.action for each in verdicts if each.time > self.time), "")

    def is_approved(self, decisions: tuple[Event, ...]) -> bool:
        return self.verdict(decisions) == Act.APPROVE

    def awaits_review(self, decisions: tuple[Event, ...]) -> bool:
        return not (self.size.is_nothing or self.verdict(decisions))


def unreviewed_in(record: Record, decisions: tuple[Event, ...]) -> Unreviewed | None:
    """Returns what the session's turns have left to review, or None if none has left a change."""
    found = None
    judged_at = max((each.time for each in in_force(decisions) if each.traits.judges), default=0.0)
    for each in record.checkpoints:
        if each.moment in (Moment.REST, Moment.CHANGED) and each.size:
            goes_on = found and not found.size.is_nothing and not found.time < judged_at < each.time
            found = Unreviewed(
                each.size, found.since if found and goes_on else each.time, each.time
            )
    return found

"""When an agent was at work in a tree, as its checkpoints tell."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spectask_core.code.checkpoints import Checkpoint
from spectask_core.code.moments import Moment

STOPS = (Moment.HANDOVER, Moment.WAIT)


class Stretch(NamedTuple):
    start: Checkpoint
    stop: Checkpoint | None  # None while it goes on

    @property
    def until(self) -> float:
        return self.stop.time if self.stop else math.inf


def stretches_of(checkpoints: Sequence[Checkpoint], *, is_at_work: bool) -> Iterator[Stretch]:
    """Of one run or execute task in one tree. `is_at_work` is what its record says now."""
    starts = [at for at, each in enumerate(checkpoints) if each.moment == Moment.START]
    for at, following in zip(starts, [*starts[1:], None], strict=False):
        if following is None and is_at_work:
            yield Stretch(checkpoints[at], None)
        else:
            restart = None if following is None else checkpoints[following]
            yield Stretch(checkpoints[at], stop_among(checkpoints[at + 1 : following]) or restart)


def stop_among(checkpoints: Sequence[Checkpoint]) -> Checkpoint | None:
    """An agent still edits while it verifies. A sign-off comes long after it has stopped."""
    if any(each.moment in STOPS for each in checkpoints):
        return [each for each in checkpoints if each.moment in (*STOPS, Moment.CLAIM)][-1]
    return next(
        (each for each in checkpoints if each.moment in (Moment.END, Moment.JUDGEMENT)), None
    )

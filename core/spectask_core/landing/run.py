"""One try to carry a landing out."""

from typing import NamedTuple

from spectask_core.items.snapshot import Snapshot
from spectask_core.landing.plan import Plan
from spectask_core.storage.events import Actor
from spectask_core.supervision.checks import Progress


class LandingRun(NamedTuple):
    snapshot: Snapshot
    plan: Plan
    person: Actor
    progress: Progress

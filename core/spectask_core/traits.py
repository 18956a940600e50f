"""The names of a person's actions, and what each means to those who read its decision later."""

from enum import StrEnum, auto
from typing import NamedTuple


class Act(StrEnum):
    ANSWER = auto()
    APPROVE = auto()
    REJECT = auto()
    UNBLOCK = auto()
    RETRY = auto()
    VERIFY = auto()
    CHECK = auto()
    PAUSE = auto()
    CANCEL = auto()
    NOTE = auto()
    RELEASE = auto()
    TRANSITION = auto()
    UNDO = auto()
    REOPEN = auto()
    LAND = auto()
    ARCHIVE = auto()
    ACCEPT = auto()
    RESTORE = auto()
    DROP = auto()


class Traits(NamedTuple):
    """How an action is worded, and what its decision means for the work."""

    noun: str = "decision"  # follows "your"
    done: str = ""  # what the person did, such as "sent back"
    verb: str = ""  # stands before an item's name, where the action's name would mislead
    stops: bool = False  # it only stops work, so no idle agent is woken for it
    holds: bool = False  # it is in force until another decision lifts it
    lifts: bool = False  # it lifts a hold or a block
    judges: bool = False  # it is a verdict on what the person has read
    objects: bool = False  # it sends work back, which then needs a sign-off
    ends_wait: bool = False  # the agent waited for it, so earlier silence is not stale
    opposite: str = ""  # a later decision of this action takes its place


_TRAITS: dict[str, Traits] = {
    Act.ANSWER: Traits("answer", "answered", ends_wait=True),
    Act.APPROVE: Traits("approval", "approved", judges=True, opposite=Act.REJECT),
    Act.REJECT: Traits("rejection", "sent back", judges=True, objects=True, opposite=Act.APPROVE),
    Act.UNBLOCK: Traits(done="unblocked", lifts=True, ends_wait=True),
    Act.RETRY: Traits("retry", "retried", lifts=True, ends_wait=True),
    Act.VERIFY: Traits("verification", "verified", judges=True),
    Act.CHECK: Traits("check", "checked"),
    Act.PAUSE: Traits("pause", "paused", stops=True, holds=True),
    Act.CANCEL: Traits("cancel", "cancelled", stops=True, holds=True),
    Act.NOTE: Traits("message", "wrote", "message"),
    Act.RELEASE: Traits(done="returned to the pool", stops=True),
    Act.TRANSITION: Traits("change of status", verb="set the status of", ends_wait=True),
    Act.UNDO: Traits(ends_wait=True),
    Act.REOPEN: Traits(done="reopened", judges=True, objects=True),
    Act.LAND: Traits("landing", "landed"),
    Act.ARCHIVE: Traits(),
    Act.ACCEPT: Traits(done="accepted"),
    Act.RESTORE: Traits(),
    Act.DROP: Traits("drop"),
}
NO_TRAITS = Traits()


def traits_of(action: str) -> Traits:
    """Returns the action's traits, or the defaults for one that another program has recorded."""
    return _TRAITS.get(action, NO_TRAITS)

"""The answer to "what is this work waiting for?", in terms that every kind of work shares.

`tasks/assess.py` and `workflows/assess.py` work it out, without touching a file. Guards, advice,
hooks, the inbox and the footer only read it.
"""

from enum import StrEnum, auto

from msgspec import Struct
from msgspec.structs import replace

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.questions import Question
from spectask_core.storage.events import View, quoted, uid_of


class HoldKind(StrEnum):
    PAUSE = auto()
    CANCEL = auto()


class Hold(View, frozen=True):
    """A person's pause or cancel, while it is in force."""

    kind: HoldKind
    by: str
    comment: str
    time: float
    decision_id: int
    inherited_from: str = ""  # such as "parent fix-login", if the person stopped work above this

    @property
    def is_cancel(self) -> bool:
        return self.kind == HoldKind.CANCEL

    @property
    def status(self) -> str:
        return "cancelled" if self.is_cancel else "paused"

    @property
    def quote(self) -> str:
        return quoted(self.by, self.comment)

    @property
    def uid(self) -> str:
        return uid_of(self.decision_id, self.time)

    def inherited(self, source: str) -> "Hold":
        return replace(self, inherited_from=source)

    def advice(self, name: str = "It") -> str:
        """Returns what to tell an agent about the held work, which the text calls `name`."""
        stopped = f"Its {self.inherited_from}" if self.inherited_from else name
        what_to_do = "Stop work on it" if self.is_cancel else "Change nothing, and call task_wait"
        return f"{stopped} was {self.status} by {self.quote}. {what_to_do}."

    def agent_refusal(self, name: str = "It") -> Refusal:
        code = ErrorCode.TASK_ENDED if self.is_cancel else ErrorCode.APPROVAL_REQUIRED
        return Refusal(code, self.advice(name))

    def person_refusal(self) -> Refusal:
        stopped = f"Its {self.inherited_from}" if self.inherited_from else "It"
        lift = "Retry" if self.is_cancel else "Unblock"
        which = "that" if self.inherited_from else "it"
        message = f"{stopped} is {self.status}. {lift} {which} first."
        return Refusal(ErrorCode.INVALID_TRANSITION, message)


def strongest(*holds: Hold | None) -> Hold | None:
    """Returns the hold that applies: a cancel before a pause, and among equals the first."""
    return max(filter(None, holds), key=lambda hold: hold.is_cancel, default=None)


class Party(StrEnum):
    AGENT = auto()
    PERSON = auto()
    OTHER_WORK = auto()
    NOBODY = auto()


class Reason(StrEnum):
    START = auto()
    WORK = auto()
    REWORK = auto()  # its steps are finished, but a person has sent it back
    VERIFICATION = auto()
    COMPLETION = auto()  # every guard passes, so the agent may complete it
    APPROVAL = auto()
    CHANGED_GATE = auto()
    REVIEW = auto()
    SIGN_OFF = auto()
    BLOCKED = auto()
    FAILED = auto()
    PAUSED = auto()
    UNKNOWN_STATUS = auto()
    SUBTASKS = auto()
    DEPENDENCIES = auto()
    LATER_RUN = auto()
    CANCELLED = auto()
    FINISHED = auto()


_REASONS_BY_PARTY = {
    Party.AGENT: (Reason.START, Reason.WORK, Reason.REWORK, Reason.VERIFICATION, Reason.COMPLETION),
    Party.PERSON: (
        Reason.APPROVAL,
        Reason.CHANGED_GATE,
        Reason.REVIEW,
        Reason.SIGN_OFF,
        Reason.BLOCKED,
        Reason.FAILED,
        Reason.PAUSED,
        Reason.UNKNOWN_STATUS,
    ),
    Party.OTHER_WORK: (Reason.SUBTASKS, Reason.DEPENDENCIES),
    Party.NOBODY: (Reason.LATER_RUN, Reason.CANCELLED, Reason.FINISHED),
}
PARTY_OF = {reason: party for party, reasons in _REASONS_BY_PARTY.items() for reason in reasons}


def reason_under(hold: Hold | None, own: Reason) -> Reason:
    """Returns what the work waits for, given its own reason and the hold on it.

    An inherited pause does not hide what a person has to do for this work anyway.
    """
    if hold is None or (hold.inherited_from and PARTY_OF[own] == Party.NOBODY):
        return own
    if hold.is_cancel:
        return Reason.CANCELLED
    if hold.inherited_from and PARTY_OF[own] == Party.PERSON:
        return own
    return Reason.PAUSED


def question_advice(question: Question) -> str:
    return f"“{question.text}” has no answer yet. To wait for it, ask it again with task_ask."


class Assessment(Struct, frozen=True, gc=False):
    """What a piece of work is waiting for.

    Each kind of work adds the facts behind its reason, and says which moves they allow.
    """

    reason: Reason
    hold: Hold | None  # its own, or one on the work above it

    @property
    def questions(self) -> tuple[Question, ...]:
        """Returns the open questions, oldest first. They affect neither reason nor moves."""
        return ()

    @property
    def waits_for(self) -> Party:
        party = PARTY_OF[self.reason]
        return Party.PERSON if party != Party.NOBODY and self.questions else party

    @property
    def asks_for_verdict(self) -> bool:
        """Whether it is handed over, and only a person can take it further."""
        return self.reason in (Reason.SIGN_OFF, Reason.REVIEW)

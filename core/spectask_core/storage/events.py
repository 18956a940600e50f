"""Who acts, and the `events` list that records what no other field does."""

import time
from collections.abc import Callable
from enum import StrEnum, auto

from msgspec import Struct

from spectask_core.plain_words import plain_decision, plain_summary
from spectask_core.storage.fields import Doc, count, records, text, texts
from spectask_core.storage.times import parse_time


class Channel(StrEnum):
    AGENT = auto()
    CONSOLE = auto()
    CLI = auto()


PERSON_CHANNELS = (Channel.CONSOLE, Channel.CLI)
UNNAMED = "agent"
NOTE = "note"
ACCEPT = "accept"
UNDO = "undo"
STOPPING_ACTIONS = ("pause", "cancel", "release")


class View(Struct, frozen=True, gc=False, array_like=True):
    """An immutable, typed copy of part of a file."""


class Actor(Struct, frozen=True):
    name: str = UNNAMED
    channel: str = Channel.AGENT
    clock: Callable[[], float] = time.time

    @property
    def is_person(self) -> bool:
        return self.channel in PERSON_CHANNELS

    def named_as(self, key: str) -> Doc:
        """To add to an entry that has no actor of its own. Empty unless an agent gave its name."""
        return {} if self.is_person or self.name == UNNAMED else {key: self.name}


class LineComment(View, frozen=True):
    path: str  # from the top of the work tree
    line: int
    end_line: int
    quote: str  # those lines, as the person saw them
    text: str

    @property
    def place(self) -> str:
        lines = f"{self.line}-{self.end_line}" if self.end_line > self.line else self.line
        return f"{self.path}:{lines}"


class Event(View, frozen=True):
    """An agent's call leaves one event per effect. A person's action leaves one for them all."""

    id: int
    time: float
    actor: str
    channel: str
    action: str
    summary: str
    subject: str  # the step, block, criterion, phase or command concerned
    result: str
    task_id: str  # the execute task concerned
    comment: str
    output: str
    revision: int  # the run's latest revision at the time
    effects: tuple["Event", ...]
    comments: tuple[LineComment, ...]
    restores: tuple[str, ...] | None  # the statuses that an undo brings back; None if there is none
    options: tuple[str, ...] = ()  # of a question

    @property
    def is_decision(self) -> bool:
        return self.channel in PERSON_CHANNELS

    @property
    def is_note(self) -> bool:
        """A decision that changes nothing: its comment is all of it."""
        return self.action == NOTE

    @property
    def is_accept(self) -> bool:
        """A person has accepted the file as git left it."""
        return self.action == ACCEPT

    @property
    def wakes(self) -> bool:
        """A decision that only stops the work can wait until the agent stirs."""
        stops = self.action in STOPPING_ACTIONS or self.result in ("blocked", "cancelled")
        return self.is_decision and not stops

    @property
    def is_claim(self) -> bool:
        """An agent has started an execute task."""
        return self.action == "task" and self.result == "running"

    @property
    def in_words(self) -> str:
        """For a person."""
        if self.is_note:
            return "message"
        if self.is_decision:
            return plain_decision(self.action, self.summary)
        return plain_summary(self.summary)

    @property
    def quote(self) -> str:
        return quoted(self.actor, self.comment)

    @property
    def uid(self) -> str:
        return uid_of(self.id, self.time)


def quoted(person: str, comment: str) -> str:
    return f"{person}: “{comment}”" if comment else person


def uid_of(event_id: int, time: float) -> str:
    """Identifies an event. An id alone does not: ids start again in a file that is made anew."""
    return f"{event_id}@{time:.3f}"


def read_event(entry: Doc) -> Event:
    return Event(
        count(entry, "id"),
        parse_time(entry.get("time")),
        text(entry, "actor"),
        text(entry, "channel"),
        text(entry, "action"),
        text(entry, "summary"),
        text(entry, "subject"),
        text(entry, "result"),
        text(entry, "task_id"),
        text(entry, "comment"),
        text(entry, "output"),
        count(entry, "revision"),
        records(entry, "effects", read_event),
        records(entry, "comments", read_line_comment),
        records(entry, "before", status_in_words) if "before" in entry else None,
        texts(entry, "options"),
    )


def read_line_comment(entry: Doc) -> LineComment:
    line = count(entry, "line")
    end_line = count(entry, "end_line") or line
    return LineComment(
        text(entry, "path"), line, end_line, text(entry, "quote"), text(entry, "text")
    )


def status_in_words(earlier: Doc) -> str:
    """Empty unless this value of a decision's `before` is a status."""
    *owners, key = texts(earlier, "at") or ("",)
    if key != "status" or "was" not in earlier or owners[-1:] == ["approval"]:
        return ""
    return f"{owners[-1] if owners else 'it'} is {text(earlier, 'was')} again"


def in_force(events: tuple[Event, ...]) -> tuple[Event, ...]:
    """Without the decisions that were undone, and without the undos."""
    undone = {event.subject for event in events if event.action == UNDO and event.is_decision}
    if not undone:
        return events
    return tuple(event for event in events if event.action != UNDO and event.uid not in undone)


def effects_of(events: tuple[Event, ...], action: str) -> list[tuple[Event, Event]]:
    """Each effect of one kind, whoever caused it, with the event that holds it."""
    return [
        (effect, event)
        for event in events
        for effect in (event.effects if event.is_decision else (event,))
        if effect.action == action
    ]

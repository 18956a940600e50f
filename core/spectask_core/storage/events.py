"""Actors, and a status file's `events` list, which records what no other field does."""

import time
from collections.abc import Callable, Sequence
from enum import StrEnum, auto

from msgspec import Struct

from spectask_core.storage.fields import Doc, count, records, text, texts
from spectask_core.storage.times import parse_time
from spectask_core.traits import NO_TRAITS, Act, Traits, traits_of


class Channel(StrEnum):
    AGENT = auto()
    CONSOLE = auto()
    CLI = auto()


PERSON_CHANNELS = (Channel.CONSOLE, Channel.CLI)
UNNAMED = "agent"
AUTOMATIC = "automatic check"  # acts for the person, in an open console
STOPPED = "stopped"  # the outcome of a check that the person broke off
CHECK_PASSED = "0"
APPROVED_AGAIN = "approved-again"  # the effect that takes later edits into work that has ended
SUBTASK = "subtask"  # the subject of a sign-off after which the agent goes on with the parent
# The result of a decision that is not delivered: one that the agent gets from its host's own
# prompt, or an approval without words.
NOTHING_TO_TELL = "answered"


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
        """Returns `{key: name}` if an agent gave its name, or else an empty map.

        It is for entries that have no actor field of their own.
        """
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
    """An entry of `events`. An agent's call adds one per effect, a person's action one in all."""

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
    was: str = ""  # the status or phase before a move
    remark: str = ""  # how the summary ends, where its start is worded from the other fields
    undoes: str = ""  # the action that an undo takes back
    commit_message: str = ""  # that an agent has given with a hand-over

    @property
    def traits(self) -> Traits:
        return traits_of(self.action) if self.is_decision else NO_TRAITS

    @property
    def is_decision(self) -> bool:
        return self.channel in PERSON_CHANNELS

    @property
    def is_note(self) -> bool:
        """Whether it is a note: a decision that has a comment and changes nothing."""
        return self.action == Act.NOTE

    @property
    def is_accept(self) -> bool:
        """Whether it is a person's acceptance of the file as git left it."""
        return self.action == Act.ACCEPT

    @property
    def wakes(self) -> bool:
        """Whether it should wake an idle agent. A decision that only stops the work can wait."""
        stops = self.traits.stops or self.result in ("blocked", "cancelled")
        return self.is_decision and not (stops or self.asks_nothing)

    @property
    def asks_nothing(self) -> bool:
        """Whether it gives the agent nothing to do, so that it can wait for its next turn."""
        if self.comment or self.comments:
            return False
        if self.action in (Act.APPROVE, Act.VERIFY):
            is_repeat = any(each.action == APPROVED_AGAIN for each in self.effects)
            return is_repeat or (self.result == "completed" and self.subject != SUBTASK)
        return self.changes_code or self.is_only_history

    @property
    def changes_code(self) -> bool:
        """Whether it is a drop, or the undo of one."""
        return Act.DROP in (self.action, self.undoes)

    @property
    def is_only_history(self) -> bool:
        """Whether it changes nothing for the agent, as a check that has passed does."""
        if self.comment or self.action not in (Act.CHECK, Act.LAND):
            return False
        if self.action == Act.LAND:
            # A workflow's agent goes on with the code of a task, unless the queue does.
            return not self.task_id or self.actor == AUTOMATIC
        is_for_person = self.actor == AUTOMATIC  # or it would have sent the work back
        return is_for_person or all(each.result in (CHECK_PASSED, STOPPED) for each in self.effects)

    @property
    def is_claim(self) -> bool:
        """Whether it records that an agent started an execute task."""
        return self.action == "task" and self.result == "running"

    @property
    def full_comment(self) -> str:
        return with_line_comments(self.comment, self.comments)

    @property
    def quote(self) -> str:
        return quoted(self.actor, self.comment)

    @property
    def uid(self) -> str:
        return uid_of(self.id, self.time)


def quoted(person: str, comment: str) -> str:
    return f"{person}: “{comment}”" if comment else person


def uid_of(event_id: int, time: float) -> str:
    """Returns an event's unique id. It includes the time, since ids restart in a recreated file."""
    return f"{event_id}@{time:.3f}"


def read_event(entry: Doc) -> Event:
    comments = records(entry, "comments", _read_line_comment)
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
        without_repeat(text(entry, "comment"), comments),
        text(entry, "output"),
        count(entry, "revision"),
        records(entry, "effects", read_event),
        comments,
        records(entry, "before", _status_in_words) if "before" in entry else None,
        texts(entry, "options"),
        text(entry, "was"),
        text(entry, "remark"),
        text(entry, "undoes"),
        text(entry, "commit_message"),
    )


def with_line_comments(comment: str, comments: Sequence[LineComment]) -> str:
    """Returns all that the person wrote as one text, with the lines that they quoted."""
    parts = [comment] if comment.strip() else []
    for each in comments:
        quote = "\n".join(f"> {line}" for line in each.quote.split("\n"))
        parts.append(f"{each.place}\n{quote}\n{each.text}")
    return "\n\n".join(parts)


def without_repeat(comment: str, comments: Sequence[LineComment]) -> str:
    """Returns the comment without a trailing copy of the line comments.

    A status file may have such a copy, and no migration rewrites a status file.
    """
    return comment.removesuffix(with_line_comments("", comments)).rstrip() if comments else comment


def _read_line_comment(entry: Doc) -> LineComment:
    line = count(entry, "line")
    end_line = count(entry, "end_line") or line
    return LineComment(
        text(entry, "path"), line, end_line, text(entry, "quote"), text(entry, "text")
    )


def _status_in_words(earlier: Doc) -> str:
    """Describes the status that an undo would restore from this entry of a decision's `before`.

    Returns an empty string if the entry is not a status.
    """
    *owners, key = texts(earlier, "at") or ("",)
    if key != "status" or "was" not in earlier or owners[-1:] == ["approval"]:
        return ""
    return f"{owners[-1] if owners else 'it'} is {text(earlier, 'was')} again"


def undone_uids(events: Sequence[Event]) -> set[str]:
    """Returns the uids of the decisions that a person has taken back."""
    return {event.subject for event in events if event.action == Act.UNDO and event.is_decision}


def in_force(events: tuple[Event, ...]) -> tuple[Event, ...]:
    """Returns the events without the undos and the decisions that they undid."""
    undone = undone_uids(events)
    if not undone:
        return events
    return tuple(event for event in events if event.action != Act.UNDO and event.uid not in undone)


def effects_of(events: tuple[Event, ...], action: str) -> list[tuple[Event, Event]]:
    """Returns each effect with this action, whoever caused it, paired with its event."""
    return [
        (effect, event)
        for event in events
        for effect in (event.effects if event.is_decision else (event,))
        if effect.action == action
    ]


def line_comments_at(events: tuple[Event, ...], time: float) -> tuple[LineComment, ...]:
    """Returns the line comments of the decision made at that time.

    Only the decision stores them, so the other entries that it wrote look them up by time.
    """
    return next((each.comments for each in events if each.comments and each.time == time), ())

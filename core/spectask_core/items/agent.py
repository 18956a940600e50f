"""A host's session, as an item."""

import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Self

from msgspec.structs import replace

from spectask_core.assessment import Hold, strongest
from spectask_core.items.base import (
    Author,
    InboxContext,
    InboxItem,
    InboxKind,
    ItemKey,
    LogEntry,
)
from spectask_core.items.record import with_decision
from spectask_core.sessions import decisions
from spectask_core.sessions.activity import GONE, Activity, AgentState, Prompt
from spectask_core.sessions.decisions import AgentRecord
from spectask_core.sessions.open_turns import tree_around
from spectask_core.sessions.receipts import Delivery
from spectask_core.sessions.reports import TARGET_PREFIX, Origin, Report, id_of
from spectask_core.sessions.unreviewed import Unreviewed, unreviewed_in
from spectask_core.storage.checkpoints import Landing, read_checkpoints
from spectask_core.storage.events import Actor, Event, in_force
from spectask_core.storage.fields import Doc
from spectask_core.storage.ledger import AGENTS, RecordId, id_of_session
from spectask_core.storage.times import format_time
from spectask_core.storage.transaction import Edit
from spectask_core.traits import Act

if TYPE_CHECKING:
    from spectask_core.code.subject import Subject


class AgentItem(Author, frozen=True):
    """A host's session, as an item. Its key is its folder in the ledger."""

    label: str
    activity: Activity
    record: AgentRecord
    heard_at: float
    last_message: str
    has_waiter: bool
    last_wake: Report  # its text says why it failed
    work_tree: str  # the folder
    branch: str
    work: tuple[ItemKey, ...] = ()  # the keys of the work that it owns, the current one first
    left_work: tuple[ItemKey, ...] = ()  # the keys of the work that it began and left unfinished
    work_target: str = ""  # of its current work, or of work that it has only looked at
    work_key: str = ""
    has_work_ended: bool = False
    topic: str = ""  # the first words of the prompt that began its latest change
    parent_key: str = ""
    depth: int = 0
    inherited_hold: Hold | None = None
    is_shown: bool = True
    unreviewed: Unreviewed | None = None
    last_landing: Landing | None = None
    is_cut_off: bool = False  # it has gone in the middle of a turn, which nobody has ended yet
    top_key: str = ""  # of the agent whose change a subagent's is part of

    noun = "an agent"

    @property
    def id(self) -> str:
        return self.target.removeprefix(TARGET_PREFIX)

    @property
    def name(self) -> str:
        return self.label

    @property
    def heading(self) -> str:
        """Returns its row's text, which names the work if it can, as the person thinks of that."""
        if self.work_target and not self.work:
            return self.label
        if self.work_target:
            return f"done with {self.work_target}" if self.has_work_ended else self.work_target
        return f"“{self.topic}”" if self.topic else self.label

    @property
    def origin(self) -> Origin:
        return self.activity.origin

    @property
    def state(self) -> AgentState:
        return self.activity.state

    @property
    def title(self) -> str:
        return self.label

    @property
    def status(self) -> str:
        return self.state

    @property
    def is_live(self) -> bool:
        return self.state not in GONE

    @property
    def is_listed(self) -> bool:
        return False

    @property
    def hold(self) -> Hold | None:
        return strongest(self.record.hold, self.inherited_hold)

    @property
    def prompt(self) -> Prompt | None:
        """Returns the prompt that its host is showing, if any."""
        return next(iter(self.activity.prompts), None)

    @property
    def events(self) -> tuple[Event, ...]:
        return self.record.events

    @property
    def delivered(self) -> dict[str, Delivery]:
        """Returns the deliveries by decision uid. An answer to a host's prompt arrives at once."""
        untold = self.record.untold
        told = self.record.delivered
        return {
            each.uid: Delivery(
                f"agent {self.label}", told[each.uid].time if each.uid in told else each.time
            )
            for each in self.events
            if each not in untold
        }

    @property
    def record_id(self) -> RecordId:
        return id_of_session(self.origin.session)

    @property
    def basis(self) -> object:
        return self.record.hold

    @property
    def code(self) -> "Subject":
        from spectask_core.code.subject import SessionSubject

        tree = tree_around(self.root, self.key)
        record = RecordId(f"{AGENTS}/{os.path.basename(self.top_key or self.key)}")
        return SessionSubject(self.root, tree, record, self.events)

    @property
    def awaits_review(self) -> bool:
        return self.unreviewed is not None and self.unreviewed.awaits_review(self.events)

    @property
    def is_sent_back(self) -> bool:
        """Whether the person has sent its change back, and it has not ended a turn since."""
        left = self.unreviewed
        if left is None or left.verdict(self.events) != Act.REJECT:
            return False
        return not left.size.is_nothing or bool(self.last_landing and self.last_landing.is_waiting)

    @property
    def has_open_change(self) -> bool:
        """Whether it has a change that has neither landed nor been given up."""
        return self.awaits_review or self.is_sent_back or self.waits_to_land

    @property
    def landing(self) -> Landing | None:
        verdicts = (each.action for each in reversed(in_force(self.events)) if each.traits.judges)
        return self.last_landing if next(verdicts, "") == Act.APPROVE else None

    def aliases(self) -> list[str]:
        return [f"{TARGET_PREFIX}{self.label}"] if self.is_shown else []

    def paths(self) -> list[str]:
        return []

    def documents(self) -> list[str]:
        return []

    def inbox_items(self, context: InboxContext) -> Iterator[InboxItem]:
        if self.unreviewed and self.awaits_review:
            words = f"review: {self.unreviewed.size}"
            yield InboxItem(
                InboxKind.UNREVIEWED, self, words, self.unreviewed.since, action=Act.APPROVE
            )
        else:
            yield from self.landing_items()
        if not self.is_live:
            return
        if prompt := self.prompt:
            yield InboxItem(InboxKind(prompt.kind), self, prompt.excerpt, prompt.time)
        elif self.activity.error and not self.record.untold:
            words = f"broke off: {self.activity.error}"
            yield InboxItem(InboxKind.ERROR, self, words, self.activity.since, action=Act.NOTE)
        elif (hold := self.record.hold) and not hold.is_cancel:
            words = f"paused by {hold.quote}"
            yield InboxItem(InboxKind.BLOCKED, self, words, hold.time, action=Act.UNBLOCK)

    def log_entries(self) -> list[LogEntry]:
        delivered = self.delivered
        return [with_decision(self.log_entry(each), each, delivered) for each in self.events]

    def log_entry(self, event: Event) -> LogEntry:
        identity = f"{self.key} {event.uid}"
        return LogEntry(event.time, self.key, self.target, event.actor, event.summary, identity)

    def summary(self) -> Doc:
        hold = self.hold
        return {
            "id": self.id,
            "name": self.label,
            "host": self.origin.host or None,
            "state": self.state.value,
            "since": format_time(self.activity.since),
            "work_tree": self.work_tree,
            "branch": self.branch or None,
            "target": self.work_target or None,
            "doing": self.activity.doing,
            "last_message": self.last_message,
            "parent": id_of(self.parent_key) or None,
            "hold": hold.status if hold else None,
            "landed": self.landed,
        }

    def add_to_status(self, report: dict[str, list[Doc]]) -> None:
        report["agents"].append(self.summary())

    def change(self, actor: Actor, apply: Callable[[Edit[AgentRecord], Self], str]) -> str:
        with decisions.editing(self.key, actor) as edit:
            left = unreviewed_in(read_checkpoints(self.key), edit.before.events)
            now = replace(self, record=edit.before, unreviewed=left)
            return apply(edit, now)

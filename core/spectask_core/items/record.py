"""The base class and helpers of the items that have a status file: runs and workflows."""

import os
from abc import abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar

from msgspec.structs import replace

from spectask_core.code.records import AnyRecord
from spectask_core.code.state import CodeState
from spectask_core.event_words import event_in_words
from spectask_core.items.base import (
    InboxContext,
    InboxItem,
    InboxKind,
    Item,
    LogEntry,
    Work,
)
from spectask_core.items.reverted import Reversion
from spectask_core.project.config import Config
from spectask_core.questions import COLLECT
from spectask_core.sessions.receipts import NEVER, Delivery
from spectask_core.storage.checkpoints import Landing
from spectask_core.storage.events import Event
from spectask_core.storage.ledger import RecordId
from spectask_core.storage.transaction import Store
from spectask_core.traits import Act

if TYPE_CHECKING:
    from spectask_core.code.subject import WorkSubject

# These add nothing to the log: the verdict sums up the criteria, and an answer shows as delivered.
_ROUTINE = ("criterion", COLLECT)


class RecordItem(Work, frozen=True):
    record_id: RecordId
    mtime: float
    config: Config
    delivered: dict[str, Delivery]
    reversion: Reversion | None
    code_state: CodeState

    store: ClassVar[Store[Any]]

    @property
    @abstractmethod
    def is_unfinished(self) -> bool: ...

    @abstractmethod
    def waits(self, context: InboxContext) -> Iterator[InboxItem]:
        """Yields an inbox item for each thing that the unfinished work needs of a person."""

    @property
    @abstractmethod
    def record(self) -> AnyRecord: ...

    @property
    @abstractmethod
    def work_folder(self) -> str:
        """Returns the task's folder, or the workflow's."""

    @property
    @abstractmethod
    def resume_call(self) -> str:
        """Returns the tool call with which an agent resumes the work, without the folder."""

    @abstractmethod
    def briefing(self, *, is_own: bool) -> str:
        """Returns one line about the work for an agent's prompt."""

    @property
    def last_landing(self) -> Landing | None:
        return self.code_state.landings.get("")

    @property
    def is_live(self) -> bool:
        if self.is_unfinished or (self.code_state.landings and self.waits_to_land):
            return True
        return self.reversion is not None and self.reversion.is_news

    def inbox_items(self, context: InboxContext) -> Iterator[InboxItem]:
        if self.reversion and self.is_live:
            since = max(self.mtime, self.reversion.time)
            action = Act.ACCEPT if self.reversion.has_lost_decision else Act.RESTORE
            yield InboxItem(InboxKind.REVERTED, self, self.reversion.in_words, since, action=action)
        yield from self.landing_items()
        if self.is_unfinished:
            waits = list(self.waits(context))
            is_unread = any(each.is_about_delivery for each in waits)
            for each in waits:  # an undelivered decision already shows that the work is silent
                is_silence = each.kind == InboxKind.STALE and not each.is_about_delivery
                if not (is_unread and is_silence and each.item is self):
                    yield each

    def warnings(self) -> list[str]:
        if self.reversion is None:
            return []
        return ["What you see here is still in force. Restore writes it back; Accept drops it."]

    @property
    def code(self) -> "WorkSubject":
        from spectask_core.code.subject import WorkSubject

        return WorkSubject(self.root, self.file, self.record, known_id=self.record_id)

    @property
    def folder(self) -> str:
        return os.path.dirname(self.file)

    @property
    def events(self) -> tuple[Event, ...]:
        return self.record.events

    @property
    def last_sign_of_life(self) -> float:
        return max(self.record.updated, self.mtime)  # the plugin does not move `updated`

    def undelivered(self) -> list[Event]:
        """Returns the decisions that an agent has yet to hear of."""
        decisions = (each for each in self.events if each.is_decision and not each.asks_nothing)
        return [decision for decision in decisions if decision.uid not in self.delivered]

    @property
    def resume_prompt(self) -> str:
        return (
            f"Resume {self.target}: call the spectask tool {self.resume_call} {self.folder} "
            "and act on the decisions in its answer."
        )

    def overdue_decision(self, context: InboxContext) -> Iterator[InboxItem]:
        """Yields an inbox item if a decision has gone undelivered for too long."""
        waiting = self.undelivered()
        if waiting and waiting[0].time < context.silent_before:
            reason = f"your {waiting[0].traits.noun} has not reached the agent"
            yield InboxItem(
                InboxKind.STALE,
                self,
                reason,
                waiting[0].time,
                is_about_delivery=True,
            )

    def log_entry(
        self, name: str, time: float, actor: str, text: str, about: Item | None = None
    ) -> LogEntry:
        about = about or self
        identity = f"{self.file} {name} {time}"
        return LogEntry(time, about.key, about.target, actor or "agent", text, identity)

    def event_entry(self, event: Event, about: Item | None = None) -> LogEntry:
        entry = self.log_entry(f"event {event.id}", event.time, event.actor, event.summary, about)
        if event.is_decision:
            return with_decision(entry, event, self.delivered)
        is_routine = event.action in _ROUTINE and event.result != "failed"
        return replace(entry, words=event_in_words(event), is_routine=is_routine)


def with_decision(entry: LogEntry, decision: Event, delivered: dict[str, Delivery]) -> LogEntry:
    """Returns the log entry with the decision's details and delivery state filled in."""
    delivery = delivered.get(decision.uid)
    return replace(
        entry,
        text=decision_in_brief(decision),
        channel=decision.channel,
        comment=decision.comment,
        comments=decision.comments,
        delivered=delivery not in (None, NEVER),
        is_history=delivery == NEVER,
        asks_nothing=decision.asks_nothing,
        wakes=decision.wakes,
        action=decision.action,
        words=event_in_words(decision),
    )


def decision_in_brief(decision: Event) -> str:
    return "message" if decision.is_note else f"{decision.action}: {decision.summary}"


def question_items(work: Work, holds_up: int = 0) -> list[InboxItem]:
    """Returns an inbox item for the oldest open question, if any, as that is answered first."""
    if not work.assessment.questions:
        return []
    first, *later = work.assessment.questions
    words = f"{first.text} (and {len(later)} more)" if later else first.text
    return [
        InboxItem(
            InboxKind.QUESTION, work, words, first.time, holds_up, Act.ANSWER, options=first.options
        )
    ]

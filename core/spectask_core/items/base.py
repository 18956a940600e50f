"""The base classes of items. A kind that leaves out an abstract member is a type error."""

import os
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum, auto
from typing import TYPE_CHECKING, Any, ClassVar, Self

from msgspec import Struct

from spectask_core.assessment import Assessment
from spectask_core.errors import Refusal
from spectask_core.project.check_output import check_output
from spectask_core.project.roots import ledger_of
from spectask_core.sessions.receipts import Delivery
from spectask_core.storage.checkpoints import Landing
from spectask_core.storage.events import Actor, Event, LineComment, effects_of
from spectask_core.storage.fields import Doc
from spectask_core.storage.files import digest
from spectask_core.storage.ledger import RecordId
from spectask_core.storage.transaction import Edit
from spectask_core.traits import Act
from spectask_core.workflows.model import HAND_OVER, TASK_SUMMARY

if TYPE_CHECKING:
    from spectask_core.code.subject import Subject, WorkSubject


_HANDING_OVER = (
    "finalize",
    "current_phase",
    HAND_OVER,
    TASK_SUMMARY,
)  # the actions of an agent's events


class ItemKey(str):
    """Identifies an item in every snapshot: a path and, for an execute task, its id.

    It is a string, so that a row of the console can have it for its key.
    """

    __slots__ = ()

    def with_task(self, task_id: str) -> "ItemKey":
        return ItemKey(f"{self.whole}\0{task_id}")

    @property
    def whole(self) -> "ItemKey":
        """Returns the key without its execute task's id. The result is a path."""
        return ItemKey(self.partition("\0")[0])

    @property
    def task_id(self) -> str:
        return self.partition("\0")[2]


class InboxKind(StrEnum):
    APPROVAL = auto()
    CHANGED = auto()
    QUESTION = auto()
    REVIEW = auto()
    BLOCKED = auto()
    FAILED = auto()
    VERIFY = auto()
    STALE = auto()
    IDLE = auto()
    LOST = auto()
    ERROR = auto()
    PERMISSION = auto()
    REVERTED = auto()
    UNREADABLE = auto()
    SETTINGS = auto()
    UNGUARDED = auto()
    UNREVIEWED = auto()
    LAND = auto()
    LEFTOVER = auto()
    QUEUE = auto()
    PULL_REQUEST = auto()


class InboxItem(Struct, frozen=True):
    kind: InboxKind
    item: "Item"
    reason: str
    since: float
    holds_up: int = 0
    action: str = ""  # the action that it asks for, if any
    prompt: str = ""  # to give the agent, where it has to be woken by hand
    is_about_delivery: bool = False
    options: tuple[str, ...] = ()  # of a question
    words: str = ""  # the readable reason, if `reason` has a stored name in it

    @property
    def identity(self) -> str:
        """Returns an id that is the same in every snapshot.

        An undelivered decision has its own, so it counts as new even if the work was already
        silent.
        """
        return f"{self.topic} {self.item.key}"

    @property
    def topic(self) -> str:
        return "undelivered" if self.is_about_delivery else self.kind

    @property
    def in_words(self) -> str:
        """Returns the reason in the words that a person reads."""
        return self.words or self.reason


class InboxContext(Struct, frozen=True):
    """The facts from outside an item that it needs to make its inbox items."""

    silent_before: float  # work last heard of before this time is stale
    blocks_from: Counter[str]  # how many runs name each task as their block


class LogEntry(Struct, frozen=True):
    time: float
    key: ItemKey
    target: str
    actor: str
    text: str
    identity: str  # the same in every snapshot
    channel: str = "agent"
    comment: str = ""
    delivered: bool | None = None  # None unless it is a person's decision
    is_routine: bool = False  # mere bookkeeping, of little interest to a person
    asks_nothing: bool = False  # a decision that no agent has to hear of
    is_history: bool = False  # a decision that came by a clone or a pull, and is never delivered
    comments: tuple[LineComment, ...] = ()
    wakes: bool = False  # a decision for which an idle agent is woken
    wake: str = ""  # of one that has not been delivered: see `supervision.waking`
    action: str = ""  # of a decision
    words: str = ""  # the readable text, if `text` is a stored summary

    @property
    def in_words(self) -> str:
        """Returns the text in the words that a person reads."""
        return self.words or self.text


class Check(Struct, frozen=True):
    """A person's run of one command."""

    root: str
    record_id: RecordId
    result: Event
    decision: Event

    @property
    def outcome(self) -> str:
        return self.result.result

    @property
    def time(self) -> float:
        return self.decision.time

    @property
    def output(self) -> str:
        """Returns the command's output, which it reads from a file."""
        return check_output(ledger_of(self.root), self.record_id, self.result, self.decision)


class Item(Struct, frozen=True):
    key: ItemKey  # stays the same when the item changes, so a selection survives
    root: str
    target: str  # what a person types
    file: str

    noun: ClassVar[str]  # with its article

    @property
    @abstractmethod
    def title(self) -> str: ...

    @property
    @abstractmethod
    def status(self) -> str: ...

    @property
    @abstractmethod
    def is_live(self) -> bool:
        """Whether it is still of interest. Other items are folded away."""

    @abstractmethod
    def inbox_items(self, context: InboxContext) -> Iterator[InboxItem]: ...

    @abstractmethod
    def log_entries(self) -> list[LogEntry]:
        """Returns its entries for the log, in any order."""

    @abstractmethod
    def documents(self) -> list[str]:
        """Returns the paths of all documents about it."""

    @abstractmethod
    def add_to_status(self, report: dict[str, list[Doc]]) -> None:
        """Adds it to the report that `status --json` prints."""

    @property
    def record_id(self) -> RecordId:
        """Returns its record's id, or a hash of its key if it has no record (a damaged file)."""
        return RecordId(digest(self.key))

    @property
    def name(self) -> str:
        """Returns its name in messages."""
        return self.target

    @property
    def heading(self) -> str:
        """Returns its name in a row of the console."""
        return self.name

    @property
    def is_listed(self) -> bool:
        """Whether a list of the whole workspace has a row for it."""
        return True

    @property
    def events(self) -> tuple[Event, ...]:
        return ()

    @property
    def task_id(self) -> str:
        """Returns its id if it is an execute task, and otherwise an empty string."""
        return ""

    @property
    def commands(self) -> list[str]:
        """Returns the commands that the agent has recorded for a person to check the work with."""
        return []

    def command_folder(self) -> str:
        """Returns the folder in which its check commands run."""
        return self.root

    def latest_checks(self) -> dict[str, Check]:
        """Returns the latest check of each command. Restarting the work discards earlier checks."""
        return {}

    def parts(self) -> Sequence["Item"]:
        """Returns the items that are stored inside it, such as a workflow's execute tasks."""
        return ()

    @property
    def part_count(self) -> int:
        """Returns the number of its parts, without the cost of building them."""
        return 0

    def part(self, key: str) -> "Item | None":
        return None

    def aliases(self) -> list[str]:
        """Returns the names that a person may type in place of its target."""
        return []

    def paths(self) -> list[str]:
        """Returns the paths by which a person may name it."""
        return [self.file, os.path.dirname(self.file), self.key]

    def watched_paths(self) -> list[str]:
        """Returns the paths at which a change may change the item."""
        return [self.file]

    def warnings(self) -> list[str]:
        """Returns a message for each inconsistency in it."""
        return []

    def read_refusal(self) -> Refusal | None:
        """Returns the refusal of every action if its file cannot be read, and otherwise None."""
        return None


class Supervised(Item, frozen=True):
    """An item that a person decides about."""

    @property
    @abstractmethod
    def delivered(self) -> dict[str, Delivery]:
        """Returns the delivery of each decision that has one, by the decision's uid."""

    @property
    @abstractmethod
    def basis(self) -> object:
        """Returns the state that must still be as the person saw it for a decision to apply.

        An agent that merely goes on working does not change it.
        """

    @abstractmethod
    def change(self, actor: Actor, apply: Callable[[Edit[Any], Self], str]) -> str:
        """Calls `apply` under the file's lock, with the item re-read. Returns what was done."""


class Author(Supervised, frozen=True):
    """An item that has a change: a piece of work, or an agent."""

    @property
    @abstractmethod
    def code(self) -> "Subject":
        """Returns the object that answers questions about the code that it has changed."""

    @property
    @abstractmethod
    def last_landing(self) -> Landing | None:
        """Returns what has become of its last approval, though it may have been sent back since."""

    @property
    @abstractmethod
    def landing(self) -> Landing | None:
        """Returns the state of its landing, or None unless its approval is still in force."""

    @property
    def needs_new_approval(self) -> bool:
        landing = self.landing
        return landing is not None and landing.is_waiting and landing.approval.is_outdated

    @property
    def account(self) -> str:
        """Returns the summary with which its agent last handed it over, if that gave one."""
        given = (
            each
            for each in reversed(self.events)
            if each.action in _HANDING_OVER and each.task_id == self.task_id
        )
        return next((each.comment.strip() for each in given if each.comment.strip()), "")

    @property
    def waits_to_land(self) -> bool:
        return self.landing is not None and self.landing.is_waiting

    @property
    def landed(self) -> str | None:
        """Returns the commit in which it landed, or None."""
        return (self.landing.commit or None) if self.landing else None

    def landing_items(self, holds_up: int = 0) -> Iterator[InboxItem]:
        """Yields the inbox item that asks to land its approved change, or to approve it again."""
        if not ((landing := self.landing) and landing.is_waiting):
            return
        approval = landing.approval
        target = "its workflow's tree" if self.task_id else approval.target or "a branch"
        words, action = f"land on {target}: {approval.size}", Act.LAND
        if approval.is_outdated:
            cause = "changed since you approved it" if approval.patch else "needs a new approval"
            words, action = f"{cause}: review", Act.APPROVE
        elif approval.pull_request:  # see `supervision.pull_requests`
            return
        since = max((each.time for each in self.events if each.traits.judges), default=0.0)
        yield InboxItem(InboxKind.LAND, self, words, since or approval.time, holds_up, action)

    def command_folder(self) -> str:
        return self.code.folder()

    def latest_checks(self) -> dict[str, Check]:
        """Returns the latest check of each command, even one outdated by a hand-over or change."""
        return {
            result.subject: Check(self.root, self.record_id, result, decision)
            for result, decision in checks_in(self.events)
            if not decision.task_id
        }


class Work(Author, frozen=True):
    """An item that an agent works on: a run, a workflow or an execute task."""

    @property
    @abstractmethod
    def assessment(self) -> Assessment: ...

    @property
    @abstractmethod
    def code(self) -> "WorkSubject": ...

    @property
    @abstractmethod
    def resume_prompt(self) -> str:
        """Returns the prompt for the person to give an agent that has to be woken by hand."""


def checks_in(events: tuple[Event, ...]) -> Iterator[tuple[Event, Event]]:
    """Yields each result of a check, with the person's decision that holds it."""
    return (pair for pair in effects_of(events, "checked") if pair[1].is_decision)

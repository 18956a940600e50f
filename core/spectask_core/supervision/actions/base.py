"""The parts that an action is made of."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from msgspec import Struct

from spectask_core.code.change import Change
from spectask_core.errors import ErrorCode, Refusal, refuse_if
from spectask_core.items.base import Item, Supervised
from spectask_core.questions import Question
from spectask_core.storage.events import Actor, LineComment, with_line_comments
from spectask_core.storage.transaction import Edit
from spectask_core.supervision.checks import CheckResult
from spectask_core.tasks.model import Criterion
from spectask_core.traits import traits_of
from spectask_core.workflows.model import Reviewed

if TYPE_CHECKING:
    from spectask_core.code.dropping import Selection

W = TypeVar("W", bound=Item)


class Form(Enum):
    """What an action asks of the person beside a comment. Each has a dialog and its flags."""

    CONFIRM = auto()
    JUDGEMENT = auto()  # they may name the phase that they mean
    MOVE = auto()
    VERDICTS = auto()
    CHECKS = auto()
    ANSWER = auto()  # the comment is the answer
    LANDING = auto()  # the comment is the commit's message


class Move(Struct, frozen=True):
    to: str
    refusal: Refusal | None
    phase: str = ""


class Preview(Struct, frozen=True):
    """What the person is shown before they confirm, and what they may choose from."""

    subject: str = ""  # the part of the item that is concerned, such as a gate
    details: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    shows_evidence: bool = False
    reviewed: Reviewed | None = None  # read once, so that the decision is bound to what is shown
    moves: tuple[Move, ...] = ()
    criteria: tuple[Criterion, ...] = ()
    failed_by_checks: tuple[str, ...] = ()  # of those criteria
    question: Question | None = None


class Request(Struct, frozen=True):
    """What the person supplies. Each action reads only the fields of its form."""

    comment: str = ""
    to: str = ""
    phase: str = ""
    verdicts: dict[str, bool] = {}  # whether each criterion has passed
    reviewed: Reviewed | None = None  # from the preview
    checks: tuple[CheckResult, ...] = ()
    answers: dict[str, str] = {}  # to a host, by the text of its question
    comments: tuple[LineComment, ...] = ()
    work_folder: str = ""  # of the work that a message hands to an agent
    landed: str = ""  # what a landing has done, in words
    code: Change | None = None  # as the person was shown it
    dropped: "tuple[Selection, ...]" = ()

    @property
    def full_comment(self) -> str:
        return with_line_comments(self.comment, self.comments)


class Outcome(Struct, frozen=True):
    summary: str
    result: str = ""  # the status that a run was moved to
    subject: str = ""
    remark: str = ""  # appended to the summary, also where that is reworded
    undoes: str = ""
    concerns_agent: bool = True  # if not, no decision is recorded

    @property
    def facts(self) -> dict[str, str]:
        """Returns the fields that are stored with the decision."""
        return {name: getattr(self, name) for name in ("subject", "result", "remark", "undoes")}


class Rule(ABC, Generic[W]):
    """An action as it applies to one kind of item."""

    kind: type[W]
    does: str  # for the manual

    @abstractmethod
    def effect(self, item: W) -> str:
        """Returns what will happen to the item, in words for the person who is about to confirm."""

    def concerns(self, item: W) -> bool:
        """Returns whether this rule handles the item. An action uses the first rule that does."""
        return True

    def refusal(self, item: W) -> Refusal | None:
        """Returns why the action is not possible now, or None.

        The footer calls this at every key, so it must read only the item and never a file.
        """
        return None

    def basis(self, item: W) -> object:
        """Returns the state that must not have changed since the person saw the item."""
        assert isinstance(item, Supervised)
        return item.basis

    def preview(self, item: W) -> Preview:
        return Preview()

    @abstractmethod
    def apply(self, edit: Edit[Any], item: W, request: Request) -> Outcome: ...

    def change(self, item: W, actor: Actor, apply: Callable[[Edit[Any], W], str]) -> str:
        assert isinstance(item, Supervised)
        return item.change(actor, apply)


class LedgerRule(Rule[W]):
    """A rule that changes the ledger alone, so it has no edit and leaves no decision."""

    @abstractmethod
    def carry_out(self, item: W) -> str:
        """Returns what was done, in words."""

    def change(self, item: W, actor: Actor, apply: Callable[[Edit[Any], W], str]) -> str:
        return self.carry_out(item)

    def apply(self, edit: Edit[Any], item: W, request: Request) -> Outcome:
        raise AssertionError("`change` makes no edit")


class Action(Struct, frozen=True):
    name: str
    key: str
    label: str
    summary: str
    rules: tuple[Rule[Any], ...]
    form: Form = Form.CONFIRM
    needs_comment: bool = False
    takes_line_comments: bool = False
    accepts_code: bool = False  # so it is refused if the code has moved since it was shown
    can_be_undone: bool = True
    grants: bool = False  # it lets a host act, so no key that was typed ahead may confirm it
    confirm_label: str = ""  # for the Enter key, where the name would mislead

    @property
    def verb(self) -> str:
        """Returns the verb to put before an item's name."""
        return traits_of(self.name).verb or self.name

    @property
    def in_bulk(self) -> bool:
        """Returns whether one dialog can carry the action out on several items."""
        return self.form in (Form.CONFIRM, Form.JUDGEMENT, Form.LANDING)

    def rules_for_kind(self, kind: type[Item]) -> list[Rule[Any]]:
        return [rule for rule in self.rules if issubclass(kind, rule.kind)]

    def rule_concerning(self, item: Item) -> Rule[Any] | None:
        return next((rule for rule in self.rules_for_kind(type(item)) if rule.concerns(item)), None)

    def refusal(self, item: Item) -> Refusal | None:
        if rule := self.rule_concerning(item):
            return rule.refusal(item)
        return item.read_refusal() or not_now(f"{self.label} does not apply to {item.noun}.")

    def rule_for(self, item: Item) -> Rule[Any]:
        """Returns the rule for the item. Raises Refusal if the action does not apply now."""
        refuse_if(self.refusal(item))
        rule = self.rule_concerning(item)
        assert rule is not None
        return rule


def not_now(reason: str) -> Refusal:
    return Refusal(ErrorCode.INVALID_TRANSITION, reason)

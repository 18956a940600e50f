"""A file that cannot be read, as an item."""

from collections.abc import Iterator

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.items.base import InboxContext, InboxItem, InboxKind, Item, ItemKey, LogEntry
from spectask_core.sessions.damage import is_damaged, kind_of
from spectask_core.storage.fields import Doc
from spectask_core.storage.files import digest, signature
from spectask_core.storage.ledger import Ledger
from spectask_core.traits import Act


class Unreadable(Item, frozen=True):
    cause: str
    mtime: float

    noun = "an unreadable file"

    @property
    def title(self) -> str:
        return self.cause

    @property
    def status(self) -> str:
        return InboxKind.UNREADABLE

    @property
    def is_live(self) -> bool:
        return True

    @property
    def fix(self) -> str:
        return "Fix it in an editor, or restore it from git."

    def inbox_items(self, context: InboxContext) -> Iterator[InboxItem]:
        yield InboxItem(InboxKind.UNREADABLE, self, self.cause, self.mtime)

    def log_entries(self) -> list[LogEntry]:
        return []

    def documents(self) -> list[str]:
        return [self.file]

    def summary(self) -> Doc:
        return {"path": self.file, "message": self.cause}

    def add_to_status(self, report: dict[str, list[Doc]]) -> None:
        report["problems"].append(self.summary())

    def read_refusal(self) -> Refusal:
        message = f"{self.file} cannot be read: {self.cause}"
        return Refusal(ErrorCode.STATUS_CORRUPT, message, path=self.file, cause=self.cause)


class BrokenProject(Unreadable, frozen=True):
    noun = "a project that cannot be read"

    @property
    def fix(self) -> str:
        return "It is tried again each minute. X takes it off the list, until an agent works there."

    def documents(self) -> list[str]:
        return []

    def inbox_items(self, context: InboxContext) -> Iterator[InboxItem]:
        yield InboxItem(InboxKind.UNREADABLE, self, self.cause, self.mtime, action=Act.ACCEPT)


class LedgerFault(Unreadable, frozen=True):
    consequence: str  # of going on without the file

    noun = "a damaged file of the ledger"

    @property
    def fix(self) -> str:
        return f"Run `spectask accept {self.target}` to go on without it. {self.consequence}"

    def documents(self) -> list[str]:
        return []

    def inbox_items(self, context: InboxContext) -> Iterator[InboxItem]:
        yield InboxItem(InboxKind.UNREADABLE, self, self.cause, self.mtime, action=Act.ACCEPT)


def fault_at(root: str, ledger: Ledger, path: str) -> LedgerFault | None:
    """Returns an item for the ledger's file at this path if it is damaged, and otherwise None."""
    if not (kind := kind_of(ledger, path)) or not is_damaged(path):
        return None
    holds, consequence = kind
    target = f"ledger:{digest(path.removeprefix(ledger.folder))[:6]}"
    cause = f"the ledger's record of {holds} is damaged"
    return LedgerFault(
        ItemKey(path), root, target, path, cause, signature(path)[0] / 1e9, consequence
    )

"""A damaged file of the ledger, as an item."""

from collections.abc import Iterator

from spectask_core.items.base import InboxContext, InboxItem, InboxKind, ItemKey
from spectask_core.items.unreadable import Unreadable
from spectask_core.sessions.damage import is_damaged, kind_of
from spectask_core.storage.files import digest, signature
from spectask_core.storage.ledger import Ledger
from spectask_core.traits import Act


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
    if not (kind := kind_of(ledger, path)) or not is_damaged(path):
        return None
    holds, consequence = kind
    target = f"ledger:{digest(path.removeprefix(ledger.folder))[:6]}"
    cause = f"the ledger's record of {holds} is damaged"
    return LedgerFault(
        ItemKey(path), root, target, path, cause, signature(path)[0] / 1e9, consequence
    )

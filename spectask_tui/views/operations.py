"""How the rows and the inbox show background operations, such as landings and checks."""

from collections.abc import Mapping
from typing import NamedTuple

from spectask_core.items.base import Author, InboxItem, InboxKind, Item
from spectask_core.items.snapshot import Snapshot
from spectask_core.traits import Act


class OperationKind(NamedTuple):
    key: str  # the key that starts it, and then shows its output
    doing: str
    failed: str
    action: str = ""  # the operation replaces the inbox's rows that ask for this action
    lines_up: bool = False


LANDING = OperationKind("L", "landing", "did not land", Act.LAND, lines_up=True)
CHECKS = OperationKind("c", "checking", "was not checked")
HAND_OUT = OperationKind("H", "starting", "was not handed out")
READING = OperationKind("P", "reading", "was not reviewed")
REMOVAL = OperationKind("x", "tidying", "its work tree was not removed", lines_up=True)


class OperationView(NamedTuple):
    kind: OperationKind
    stage: str = ""  # empty once it has failed
    failure: str = ""
    output: str = ""
    needs_person: bool = False
    since: float = 0.0
    events: int = 0  # how many the item had when it failed


OperationViews = Mapping[str, OperationView]


def still_true(operations: OperationViews, snapshot: Snapshot) -> OperationViews:
    """Returns the operations without the failures whose item has had an event or landed since."""

    def holds(each: OperationView, item: Item) -> bool:
        has_landed = each.kind is LANDING and isinstance(item, Author) and bool(item.landed)
        return bool(each.stage) or (each.events == len(item.events) and not has_landed)

    items = {key: snapshot.find(key) for key in operations}
    return {
        key: operations[key] for key, item in items.items() if item and holds(operations[key], item)
    }


def with_operations(
    rows: list[InboxItem], operations: OperationViews, snapshot: Snapshot
) -> list[InboxItem]:
    """Returns the inbox without the rows that an operation covers, and with its failures."""
    if not operations:
        return rows
    taken = {
        (key, each.kind.action)
        for key, each in operations.items()
        if each.kind.action and (each.stage or each.needs_person)
    }
    failures = [
        InboxItem(
            InboxKind.FAILED,
            item,
            f"{each.kind.failed}: {each.failure}",
            each.since,
            action=each.kind.action,
        )
        for key, each in operations.items()
        if each.needs_person and (item := snapshot.find(key))
    ]
    return failures + [each for each in rows if (each.item.key, each.action) not in taken]

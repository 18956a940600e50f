"""Decides which work gets the automatic checks before the person is asked about it."""

from contextlib import suppress
from itertools import takewhile

from spectask_core.errors import LedgerDamage
from spectask_core.items.base import Item, Work
from spectask_core.project.settings import commands_in_force
from spectask_core.traits import Act


def awaits_checks(item: Item) -> bool:
    """Returns whether the automatic checks are due on the item.

    It reads the ledger, but only for work that has just been handed over.
    """
    if not (isinstance(item, Work) and item.assessment.asks_for_verdict):
        return False
    latest = takewhile(
        lambda each: each.is_decision and not each.changes_code, reversed(item.events)
    )
    if any(each.action in (Act.CHECK, Act.UNDO) for each in latest):
        return False
    with suppress(LedgerDamage):  # the damage has its own row in the inbox
        checks = commands_in_force(item.root).checks
        return checks.automatic and bool(checks.commands)
    return False

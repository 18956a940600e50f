"""The items that tell a person of a damaged ledger, or of weakened hooks or settings."""

import time
from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from spectask_core.errors import Refusal
from spectask_core.items.alarms import Alarm, hook_alarms, settings_alarms
from spectask_core.items.unreadable import LedgerFault, fault_at
from spectask_core.loading.loader import Loader
from spectask_core.project.roots import ledger_of
from spectask_core.project.workspaces import is_linked
from spectask_core.sessions.damage import checked_files


def load_ledger_faults(loader: Loader, paths: Iterable[str] | None = None) -> bool:
    """Checks these ledger files for damage, or by default all that bear on unfinished work.

    Returns whether the loader's items changed.
    """
    ledger = ledger_of(loader.root)
    if ledger.top != loader.root or is_linked(loader.root):  # its workspaces share it
        return False
    known = [key for key, item in loader.others.items() if isinstance(item, LedgerFault)]
    if paths is None:
        paths = {*known, *checked_files(ledger)}
    changes = [
        loader.put(loader.others, path, fault_at(loader.root, ledger, path)) for path in paths
    ]
    return any(changes)


def load_alarms(loader: Loader) -> None:
    """Updates the loader's alarms about lost hooks and disputed settings."""
    found = list(hook_alarms(loader.root))
    with suppress(Refusal):  # a broken config is an item of its own
        found += settings_alarms(loader.root)
    known = {key: item for key, item in loader.others.items() if isinstance(item, Alarm)}
    for key in known.keys() - {each.key for each in found}:
        loader.put(loader.others, key, None)
    for each in found:
        # A file that was only just changed may be half-written, or in the middle of a rebase.
        if each.key in known or abs(time.time() - each.since) >= loader.half_written.grace_period:
            since = known[each.key].since if each.key in known else each.since
            loader.put(loader.others, each.key, replace(each, since=since))

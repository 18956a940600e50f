"""The only entry point of the migration. Every hook imports this, so it stays light."""

import os

from spectask_core.errors import Refusal
from spectask_core.faults import logged
from spectask_core.project.roots import ledger_of, ledgers_for
from spectask_core.sessions.bindings import binding_name
from spectask_core.storage.files import checksum
from spectask_core.storage.ledger import BINDINGS


def upgrade(root: str, session: str = "", *, is_writing: bool = False) -> None:
    """Brings what is stored for a workspace up to this version. A reader makes no new ledger."""
    ledger = ledger_of(root)
    if not ledger.is_current:
        has_stored = any(os.path.isdir(each.folder) for each in ledgers_for(root))
        if not (has_stored or (is_writing and ledger.tree)):
            return
        from spectask_core.sessions.migration.ledger import migrate

        with logged("Migrating the ledger", OSError, Refusal):
            migrate(ledger, root)
    # Earlier formats did not store a binding's session, so it is renamed when that session calls.
    if session and os.access(unnamed := f"{ledger.folder}/{BINDINGS}/{checksum(session)}", os.F_OK):
        with logged("Migrating a session", OSError):
            os.rename(unnamed, f"{ledger.folder}/{binding_name(session)}")

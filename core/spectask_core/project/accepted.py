"""The ledger's copy of each config, as the person last accepted it."""

from spectask_core.errors import LedgerDamage
from spectask_core.project.roots import ledger_of
from spectask_core.storage.files import digest, list_folder, remove
from spectask_core.storage.ledger import Ledger, read_undamaged

SETTINGS = "settings"  # in the ledger


def _folder_in(ledger: Ledger) -> str:
    """Returns the folder for this work tree's copies. Each tree can have another config."""
    return f"{SETTINGS}/{digest(ledger.tree.id if ledger.tree else '')}"


def name_in(ledger: Ledger, root: str) -> str:
    """Returns the path of the workspace's accepted config, relative to the ledger."""
    return f"{_folder_in(ledger)}/{digest(ledger.relative(root))}.json"


def _read_copy(ledger: Ledger, name: str) -> tuple[str, str] | None:
    """Returns a stored copy's workspace and config text, or None. Raises LedgerDamage."""
    path = f"{ledger.folder}/{name}"
    match read_undamaged(path):
        case None:
            return None
        case {"root": str(root), "source": str(source)}:
            return ledger.absolute(root), source
    raise LedgerDamage(path)


def accepted_source(root: str) -> str | None:
    """Returns the config text that the person last accepted, or None. Raises LedgerDamage."""
    ledger = ledger_of(root)
    copy = _read_copy(ledger, name_in(ledger, root))
    return copy[1] if copy else None


def other_accepted_roots(root: str) -> list[str]:
    """Returns the other workspaces of its work tree that have a copy. Raises LedgerDamage."""
    ledger = ledger_of(root)
    folder = _folder_in(ledger)
    names = {f"{folder}/{name}" for name in list_folder(f"{ledger.folder}/{folder}")}
    others = (name for name in sorted(names - {name_in(ledger, root)}) if name.endswith(".json"))
    return [copy[0] for name in others if (copy := _read_copy(ledger, name))]


def accept_source(root: str, source: str | None) -> None:
    """Stores the config text as accepted. None accepts that there is no config. Raises OSError."""
    ledger = ledger_of(root)
    if source is None:
        remove(copy_path(root))
    else:
        ledger.write(name_in(ledger, root), {"root": ledger.relative(root), "source": source})


def copy_path(root: str) -> str:
    ledger = ledger_of(root)
    return f"{ledger.folder}/{name_in(ledger, root)}"

"""Storing the output of checks. It can hold a secret, so it is kept only in the ledger."""

from spectask_core.project.roots import ledger_of
from spectask_core.storage.events import Event
from spectask_core.storage.ledger import Ledger, RecordId


def _output_name(record: RecordId, decided_at: float) -> str:
    return f"{record}/check-{decided_at:.3f}"


def keep_outputs(root: str, record: RecordId, decided_at: float, outputs: dict[str, str]) -> None:
    """Stores the outputs of a decision's checks, keyed by command. Raises OSError."""
    ledger_of(root).write(_output_name(record, decided_at), outputs)


def check_output(ledger: Ledger, record: RecordId, result: Event, decision: Event) -> str:
    """Returns a check's output from the ledger, or from the event where older releases put it."""
    kept = ledger.read(_output_name(record, decision.time))
    return str(kept.get(result.subject, "")) if isinstance(kept, dict) else result.output

"""A person's decisions, as agents get them."""

import os
from collections.abc import Iterator

from spectask_core.errors import Refusal
from spectask_core.storage.events import Event
from spectask_core.storage.fields import Doc
from spectask_core.storage.times import format_time
from spectask_core.tasks import layout
from spectask_core.tasks.model import RUN_STORE, Run
from spectask_core.workflows.model import Workflow
from spectask_core.workspace.receipts import hand_over, read_receipts

SHARED_READER = "default"
LATEST = 10

Reading = Run | Workflow


def readers(agent: str = "", session: str = "", connection: str = "") -> list[str]:
    """The first decides what is unseen. The session gets a receipt too, so that its hooks do not repeat it."""
    named = [f"agent {agent}"] * bool(agent) + [f"session {session}"] * bool(session)
    return named or [f"connection {connection}" if connection else SHARED_READER]


def decisions_in(reading: Reading, task_id: str = "") -> list[Event]:
    return [each for each in reading.events if each.is_decision and (not task_id or each.task_id in ("", task_id))]


def described(file: str, reading: Reading, decision: Event) -> Doc:
    folder = os.path.dirname(file)
    if isinstance(reading, Run):
        target, place = "/".join(layout.lineage(layout.task_folder(file))), {"task_dir": folder}
    else:
        target = (reading.name or os.path.basename(folder)) + f":{decision.task_id}" * bool(decision.task_id)
        place = {"kb_dir": folder} | ({"task_id": decision.task_id} if decision.task_id else {})
    return {
        "id": decision.id,
        "action": decision.action,
        "target": target,
        "by": decision.actor,
        "comment": decision.comment,
        "at": format_time(decision.time),
        "summary": decision.summary,
        **place,
    }


def latest_decisions(file: str, reading: Reading) -> list[Doc]:
    return [described(file, reading, each) for each in decisions_in(reading)[-LATEST:]]


def with_later_runs(file: str, reading: Reading) -> Iterator[tuple[str, Reading]]:
    """A retry after a cancel is recorded in a new run, which the agent cannot know of yet."""
    yield file, reading
    if isinstance(reading, Run) and reading.status == "cancelled":
        yield from ((later, RUN_STORE.read(later)[1]) for later in layout.later_run_files(file))


def deliver(
    root: str, file: str, reading: Reading, task_id: str, to: list[str], *, enrol: bool, after: int | None = None
) -> list[Doc]:
    """The unseen decisions, or all those after an id, now receipted."""
    found = []
    for each_file, each in list(with_later_runs(file, reading)):
        wanted = [decision for decision in decisions_in(each, task_id) if decision.id > (after or 0)]
        try:
            unseen = hand_over(root, each_file, wanted, to, enrol=enrol)
        except (OSError, Refusal):  # without a receipt it is handed over again, which beats never
            unseen = read_receipts(root, each_file).unseen(to[0], wanted)
        found += [described(each_file, each, decision) for decision in (unseen if after is None else wanted)]
    return found


def in_words(decision: Doc) -> str:
    what = "wrote" if decision["action"] == "note" else f"decided {decision['action']} ({decision['summary']})"
    comment = f": “{decision['comment']}”" if decision["comment"] else ""
    return f"On {decision['target']}, {decision['by']} {what}{comment}"

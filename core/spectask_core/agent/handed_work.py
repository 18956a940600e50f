"""The first line of a hand-out. It names the work, so the prompt hook can start it for the agent.

The hook reads it on every prompt, so this stays light.
"""

import json
import re
from contextlib import suppress
from typing import Any, NamedTuple

from spectask_core.storage.files import digest, remove
from spectask_core.storage.ledger import ledger_in
from spectask_core.storage.repository import WorkTree

_FIRST_PROMPTS = "first-prompts"  # in the ledger, by work tree
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_OPENING = re.compile(
    rf"spectask hands you the task (?:in task_dir ({_QUOTED})|({_QUOTED}) in kb_dir ({_QUOTED}))\."
)


class HandedWork(NamedTuple):
    folder: str  # a task_dir, or a kb_dir
    task_id: str = ""

    @property
    def opening(self) -> str:
        folder, task_id = (json.dumps(each, ensure_ascii=False) for each in self)
        place = f"{task_id} in kb_dir {folder}" if self.task_id else f"in task_dir {folder}"
        return f"spectask hands you the task {place}."

    @property
    def starting_call(self) -> tuple[str, dict[str, Any]]:
        if self.task_id:
            return "state", {"action": "claim_next", "kb_dir": self.folder, "task_id": self.task_id}
        return "task_resume", {"task_dir": self.folder, "start": True}


def handed_in(prompt: str) -> HandedWork | None:
    """Returns the work that a prompt hands out, if it does."""
    if found := _OPENING.match(prompt.lstrip()):
        with suppress(ValueError):
            task_dir, task_id, kb_dir = (json.loads(each or '""') for each in found.groups())
            return HandedWork(task_dir or kb_dir, task_id)
    return None


def leave_first_prompt(tree: WorkTree, prompt: str) -> None:
    """Stores the prompt for the tree's first agent, in case its host drops it at a dialog."""
    ledger_in(tree).write(f"{_FIRST_PROMPTS}/{digest(tree.id)}", prompt)


def take_first_prompt(tree: WorkTree) -> str:
    """Removes and returns the tree's stored prompt, or an empty string if it has none."""
    ledger, name = ledger_in(tree), f"{_FIRST_PROMPTS}/{digest(tree.id)}"
    prompt = ledger.read(name)
    return str(prompt) if prompt and remove(f"{ledger.folder}/{name}") else ""

"""A host's prompt that one console can answer, as an item. It is in no snapshot and no file."""

import hashlib
import os
from collections.abc import Callable, Iterator
from typing import Self

from spectask_core.items.agent import AgentItem
from spectask_core.items.base import InboxContext, InboxItem, LogEntry, Supervised
from spectask_core.sessions import decisions
from spectask_core.sessions.channel import HostRequest, Reply
from spectask_core.sessions.decisions import AgentRecord
from spectask_core.sessions.receipts import Delivery
from spectask_core.storage.documents import Document
from spectask_core.storage.events import Actor
from spectask_core.storage.fields import Doc
from spectask_core.storage.transaction import Edit


class HostPromptItem(Supervised, frozen=True):
    """A host's prompt, as an item. It has its agent's key and target."""

    agent: AgentItem
    request: HostRequest
    send: Callable[[Reply], bool]  # false if the hook no longer listens
    why_no_grant: str  # empty if the person's own settings allow it

    noun = "a host's prompt"

    @property
    def name(self) -> str:
        return self.agent.name

    @property
    def title(self) -> str:
        return self.agent.name

    @property
    def status(self) -> str:
        return self.agent.status

    @property
    def is_live(self) -> bool:
        return True

    @property
    def delivered(self) -> dict[str, Delivery]:
        return {}

    @property
    def basis(self) -> object:
        return self.request.prompt_id

    @property
    def plan(self) -> Document:
        """Returns the plan as the host sent it, whatever its file holds by now."""
        text = self.request.plan
        digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
        return Document(os.path.basename(self.request.plan_file) or "plan.md", digest, text)

    def inbox_items(self, context: InboxContext) -> Iterator[InboxItem]:
        return iter(())

    def log_entries(self) -> list[LogEntry]:
        return []

    def documents(self) -> list[str]:
        return []

    def add_to_status(self, report: dict[str, list[Doc]]) -> None:
        self.agent.add_to_status(report)

    def change(self, actor: Actor, apply: Callable[[Edit[AgentRecord], Self], str]) -> str:
        with decisions.editing(self.key, actor) as edit:
            return apply(edit, self)

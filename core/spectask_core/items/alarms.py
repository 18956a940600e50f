"""Items that warn of a weakened safeguard: a changed config, or a host whose hooks do not run."""

import difflib
from abc import abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from spectask_core.items.base import InboxContext, InboxItem, InboxKind, Item, ItemKey, LogEntry
from spectask_core.project.commands import commands_as_lines
from spectask_core.project.config import commands_in
from spectask_core.project.roots import workspace_name
from spectask_core.project.settings import Dispute, disputes
from spectask_core.sessions.guards import Lapse, lapses
from spectask_core.storage.fields import Doc
from spectask_core.storage.files import signature
from spectask_core.traits import Act


class Alarm(Item, frozen=True):
    since: float

    inbox_kind: ClassVar[InboxKind]

    @property
    def asks_for(self) -> str:
        return ""

    @property
    @abstractmethod
    def consequence(self) -> str: ...

    @property
    @abstractmethod
    def fix(self) -> str: ...

    def difference(self) -> list[str]:
        """Returns the lines of a unified diff."""
        return []

    @property
    def status(self) -> str:
        return self.inbox_kind

    @property
    def is_live(self) -> bool:
        return True

    def inbox_items(self, context: InboxContext) -> Iterator[InboxItem]:
        yield InboxItem(self.inbox_kind, self, self.title, self.since, action=self.asks_for)

    def log_entries(self) -> list[LogEntry]:
        return []

    def documents(self) -> list[str]:
        return []

    def paths(self) -> list[str]:
        return [self.file]

    def add_to_status(self, report: dict[str, list[Doc]]) -> None:
        report["problems"].append({"path": self.file, "message": self.title})


class ChangedSettings(Alarm, frozen=True):
    dispute: Dispute

    noun = "a changed config"
    inbox_kind = InboxKind.SETTINGS

    @property
    def title(self) -> str:
        if self.dispute.found is None:
            return "config.yaml is gone"
        loosened = ", ".join(self.dispute.loosened)
        changes = [f"loosens {loosened}"] if loosened else []
        changes += ["changes the commands to run"] if self.dispute.commands else []
        return f"config.yaml {' and '.join(changes)}"

    @property
    def asks_for(self) -> str:
        """Returns restore if the config was loosened or deleted, and otherwise accept.

        New commands are usually the person's own.
        """
        return Act.RESTORE if self.dispute.loosened or self.dispute.found is None else Act.ACCEPT

    @property
    def consequence(self) -> str:
        return "The settings that you last accepted are still in force."

    @property
    def fix(self) -> str:
        return (
            f"`spectask restore {self.target}` writes them back, and "
            f"`spectask accept {self.target}` lets the change count."
        )

    def difference(self) -> list[str]:
        texts = (self.dispute.accepted, self.dispute.found or "")
        old, new = (_without_comments(each) for each in texts)
        lines = list(difflib.unified_diff(old, new, lineterm="", n=2))[2:]
        if accepted := self.dispute.commands:  # show them as they would run, not as written
            before, after = map(commands_as_lines, (accepted, commands_in(texts[1])))
            lines += list(difflib.unified_diff(before, after, lineterm="", n=1_000))[3:]
        return lines


def _without_comments(source: str) -> list[str]:
    return [line for line in source.splitlines() if line.strip()[:1] not in ("", "#")]


class Unguarded(Alarm, frozen=True):
    lapse: Lapse

    noun = "an unguarded host"
    inbox_kind = InboxKind.UNGUARDED

    @property
    def title(self) -> str:
        return f"{self.lapse.host} is not guarded: {self.lapse.cause}"

    @property
    def consequence(self) -> str:
        return "No pause or gate stops the edits of its agents, and they may not be shown here."

    @property
    def fix(self) -> str:
        init = f"spectask init {'--user ' * self.lapse.is_users}--host {self.lapse.host}"
        return (
            f"Run `{init}`, make sure that the host's hooks are on "
            "and trusted, and restart the agent."
        )


def settings_alarms(root: str) -> Iterator[Alarm]:
    """Yields an alarm for each unaccepted config change. Raises Refusal for a broken config."""
    for each in disputes(root):
        since = (signature(each.path)[0] or signature(each.root)[0]) / 1e9
        target = f"settings:{workspace_name(each.root)}"
        yield ChangedSettings(ItemKey(f"{each.path} changed"), root, target, each.path, since, each)


def hook_alarms(root: str) -> Iterator[Alarm]:
    for each in lapses(root):
        target = f"hooks:{workspace_name(root)}:{each.host}"
        yield Unguarded(
            ItemKey(f"{root}/hooks of {each.host}"), root, target, each.file, each.since, each
        )

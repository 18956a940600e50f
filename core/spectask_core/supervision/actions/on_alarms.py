"""The rules for a config that has changed, and for a host that has lost its hooks."""

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.items.alarms import ChangedSettings, Unguarded
from spectask_core.project.accepted import accept_source
from spectask_core.project.commands import accept_commands, accepted_commands
from spectask_core.project.config import commands_in
from spectask_core.project.settings import found_source, restore_config
from spectask_core.sessions.guards import waive_hooks
from spectask_core.supervision.actions.base import LedgerRule, Preview


class OnSettings(LedgerRule[ChangedSettings]):
    kind = ChangedSettings

    def preview(self, item: ChangedSettings) -> Preview:
        return Preview(shows_evidence=True)

    def require_as_shown(self, item: ChangedSettings) -> None:
        if found_source(item.dispute.root) != item.dispute.found:
            message = f"{item.file} has changed since you looked, so nothing was done. Look again."
            raise Refusal(ErrorCode.STALE_VIEW, message)


class AcceptSettings(OnSettings):
    does = "Lets the config count as it is now."

    def effect(self, item: ChangedSettings) -> str:
        return "This change to the config will count from now on:"

    def carry_out(self, item: ChangedSettings) -> str:
        self.require_as_shown(item)
        accept_source(item.dispute.root, item.dispute.found)
        accept_commands(item.dispute.root, commands_in(item.dispute.found or ""))
        return f"accepted that {item.title}"


class RestoreSettings(OnSettings):
    does = "Writes the config back as you last accepted it."

    def effect(self, item: ChangedSettings) -> str:
        return "This change to the config will be taken back:"

    def carry_out(self, item: ChangedSettings) -> str:
        self.require_as_shown(item)
        root, accepted = item.dispute.root, item.dispute.accepted
        restore_config(root, accepted, accepted_commands(root))
        return "config.yaml restored"


class AcceptUnguarded(LedgerRule[Unguarded]):
    kind = Unguarded
    does = "Lets the host run without hooks, and stops telling you."

    def effect(self, item: Unguarded) -> str:
        return f"You will no longer be told that {item.lapse.host} has no hooks. {item.consequence}"

    def carry_out(self, item: Unguarded) -> str:
        waive_hooks(item.root, item.lapse.host)
        return f"accepted that {item.lapse.host} is not guarded"

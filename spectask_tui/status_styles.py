"""The glyph, word and colour with which each status is shown."""

from typing import NamedTuple

from spectask_core.assessment import Reason
from spectask_core.items.base import InboxItem, InboxKind, Item, Work
from spectask_core.items.run import RunItem
from spectask_core.traits import Act
from spectask_tui.text import Line


class StatusStyle(NamedTuple):
    glyph: str
    word: str
    style: str


STATUS_STYLES = {
    "pending": StatusStyle("○", "pending", "muted"),
    "waiting": StatusStyle("○", "waiting", "muted"),
    "ready": StatusStyle("◎", "ready", "accent"),
    "assigned": StatusStyle("◎", "assigned", "accent"),
    "running": StatusStyle("▶", "running", "active"),
    "revised": StatusStyle("↺", "revised", "warn"),
    "executed": StatusStyle("◐", "executed", "active"),
    "reviewed": StatusStyle("●", "reviewed", "good"),
    "completed": StatusStyle("✓", "completed", "good"),
    "done": StatusStyle("✓", "done", "good"),
    "passed": StatusStyle("✓", "passed", "good"),
    "skipped": StatusStyle("–", "skipped", "muted"),
    "blocked": StatusStyle("■", "blocked", "warn"),
    "paused": StatusStyle("‖", "paused", "warn"),
    "held_up": StatusStyle("⊘", "held up", "bad"),
    "human_review": StatusStyle("!", "review", "warn"),
    "pending_user_confirmation": StatusStyle("◆", "approve?", "warn"),
    "sign_off": StatusStyle("◈", "sign off", "accent"),
    "failed": StatusStyle("✗", "failed", "bad"),
    "cancelled": StatusStyle("×", "cancelled", "muted"),
    "became_workflow": StatusStyle("→", "workflow", "muted"),
    "unreadable": StatusStyle("?", "unreadable", "bad"),
    "settings": StatusStyle("≠", "settings", "warn"),
    "unguarded": StatusStyle("⚠", "unguarded", "bad"),
}
AGENT_STYLES = {
    "working": StatusStyle("▶", "working", "active"),
    "waiting": StatusStyle("◆", "waiting", "warn"),
    "idle": StatusStyle("◌", "idle", "accent"),
    "ended": StatusStyle("–", "ended", "muted"),
    "lost": StatusStyle("✗", "lost", "bad"),
    "unknown": StatusStyle("?", "unknown", "muted"),
}
INBOX_STYLES = {
    "idle": AGENT_STYLES["idle"],
    "lost": AGENT_STYLES["lost"],
    "error": StatusStyle("✗", "error", "bad"),
    "permission": StatusStyle("▲", "allow?", "warn"),
    "approval": StatusStyle("◆", "approve", "warn"),
    "changed": StatusStyle("◇", "changed", "warn"),
    "question": StatusStyle("?", "question", "warn"),
    "review": STATUS_STYLES["human_review"],
    "blocked": STATUS_STYLES["blocked"],
    "failed": STATUS_STYLES["failed"],
    "verify": StatusStyle("◈", "verify", "accent"),
    "reverted": StatusStyle("↶", "reverted", "warn"),
    "stale": StatusStyle("◷", "silent", "warn bold"),
    "unreadable": STATUS_STYLES["unreadable"],
    "unreviewed": StatusStyle("◈", "review", "accent"),
    "land": StatusStyle("⇥", "land", "accent"),
    "leftover": StatusStyle("⇥", "leftover", "warn"),
    "queue": StatusStyle("⊘", "stuck", "bad"),
    "pull_request": StatusStyle("⇄", "request", "warn"),
    "settings": STATUS_STYLES["settings"],
    "unguarded": STATUS_STYLES["unguarded"],
}
DECISION_STYLES: dict[str, StatusStyle] = {  # those that must not be taken for each other
    Act.APPROVE: StatusStyle("✓", "approved", "good"),
    Act.REJECT: StatusStyle("↺", "sent back", "bad"),
    Act.REOPEN: StatusStyle("↺", "reopened", "bad"),
    Act.CANCEL: StatusStyle("×", "cancelled", "bad"),
}
STARTING = StatusStyle("◐", "starting", "active")
NOT_STARTED = StatusStyle("✗", "no start", "bad")
CHECKING = StatusStyle("◐", "checking", "active")
NOT_LANDED = StatusStyle("✗", "not landed", "bad")
UNREVIEWED = StatusStyle("✓", "unreviewed", "accent")
UNDELIVERED_STYLES = {  # by the state of the attempt to wake the agent
    "": StatusStyle("○", "not delivered yet", "warn"),
    "queued": StatusStyle("○", "queued", "warn"),
    "failed": StatusStyle("✗", "failed to wake the agent", "bad"),
}


def style_of_status(status: str) -> StatusStyle:
    return STATUS_STYLES.get(status) or StatusStyle("·", status, "")


def shown_status(item: Item) -> str:
    """Returns the status to display, which can differ from the stored one.

    For example, work that waits for a sign-off is stored as running, though nothing runs.
    """
    if isinstance(item, RunItem) and item.run.became_workflow:
        return "became_workflow"
    is_waiting = isinstance(item, Work) and item.assessment.reason == Reason.SIGN_OFF
    return "sign_off" if is_waiting else item.status


def style_of_inbox_item(waiting: InboxItem) -> StatusStyle:
    style = INBOX_STYLES[waiting.kind]
    is_sign_off = waiting.kind == InboxKind.VERIFY and waiting.action == Act.APPROVE
    return style._replace(word="sign off") if is_sign_off else style


def badge(status: str) -> Line:
    shown = style_of_status(status)
    return [(f"{shown.glyph} {shown.word}", shown.style)]


def bar(done: int, total: int, width: int) -> Line:
    filled = 0
    if done > 0 and total > 0:
        filled = min(width, max(1, width * done // total))  # any progress at all shows
    return [("━" * filled, "good"), ("─" * (width - filled), "faint")]

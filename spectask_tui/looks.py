"""Each status has a glyph and a word as well as a colour."""

from typing import NamedTuple

from spectask_tui.text import Line


class Look(NamedTuple):
    glyph: str
    word: str
    style: str


LOOKS = {
    "pending": Look("○", "pending", "muted"),
    "waiting": Look("○", "waiting", "muted"),
    "ready": Look("◎", "ready", "accent"),
    "assigned": Look("◎", "assigned", "accent"),
    "running": Look("▶", "running", "active"),
    "revised": Look("↺", "revised", "warn"),
    "executed": Look("◐", "executed", "active"),
    "reviewed": Look("●", "reviewed", "good"),
    "completed": Look("✓", "completed", "good"),
    "done": Look("✓", "done", "good"),
    "passed": Look("✓", "passed", "good"),
    "skipped": Look("–", "skipped", "muted"),
    "blocked": Look("■", "blocked", "warn"),
    "paused": Look("‖", "paused", "warn"),
    "held_up": Look("⊘", "held up", "bad"),
    "human_review": Look("!", "review", "warn"),
    "pending_user_confirmation": Look("◆", "approve?", "warn"),
    "failed": Look("✗", "failed", "bad"),
    "cancelled": Look("×", "cancelled", "muted"),
    "unreadable": Look("?", "unreadable", "bad"),
}
NEED_LOOKS = {
    "approval": Look("◆", "approve", "warn"),
    "changed": Look("◇", "changed", "warn"),
    "review": LOOKS["human_review"],
    "blocked": LOOKS["blocked"],
    "failed": LOOKS["failed"],
    "verify": Look("◈", "verify", "accent"),
    "stale": Look("◷", "stale", "muted"),
    "unreadable": LOOKS["unreadable"],
}


def look_of(status: str) -> Look:
    return LOOKS.get(status) or Look("·", status, "")


def badge(status: str) -> Line:
    look = look_of(status)
    return [(f"{look.glyph} {look.word}", look.style)]


def bar(done: int, total: int, width: int) -> Line:
    filled = min(width, max(done > 0, width * done // total)) if total > 0 else 0
    return [("━" * filled, "good"), ("─" * (width - filled), "faint")]

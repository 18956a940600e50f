"""Getting the person's attention while they look elsewhere: bell, notification and window title."""

from collections.abc import Callable

from spectask_core.supervision.inbox import InboxItem
from spectask_core.workspace.items import Unreadable
from spectask_tui.text import one_line
from spectask_tui.views.board import Board

SAVE_TITLE, RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"


class Alerts:
    def __init__(self, write: Callable[[str], None], is_on: bool) -> None:
        self.write = write
        self.is_on = is_on
        self.known: set[str] | None = None
        self.title = ""

    def update(self, board: Board) -> None:
        if board.snapshot.mode == "loading":
            return
        known, self.known = self.known, {need.identity for need in board.needs}
        self.set_title(f"({len(board.needs)}) spectask" if board.needs else "spectask")
        new = [need for need in board.needs if known is not None and need.identity not in known]
        if self.is_on and (news := [need for need in new if not is_own_doing(need)]):
            more = f" (and {len(news) - 1} more)" * (len(news) > 1)
            words = (
                one_line(f"{news[0].item.target}: {news[0].reason}", 120).replace(";", ",") + more
            )
            # Terminals know one of these two forms, and ignore the other.
            self.write(f"\a\x1b]9;spectask: {words}\x1b\\\x1b]777;notify;spectask;{words}\x1b\\")

    def set_title(self, title: str) -> None:
        title = title if self.is_on else ""
        if title != self.title:
            self.write(
                SAVE_TITLE * (not self.title) + f"\x1b]2;{title}\x1b\\" if title else RESTORE_TITLE
            )
            self.title = title


def is_own_doing(need: InboxItem) -> bool:
    last = () if isinstance(need.item, Unreadable) else need.item.events[-1:]
    return need.kind != "stale" and any(
        each.action in ("pause", "cancel") and each.time >= need.since for each in last
    )

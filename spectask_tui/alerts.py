"""Gets the person's attention while they look elsewhere: bell, notification, window title."""

from collections.abc import Callable

from spectask_core.assessment import HoldKind
from spectask_core.items.base import InboxItem, InboxKind
from spectask_core.sessions.tmux import passed_through
from spectask_tui.text import one_line
from spectask_tui.views.board import Board

_SAVE_TITLE = "\x1b[22;2t"
_RESTORE_TITLE = "\x1b[23;2t"


class Alerts:
    def __init__(
        self,
        write: Callable[[str], None],
        is_on: bool,
        on_new_items: Callable[[list[InboxItem]], None],
    ) -> None:
        self.on_new_items = on_new_items  # gets the new items even while the bell is off
        self.write = write
        self.is_on = is_on
        self.known: set[tuple[str, float]] | None = None
        self.expected: set[tuple[str, float]] = set()
        self.title = ""

    def expect(self, rows: list[InboxItem]) -> None:
        """Suppresses the alert for rows that the person is bringing back into the inbox."""
        self.expected.update(map(_arrival_of, rows))

    def update(self, board: Board) -> None:
        if board.snapshot.mode == "loading":
            return
        self.set_title(f"({len(board.inbox)}) spectask" if board.inbox else "spectask")
        if self.known is not None:
            known = self.known | self.expected
            new = [each for each in board.inbox if _arrival_of(each) not in known]
            self.announce([each for each in new if not _is_caused_by_person(each)])
        self.known = set(map(_arrival_of, board.inbox))
        self.expected -= self.known

    def announce(self, new: list[InboxItem]) -> None:
        if not new:
            return
        self.on_new_items(new)
        if not self.is_on:
            return
        text = one_line(f"{new[0].item.heading}: {new[0].in_words}", 120).replace(";", ",")
        if len(new) > 1:
            text += f" (and {len(new) - 1} more)"
        # Terminals know one of these two forms, and ignore the other.
        forms = f"\x1b]9;spectask: {text}\x1b\\\x1b]777;notify;spectask;{text}\x1b\\"
        self.write(f"\a{passed_through(forms)}")

    def set_title(self, title: str) -> None:
        """Sets the window's title. An empty title restores the original one."""
        if not self.is_on:
            title = ""
        if title == self.title:
            return
        if not self.title:
            self.write(_SAVE_TITLE)
        self.write(f"\x1b]2;{title}\x1b\\" if title else _RESTORE_TITLE)
        self.title = title


def _arrival_of(inbox_item: InboxItem) -> tuple[str, float]:
    """Returns a key that tells a newly arrived inbox item from one that is already known.

    The key of a question or prompt includes its time, because the next one can replace the last in
    the same row between two updates.
    """
    asks = inbox_item.kind in (InboxKind.QUESTION, InboxKind.PERMISSION)
    return inbox_item.identity, inbox_item.since if asks else 0.0


def _is_caused_by_person(inbox_item: InboxItem) -> bool:
    item = inbox_item.item
    if inbox_item.kind == InboxKind.STALE or not item.events:
        return False
    last = item.events[-1]
    return last.action in tuple(HoldKind) and last.time >= inbox_item.since

"""The one selection that the panes share, and the marks."""

from spectask_core.items.base import Item
from spectask_tui.views.board import Board
from spectask_tui.views.outline import Filter
from spectask_tui.widgets.panes import Panes


class Selection:
    """Keeps every pane on the selected item, through moves, refreshes and filters.

    It changes at once, and not by a message, so that the next key of a burst acts on the new item.
    """

    def __init__(self, panes: Panes) -> None:
        self.panes = panes
        self.board = Board()
        self.key = ""  # of an item, or of a group in the tree
        self.marked: frozenset[str] = frozenset()
        # While the files load and the person has done nothing, the first item found is selected.
        self.is_provisional = True

    @property
    def item(self) -> Item | None:
        return self.panes.details.item

    def targets(self) -> list[Item]:
        """Returns the items that an action applies to: the marked ones, else the selected one."""
        marked = [item for key in sorted(self.marked) if (item := self.board.snapshot.find(key))]
        if marked:
            return marked
        return [self.item] if self.item else []

    def set_marks(self, keys: frozenset[str]) -> None:
        if keys != self.marked:
            self.marked = keys
            self.panes.inbox.show_marks(keys)
            self.panes.tasks.show_marks(keys)

    def toggle_mark(self) -> None:
        if self.item:
            self.set_marks(self.marked ^ {self.item.key})

    def select(self, key: str) -> None:
        self.is_provisional = False
        has_moved = key != self.key
        self.key = key
        self.panes.tasks.follow(key)
        self.show_item()
        self.panes.tasks.keep_in_view()
        self.panes.inbox.keep_in_view()
        if has_moved and self.panes.events.of_selection:
            self.panes.events.show(self.board, self.item, reset=True)

    def show_item(self) -> None:
        self.panes.inbox.follow(self.key)
        item = self.board.snapshot.find(self.key)
        self.panes.details.show(item, self.board, bool(self.panes.tasks.filter))

    def select_in_inbox(self, place: int) -> None:
        self.panes.inbox.go_to(place)
        self.select(self.panes.inbox.key_to_select)

    def show(self, board: Board, *, while_typing: bool = False) -> None:
        """Shows a new board in every pane. The selection moves only if its item has gone."""
        inbox = self.panes.inbox
        tree = self.panes.tasks
        is_tree_outdated = not tree.is_current(board.snapshot)
        is_tree_outdated |= tree.take_news(board) | tree.take_inbox(board)
        self.board = board
        self.set_marks(frozenset(filter(board.snapshot.find, self.marked)))
        # A shrinking inbox would shift the tree under the person's eyes and repaint the screen.
        inbox.least_height = inbox.visible_size.height if while_typing else 0
        tree.filter.holder_names = board.snapshot.holder_names
        inbox.show(board, tree.filter)
        if is_tree_outdated:
            tree.show(board.snapshot)
        tree.take_activity(board)
        if self.is_provisional or not self.key:
            self.select_first()
        elif work := self.work_that_stands_for_agent():
            self.select(work)
        elif tree.has_cursor or board.snapshot.find(self.key):
            self.show_item()
        else:
            self.select_neighbour()
        self.panes.events.show(board, self.item)

    def work_that_stands_for_agent(self) -> str:
        """Returns the key of the selected agent's work if the agent has no row, else "".

        A session loses its own row when it takes up a task, and the selection follows it there.
        """
        agent = self.board.snapshot.agents_by_key.get(self.key)
        has_row = self.panes.tasks.has_cursor or self.board.inbox_of(self.key)
        return agent.work[0] if agent and agent.work and not has_row else ""

    def select_first(self) -> None:
        inbox = self.panes.inbox
        tree = self.panes.tasks
        was_provisional = self.is_provisional
        if was_provisional:
            self.panes.enter(inbox if inbox.rows else tree)
        self.select(inbox.rows[0].item.key if inbox.rows else tree.first_key())
        self.is_provisional = was_provisional and self.board.snapshot.mode == "loading"

    def select_neighbour(self) -> None:
        inbox = self.panes.inbox
        tree = self.panes.tasks
        if self.panes.last_list is inbox and inbox.rows:
            self.select_in_inbox(inbox.place)
        else:
            tree.go_to(tree.place)
            self.select(tree.key_to_select)

    def apply_filter(self, wanted: Filter) -> None:
        """Filters the inbox and the tree. Selects the first match unless the selection matches."""
        inbox = self.panes.inbox
        tree = self.panes.tasks
        wanted.holder_names = self.board.snapshot.holder_names
        inbox.show(self.board, wanted)
        tree.set_filter(wanted)
        matches = [row.key for row in tree.rows if row.item and wanted.accepts(row.item)]
        matches += (row.item.key for row in inbox.rows)
        if self.key in matches or (self.key and not wanted):
            self.select(self.key)
        else:
            self.select(matches[0] if matches else "")

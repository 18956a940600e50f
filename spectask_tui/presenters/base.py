"""The interface through which the console asks how to show an item."""

from abc import ABC, abstractmethod
from typing import Generic, NamedTuple, TypeVar

from spectask_core.items.base import Item
from spectask_core.supervision.actions.base import Preview
from spectask_tui.status_styles import StatusStyle, shown_status, style_of_status
from spectask_tui.text import Line
from spectask_tui.views.blocks import Block
from spectask_tui.views.board import Board

ItemT = TypeVar("ItemT", bound=Item)

OVERVIEW = "Overview"
GRAPH = "Graph"
CHANGES = "Changes"
DOCUMENTS = "Documents"
TIMELINE = "Timeline"

Outdated = frozenset[str]  # the criteria claimed, and the commands checked, before the last change


class Progress(NamedTuple):
    done: int = 0
    total: int = 0


class Presenter(ABC, Generic[ItemT]):
    kind: type[ItemT]
    tab_group = ""  # the person's choice of tab carries over between kinds of one group
    is_fixed_by_editing = False
    has_long_evidence = True  # if so, the dialog that judges it takes the whole screen

    @abstractmethod
    def tabs(self, item: ItemT) -> list[str]:
        """Returns the item's tabs. The first is shown until the person picks another."""

    @abstractmethod
    def status_line(self, item: ItemT, width: int, now: float) -> Line:
        """Returns the line above the tabs."""

    @abstractmethod
    def page(
        self, item: ItemT, tab: str, board: Board, now: float, outdated: Outdated
    ) -> list[Block]:
        """Returns a tab's page.

        It is not called for Changes, Documents and Timeline, which are the same for every kind.
        """

    def evidence(
        self, item: ItemT, preview: Preview, width: int, now: float, outdated: Outdated
    ) -> list[Block]:
        """Returns what a person reads before they judge the item."""
        return []

    def due_documents(self, item: ItemT) -> list[str]:
        """Returns the paths of the documents that the Documents tab prefers to open on."""
        return []

    def subtitle(self, item: ItemT) -> str:
        return "" if item.title == item.target else item.title

    def row_name(self, item: ItemT) -> Line:
        return [(item.target.rpartition("/")[2], "")]

    def row_word(self, item: ItemT) -> str:
        return style_of_status(shown_status(item)).word

    def row_style(self, item: ItemT) -> StatusStyle:
        return style_of_status(shown_status(item))._replace(word=self.row_word(item))

    def stage(self, item: ItemT) -> str:
        """Returns the name of the stage that the item's progress is counted within, if any."""
        return ""

    def progress(self, item: ItemT) -> Progress:
        return Progress()

    def opens_at_first(self, item: ItemT) -> bool:
        """Returns whether the item's row in the tree starts unfolded."""
        return False

    def status_names(self, item: ItemT) -> list[str]:
        """Returns the names that the filter's `status:` matches."""
        return [item.status, style_of_status(shown_status(item)).word]

    def search_texts(self, item: ItemT) -> list[str]:
        return [item.target, item.title, self.named_agent(item)]

    def named_agent(self, item: ItemT) -> str:
        """Returns the agent that the item's record names, for use when no session is known."""
        return ""

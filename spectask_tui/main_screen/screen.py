"""The main screen routes keys and messages between its widgets, and opens the dialogs."""

from functools import cached_property, partial
from typing import TYPE_CHECKING

from spectask_core.items.agent import AgentItem
from spectask_core.items.base import Author, ItemKey
from spectask_core.items.workflow import workflow_of
from spectask_core.supervision.lost_agents import open_resumption
from spectask_core.supervision.reservations import Taker
from spectask_core.supervision.waking import agents_for
from spectask_tui import keys
from spectask_tui.editor import edit_file, open_shell
from spectask_tui.graph.mermaid import mermaid
from spectask_tui.jump import jump_to, jump_to_pane
from spectask_tui.main_screen.board_screen import BoardScreen
from spectask_tui.main_screen.catching_up import CatchingUp
from spectask_tui.main_screen.deciding import Deciding
from spectask_tui.main_screen.usable_keys import keys_that_decide
from spectask_tui.presenters.base import DOCUMENTS, GRAPH
from spectask_tui.screens.help import Help
from spectask_tui.text import one_line
from spectask_tui.views.board import Board
from spectask_tui.views.help_page import glance, help_for
from spectask_tui.views.outline import Filter
from spectask_tui.widgets.messages import HintClicked, ItemClicked, TabClicked
from spectask_tui.widgets.panes import Pane
from spectask_tui.widgets.rows import Rows

if TYPE_CHECKING:
    from spectask_tui.main_screen.handing_out import HandingOut
    from spectask_tui.main_screen.operations import Operations

_PANE_NAMES = {
    "inbox": "Needs you",
    "tasks": "Tasks",
    "detail": "Details",
    "events": "Events",
}
_NO_GRAPH = "Only a workflow with execute tasks, and queued work, has a graph."


class MainScreen(BoardScreen, inherit_bindings=False):
    AUTO_FOCUS = ""
    BINDINGS = [*keys.bindings()]

    @cached_property
    def catching_up(self) -> CatchingUp:
        return CatchingUp(self)

    def show(self, board: Board, *, while_typing: bool = False) -> None:
        super().show(board, while_typing=while_typing)
        self.catching_up.follow()

    # Routing

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Returns whether an action is enabled. An open filter field gets every key but Esc."""
        return (
            not self.filter_field.is_open
            or action == "keep_filter"
            or "back" in (action, *parameters)
        )

    async def action_route(self, action: str) -> None:
        """Runs an action of `keys.py`. Its prefix names the widget that has it, else the screen."""
        self.selection.is_provisional = False
        widgets = {"panes": self.panes, "details": self.panes.details, "events": self.panes.events}
        await self.app.run_action(action, self, widgets)
        self.catching_up.after_input()
        self.update_footer()

    def on_item_clicked(self, message: ItemClicked) -> None:
        self.selection.select(message.key)
        self.catching_up.after_input()
        self.update_footer()

    def on_tab_clicked(self, message: TabClicked) -> None:
        self.panes.details.show_tab(message.tab)
        self.catching_up.after_input()
        self.update_footer()

    def on_hint_clicked(self, message: HintClicked) -> None:
        self.app.call_later(self.action_route, message.action)  # so it runs in order with keys

    async def on_rows_double_clicked(self, message: Rows.DoubleClicked) -> None:
        await self.action_route("open")

    def on_descendant_focus(self) -> None:
        self.update_footer()

    def on_input_changed(self) -> None:
        if self.filter_field.display:  # Esc or Enter may have overtaken the message
            self.apply_filter(self.filter_field.pane, Filter(self.filter_field.value))
            self.update_footer()

    # Moving

    def action_move(self, rows: int) -> None:
        self.panes.active.move(rows)
        self.select_cursor()

    def action_shift(self, steps: int) -> None:
        self.panes.active.shift(steps)
        self.select_cursor()

    def action_page(self, pages: int) -> None:
        self.panes.active.move_pages(pages)
        self.select_cursor()

    def select_cursor(self) -> None:
        if key := self.panes.active.key_to_select:
            self.selection.select(key)

    def action_next_inbox_item(self, steps: int) -> None:
        inbox = self.panes.inbox
        if not inbox.rows:
            self.toast("Nothing needs you.")
            return
        place = (inbox.place + steps) % len(inbox.rows) if inbox.has_cursor else 0
        self.selection.select_in_inbox(place)
        self.panes.details.show_reason()
        if not self.panes.is_zoomed:
            self.panes.enter(inbox)

    def action_open(self) -> None:
        panes = self.panes
        row = panes.tasks.current
        if panes.active is panes.events:
            entry = panes.events.current
            if entry and self.board.snapshot.find(entry.key):
                self.selection.select(entry.key)
        elif panes.active is panes.tasks and row and row.item is None:
            panes.tasks.toggle_fold(row)
        else:
            panes.enter(panes.details)

    def action_graph(self) -> None:
        details = self.panes.details
        if GRAPH not in details.tabs:
            self.toast(_NO_GRAPH, "warning")
            return
        if self.panes.active is details and details.tab == GRAPH:
            details.graph.wants_compact = not details.graph.is_compact
        details.show_tab(GRAPH)
        self.panes.enter(details)

    def action_toggle_source(self) -> None:
        details = self.panes.details
        if DOCUMENTS not in details.tabs:
            self.toast("There is no document to show.", "warning")
            return
        if details.tab == DOCUMENTS or not details.page.shows_source:
            details.page.toggle_source()
        details.show_tab(DOCUMENTS)

    def action_back(self) -> None:
        panes = self.panes
        if self.filter_field.is_open:
            self.apply_filter(self.filter_field.pane, Filter())
            self.close_filter()
        elif panes.is_zoomed:
            panes.zoom(None)
        elif panes.active is panes.events and panes.events.filter:
            panes.events.set_filter(Filter())
        elif panes.active is not panes.last_list:
            panes.enter(panes.last_list)
        elif self.selection.marked:
            self.selection.set_marks(frozenset())
        elif panes.tasks.filter:
            self.selection.apply_filter(Filter())

    # Catching up

    def action_next_news(self) -> None:
        self.catching_up.go_to_next()

    async def action_see_all(self) -> None:
        if not self.refuse_if_opened_by_agent():
            await self.catching_up.see_all()

    async def action_dismiss_row(self) -> None:
        if not self.refuse_if_opened_by_agent():
            await self.catching_up.dismiss()

    async def action_snooze(self) -> None:
        if not self.refuse_if_opened_by_agent():
            await self.catching_up.snooze()

    # Filtering

    def action_filter(self) -> None:
        panes = self.panes
        current = panes.events.filter if panes.active is panes.events else panes.tasks.filter
        self.filter_field.open(panes.active, current)

    def action_keep_filter(self) -> None:
        self.apply_filter(self.filter_field.pane, Filter(self.filter_field.value))
        self.close_filter()
        self.update_footer()

    def apply_filter(self, pane: Pane, wanted: Filter) -> None:
        if pane is self.panes.events:
            self.panes.events.set_filter(wanted)
        else:
            self.selection.apply_filter(wanted)

    def close_filter(self) -> None:
        panes = self.panes
        pane = self.filter_field.pane
        if pane is panes.inbox and not panes.inbox.has_cursor and not panes.is_zoomed:
            pane = panes.tasks
        panes.enter(pane)
        self.filter_field.display = False

    # Deciding

    @cached_property
    def deciding(self) -> Deciding:
        return Deciding(self, lambda: self.operations)

    @cached_property
    def operations(self) -> "Operations":
        from spectask_tui.main_screen.operations import Operations  # slow to import

        return Operations(self)

    def refuse_if_read_only(self) -> bool:
        if self.read_only and not self.refuse_if_opened_by_agent():
            self.toast("The console is read-only.", "warning")
        return self.read_only

    def action_mark(self) -> None:
        if not self.refuse_if_read_only():
            self.selection.toggle_mark()

    async def action_act(self, name: str) -> None:
        if not self.refuse_if_read_only():
            await self.deciding.act(name)

    async def action_review(self) -> None:
        await self.deciding.review()

    async def action_second_reader(self) -> None:
        await self.deciding.ask_second_reader(self.selection.item)

    # Handing out

    @cached_property
    def handing_out(self) -> "HandingOut":
        from spectask_tui.main_screen.handing_out import HandingOut  # slow to import

        return HandingOut(self, self.operations)

    async def action_new_task(self) -> None:
        if not self.refuse_if_read_only():
            await self.handing_out.ask_for_task()

    async def action_hand_out(self) -> None:
        if not self.refuse_if_read_only():
            await self.handing_out.ask_who()

    async def action_resume_all(self) -> None:
        from spectask_tui.main_screen.resuming import resume_all  # slow to import

        if not self.refuse_if_read_only():
            await resume_all(self.operations)

    # Handing off

    def action_edit(self) -> None:
        if self.refuse_if_read_only():
            return
        path = self.panes.details.documents().current
        if not path:
            self.toast("There is no document to open.", "warning")
            return
        failure = edit_file(self.app, path)
        self.feed.monitor.catch_up(path)
        if failure:
            self.toast(failure, "error")

    def action_shell(self) -> None:
        if self.refuse_if_read_only():
            return
        if not isinstance(item := self.selection.item, Author):
            self.toast("Select a task, a workflow or an agent first.", "warning")
        elif failure := open_shell(self.app, item.command_folder()):
            self.toast(failure, "error")

    def action_jump(self) -> None:
        agents = agents_for(self.board.snapshot, self.selection.key)
        if taker := self.host_that_has_not_begun(agents):
            if failure := jump_to_pane(self.app, taker.tmux_socket, taker.tmux_pane):
                self.toast(failure, "warning")
            return
        if not agents:
            self.toast("No agent is known to have this.", "warning")
            return
        self.actions.prompts.hand_back(agents[0])
        if where := jump_to(self.app, agents[0]):
            self.toast(where, "warning")

    def host_that_has_not_begun(self, agents: list[AgentItem]) -> Taker | None:
        if agents and agents[0].is_live:
            return None
        started = self.board.handed_out.get(ItemKey(self.selection.key))
        found = started or (open_resumption(agents[0]) if agents else None)
        return found.taker if found and found.taker.tmux_pane else None

    def action_copy(self) -> None:
        item = self.selection.item
        if item is None:
            return
        prompts = [each.prompt for each in self.board.inbox_of(item.key) if each.prompt]
        self.offer_to_copy(one_line(prompts[0] if prompts else item.target))

    def action_copy_mermaid(self) -> None:
        owner = workflow_of(self.selection.item)
        if owner and owner.workflow.tasks:
            command = f"`spectask graph {owner.target} --format mermaid` prints the same."
            self.offer_to_copy(mermaid(owner.graph), command)
        else:
            self.toast(_NO_GRAPH, "warning")

    # Finding keys

    async def action_help(self) -> None:
        pane_name = _PANE_NAMES[str(self.panes.active.id)]
        item = self.selection.item
        usable = [] if self.read_only else keys_that_decide(self.selection, self.actions.prompts)
        brief = partial(glance, item, usable, self.read_only)
        whole = partial(help_for, pane_name, item, self.read_only)
        await self.app.push_screen(Help(brief, whole))

    async def action_palette(self) -> None:
        from spectask_tui.screens.palette import Palette, all_commands

        commands = all_commands(self.app.available_themes, self.read_only)
        await self.app.push_screen(Palette(commands, self.action_route))

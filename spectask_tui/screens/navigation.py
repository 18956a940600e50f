"""The keys that move about the main screen, zoom it and filter it."""

from collections.abc import Callable

from textual.widgets import Input

from spectask_tui.screens.panes import Pane, Panes
from spectask_tui.views.outline import Filter
from spectask_tui.views.tabs import tabs_of
from spectask_tui.widgets.detail import Detail


class Navigation(Panes):
    def __init__(self, name: str, read_only: bool, clock: Callable[[], float]) -> None:
        super().__init__(name, read_only, clock)
        self.filtered_pane: Pane = self.tasks
        self.needs.opened = self.tasks.opened = self.events.opened = self.action_deeper

    def action_move(self, rows: int) -> None:
        self.pane.move(rows)

    def action_shift(self, steps: int) -> None:
        self.pane.shift(steps)

    def action_page(self, pages: int) -> None:
        scrolled = self.details.page if isinstance(self.pane, Detail) else self.pane
        scrolled.move(pages * max(1, scrolled.room.height - 1))

    def action_scroll_page(self, rows: int) -> None:
        self.details.page.move(rows)

    def action_cycle(self, steps: int) -> None:
        self.action_pane((self.panes.index(self.pane) + steps) % len(self.panes))

    def action_pane(self, number: int) -> None:
        self.is_settled = True
        self.zoom(self.panes[number] if self.has_class("-zoomed") else None)
        self.enter(self.panes[number])

    def action_tab(self, steps: int) -> None:
        self.details.turn(steps)
        self.footer.redraw()

    def action_documents(self) -> None:
        self.details.turn_document(1)
        self.footer.redraw()

    def action_graph(self) -> None:
        if "Graph" not in tabs_of(self.item):
            return self.tell("Only a workflow with execute tasks has a graph.", "warning")
        if self.pane is self.details and self.details.tab == "Graph":
            self.details.graph.wants_compact = not self.details.graph.is_compact
        self.details.pick("Graph")
        return self.action_pane(self.panes.index(self.details))

    def action_deeper(self) -> None:
        row, entry = self.tasks.current, self.events.current
        if self.pane is self.events:
            if entry and self.board.snapshot.find(entry.key):
                self.select(entry.key)
        elif self.pane is self.tasks and row and row.item is None:
            self.tasks.fold(row, not row.is_open)
        else:
            self.action_pane(self.panes.index(self.details))

    def action_back(self) -> None:
        if self.focused is self.filter_field:
            self.apply_filter("")
            self.close_filter()
        elif self.has_class("-zoomed"):
            self.zoom(None)
        elif self.pane is self.events and self.events.filter:
            self.filtered_pane = self.events
            self.apply_filter("")
        elif self.pane is not self.last_list:
            self.enter(self.last_list)
        elif self.marked:
            self.marked.clear()
            self.show(self.board)
            self.tasks.redraw()
        elif self.tasks.outline.filter:
            self.filtered_pane = self.tasks
            self.apply_filter("")

    def action_next_need(self, steps: int) -> None:
        if not self.needs.rows:
            return self.tell("Nothing needs you.")
        self.needs.go_to(
            (self.needs.place + steps) % len(self.needs.rows) if self.needs.has_cursor else 0
        )
        if not self.has_class("-zoomed"):
            self.enter(self.needs)
        return None

    def action_zoom(self) -> None:
        self.zoom(None if self.has_class("-zoomed") else self.pane)

    def zoom(self, pane: Pane | None) -> None:
        if pane is None and not self.has_class("-zoomed"):
            return
        self.set_class(pane is not None, "-zoomed")
        for each in self.panes:
            each.display = pane in (None, each)
        self.query_one("#left").display = pane in (None, self.needs, self.tasks)
        self.query_one("#middle").display = pane is not self.events

    def action_follow(self) -> None:
        self.events.set_following(not self.events.following)

    def action_scope(self) -> None:
        self.events.of_selection = not self.events.of_selection
        self.show_events(afresh=True)

    def action_filter(self) -> None:
        self.filtered_pane = self.pane
        active = self.events.filter if self.pane is self.events else self.tasks.outline.filter
        self.filter_field.display, self.filter_field.value = True, active.text
        self.filter_field.cursor_position = len(active.text)
        self.set_focus(self.filter_field, scroll_visible=False)

    def on_input_changed(self, event: Input.Changed) -> None:
        if self.filter_field.display:
            self.apply_filter(event.value)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.apply_filter(event.value)
        self.close_filter()

    def on_input_blurred(self, event: Input.Blurred) -> None:
        if self.focused is not self.filter_field and self.app.app_focus:
            self.filter_field.display = False

    def close_filter(self) -> None:
        is_empty_inbox = self.filtered_pane is self.needs and not self.needs.has_cursor
        self.enter(
            self.tasks if is_empty_inbox and not self.has_class("-zoomed") else self.filtered_pane
        )
        self.filter_field.display = False

    def apply_filter(self, words: str) -> None:
        if self.filtered_pane is self.events:
            self.events.filter = Filter(words)
            return self.show_events(afresh=True)
        wanted = self.tasks.outline.filter = Filter(words)
        self.tasks.set_subtitle(f"/{wanted.text}" * bool(wanted.text))
        self.needs.show(self.board, wanted)
        self.tasks.outline.selected = (
            ""  # it is kept in the tree against a refresh, not against a new filter
        )
        self.tasks.show(self.board.snapshot)
        matches = [row.key for row in self.tasks.rows if row.item and wanted.accepts(row.item)]
        matches += [need.item.key for need in self.needs.rows]
        stays = self.selected in matches or (self.selected and not wanted)
        return self.select(self.selected if stays else "".join(matches[:1]))

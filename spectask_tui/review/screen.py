"""The review screen: it assembles the parts, routes keys to them, and makes the decision."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable

from msgspec.structs import replace
from textual import actions as action_syntax
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.reactive import Reactive
from textual.widget import Widget

from spectask_core.errors import ErrorCode, as_refusal
from spectask_core.items.base import Author, Item, Supervised
from spectask_core.items.host_prompt import HostPromptItem
from spectask_core.prereview.readings import readings_file
from spectask_core.storage.files import signature
from spectask_core.supervision.actions.base import Form, Request
from spectask_core.supervision.drafts import Draft
from spectask_core.traits import Act
from spectask_core.wording import abridged, counted
from spectask_tui.keys import IN_REVIEW
from spectask_tui.review import bars, decisions
from spectask_tui.review.code_view import SIDE_BY_SIDE_FROM, CodeView
from spectask_tui.review.commenting import READ_ONLY, Commenting, finding_at_hand
from spectask_tui.review.drafting import Drafting
from spectask_tui.review.finishing import Finishing
from spectask_tui.review.jumps import Jumps
from spectask_tui.review.listing_cache import ListingCache, read_listings
from spectask_tui.review.material import ShownSpan
from spectask_tui.review.overview import overview
from spectask_tui.review.panes import ReviewPanes
from spectask_tui.review.prompt import Prompt
from spectask_tui.screens.actions import Actions
from spectask_tui.screens.confirm import Confirm, Job, Result
from spectask_tui.screens.dialog import Reader
from spectask_tui.text import Line, clean
from spectask_tui.views.blocks import Block
from spectask_tui.views.findings import read_findings
from spectask_tui.views.help_page import review_help
from spectask_tui.views.page_head import conflicts
from spectask_tui.views.preview import review_target
from spectask_tui.widgets.base import Bar

_READINGS_EVERY = 1.0
_KEYS_WAIT = 1.0  # seconds at most, for the files, so that keys typed ahead act on them


class Review(Confirm):
    """The screen on which a person reviews an item and decides about it.

    The focus starts in the comment, as in any dialog, unless it is opened only for reading.
    """

    BINDINGS = [
        *(
            Binding(names, f"route({action!r})", priority=True)
            for key in IN_REVIEW
            for names, action in key.actions.items()
        ),
        Binding("tab", "switch(1)", priority=True),
        Binding("shift+tab", "switch(-1)", priority=True),
        Binding("down", "scroll(1)"),  # from the edge of a comment
        Binding("up", "scroll(-1)"),
    ]

    # Textual repaints the whole screen for a change of focus, and each widget repaints itself too.
    focused: Reactive[Widget | None] = Reactive(None, repaint=False)

    def __init__(self, job: Job, actions: Actions, *, to_read: bool, read_only: bool) -> None:
        super().__init__(job, self.overview, large=True)
        self.remove_class("-large")
        self.actions = actions
        self.to_read = to_read
        self.then_lands = False
        self.is_armed = not isinstance(self.item, HostPromptItem)  # a stray key could grant it
        self.read_only = read_only
        self.drafting = Drafting(actions.drafts.load(self.item), self.save)
        self.panes = ReviewPanes(self.body, self.drafting, self.item.root)
        self.panes.opens_on_code = not self.is_gate
        self.header = Bar(self.header_line, id="header")
        self.prompt = Prompt(self.comment, read_only=read_only)
        self.jumps = Jumps(self.panes, self.prompt, self.warn)
        self.commenting = Commenting(self.panes, self.prompt, self.warn, read_only=read_only)
        item = self.item
        has_moved = isinstance(item, Author) and item.needs_new_approval
        self.span = ShownSpan(isinstance(item, Author) and item.code.has_ended and not has_moved)
        self.is_loaded = asyncio.Event()
        self.ask_second_reader: Callable[[Item], Awaitable[None]] | None = None
        self.readings_seen = signature(readings_file(item))
        self.has_own_edit = False  # if set, the next reload does not warn of changed files
        if isinstance(item, Author):
            self.finishing = Finishing(self.panes, actions, item, self.warn, self.show_own_change)

    @property
    def item(self) -> Supervised:
        item = self.job.targets[0].item
        assert isinstance(item, Supervised)
        return item

    @property
    def is_gate(self) -> bool:
        return self.job.targets[0].preview.reviewed is not None

    @property
    def is_typing(self) -> bool:
        return self.focused in (self.comment, self.prompt)

    def compose(self) -> ComposeResult:
        # Showing or hiding a widget repaints its parent, which must not be the whole screen.
        editors = Vertical(self.prompt, self.comment, id="editors")
        yield from (self.header, self.panes, editors, self.hints)

    def first_field(self) -> Widget:
        return self.panes.reader if self.to_read else self.comment

    def read_code(self) -> None:
        self.on_descendant_focus()
        self.redraw()
        self.reload()
        self.set_interval(_READINGS_EVERY, self.follow_second_reader)

    async def follow_second_reader(self) -> None:
        """Shows the second reader's findings as they arrive, without reloading the code."""
        cache = self.panes.cache
        if (now := signature(readings_file(self.item))) != self.readings_seen:
            self.readings_seen = now
            reading = await asyncio.to_thread(read_findings, self.item, cache.material.change)
            cache.material = cache.material._replace(findings=reading)
            self.redraw()

    def reload(self) -> None:
        self.is_loaded.clear()
        self.load()

    @work(group="material", exclusive=True)
    async def load(self) -> None:
        try:
            cache = await read_listings(self.job.targets[0], self.drafting, self.span)
        except Exception as error:  # the person can still decide, or leave
            self.warn(as_refusal(error).message)
        else:
            self.job.targets[0] = self.job.targets[0]._replace(code=cache.material.facts)
            self.panes.cache = cache
            is_expected, self.has_own_edit = self.has_own_edit, False
            if cache.material.moved and not (self.warning or is_expected):
                self.warn(f"Changed while you were reading: {abridged(cache.material.moved)}")
            self.redraw()
        self.is_loaded.set()

    def save(self, before: Draft, draft: Draft) -> None:
        if not self.read_only and (failure := self.actions.drafts.change(self.item, before, draft)):
            self.warn(failure)

    # Showing

    def overview(self, width: int) -> list[Block]:
        material = self.panes.material
        comments = self.drafting.comments
        now = self.actions.clock()
        target = self.job.targets[0]
        page = overview(target, material, comments, self.drafting.gone, width, now)
        return conflicts(target.item, self.actions.board()) + page

    def redraw(self) -> None:
        self.panes.refill()
        self.redraw_bars()

    def redraw_bars(self) -> None:
        count = len(self.drafting.comments)
        self.comment.placeholder = Content(bars.asks(self.job.action, count))
        self.take_colour()
        self.header.redraw()
        self.hints.redraw()

    def header_line(self, width: int) -> Line:
        count = len(self.drafting.comments)
        return bars.header(self.job, self.item, self.panes.material, count, width)

    def hint_line(self, width: int) -> Line:
        if self.warning:
            return [(f" {self.warning}", "warn bold")]
        return bars.hints(self.keys(), width, has_help=not self.is_typing)

    def keys(self) -> dict[str, str]:
        if self.focused is self.prompt:
            return bars.prompt_keys(self.prompt.lines)
        if self.focused is self.comment:
            does = "approve, then land" if self.then_lands else ""
            return bars.comment_keys(self.job.action, self.panes, len(self.drafting.comments), does)
        offered = [] if self.read_only else decisions.offered(self.item, is_gate=self.is_gate)
        can_land = bool(offered) and decisions.can_be_approved_to_land(self.item)
        return bars.reading_keys(self.panes, offered, can_land=can_land)

    # Routing

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "route" or not self.is_typing

    async def action_route(self, action: str) -> None:
        """Runs an action of `IN_REVIEW`."""
        self.warn("")
        if not self.is_busy and (action == "back" or await self.has_loaded()):
            part, name, arguments = action_syntax.parse(action)
            if part == "finishing" and (self.read_only or not isinstance(self.item, Author)):
                self.warn(READ_ONLY if self.read_only else "This is no change of code.")
                return
            done = getattr(getattr(self, part) if part else self, f"action_{name}")(*arguments)
            if inspect.isawaitable(done):
                await done
            self.redraw_bars()

    async def has_loaded(self) -> bool:
        try:
            await asyncio.wait_for(self.is_loaded.wait(), _KEYS_WAIT)
        except TimeoutError:
            self.warn("Still reading the change…")
        return self.is_loaded.is_set()

    def focus_on(self, widget: Widget) -> None:
        self.set_focus(widget, scroll_visible=False)
        self.on_descendant_focus()
        self.warn("")

    def on_descendant_focus(self) -> None:
        self.close_prompt()
        self.panes.reader.set_class(self.focused in (self.panes.reader, self.prompt), "-active")
        self.panes.fit_to_width()
        self.hints.redraw()

    def action_switch(self, steps: int) -> None:
        order: list[Widget] = [self.panes.reader, self.panes.files]
        order += [] if self.read_only else [self.comment]
        at = order.index(self.focused) if self.focused in order else -steps
        self.focus_on(order[(at + steps) % len(order)])

    def action_scroll(self, rows: int) -> None:
        part = self.panes.code if self.panes.in_lines else self.body
        part.jump(y=part.scroll_offset.y + rows)

    def action_page(self, pages: int) -> None:
        if self.focused is self.prompt:
            self.action_scroll(pages * self.panes.code.visible_size.height)
        else:
            self.panes.turn_pages(pages)
            self.warn("")

    async def action_toggle_source(self) -> None:  # type: ignore[override]
        if self.focused is not self.prompt and await self.has_loaded():
            self.warn("" if self.panes.toggle_source() else "There is no document to render.")

    def on_rows_clicked(self) -> None:
        self.panes.show()
        self.hints.redraw()

    async def on_code_view_clicked(self, click: CodeView.Clicked) -> None:
        code = self.panes.code
        self.focus_on(self.panes.reader)
        await self.panes.enter_lines()
        code.selected_from = code.row.at if click.extends and code.row else None
        code.go_to(click.row)
        if click.is_double:
            await self.commenting.action_comment()

    async def action_back(self) -> None:  # type: ignore[override]
        code = self.panes.code
        if self.focused is self.prompt:
            self.focus_on(self.panes.reader)
        elif not self.is_typing and (code.selected_from is not None or code.pattern):
            code.selected_from = None
            await self.jumps.search_for(None)
            self.warn("")
        elif not self.is_busy:
            self.drafting.set_comment(self.comment.text)
            self.close(None)

    async def action_help(self) -> None:
        await self.app.push_screen(Reader("Keys of the review", review_help, large=True))

    # Reading

    def action_toggle_whole(self) -> None:
        if self.span.turn or self.panes.material.was_reviewed:
            is_whole = bool(self.span.turn) or not self.span.is_whole
            self.span = self.span._replace(is_whole=is_whole, turn=0)
            self.reload()
        else:
            self.warn("This is the whole change: you have not reviewed it before.")

    def action_toggle_space(self) -> None:
        self.span = self.span._replace(hides_space=not self.span.hides_space)
        self.panes.code.keep_place()
        self.panes.cache = ListingCache(self.panes.material._replace(span=self.span))
        self.redraw()

    async def action_toggle_sides(self) -> None:
        if self.app.size.width < SIDE_BY_SIDE_FROM + 4:  # with the frame and the scrollbar
            self.warn(f"Side by side needs {SIDE_BY_SIDE_FROM + 4} columns.")
        else:
            await self.panes.action_toggle_sides()

    async def action_second_reader(self) -> None:
        if self.ask_second_reader:
            await self.ask_second_reader(self.item)

    def action_delete(self) -> None:
        if finding_at_hand(self.panes) and not self.read_only:
            self.finishing.action_dismiss()
        else:
            self.commenting.action_delete()

    def show_own_change(self) -> None:
        """Reloads after the person's own edit or drop, and keeps the cursor's place."""
        self.has_own_edit = True
        self.span = self.span._replace(turn=0)
        self.panes.code.keep_place()
        self.action_refresh()

    def action_step_turn(self, steps: int) -> None:
        """Cycles through the change, each of its turns in order, and the change again."""
        if count := self.panes.material.turn_count:
            self.span = self.span._replace(turn=(self.span.turn + steps) % (count + 1))
            self.panes.files.go_to(0)
            self.reload()
        else:
            self.warn("No turns are known of this work.")

    def action_refresh(self) -> None:
        if not self.look_again():
            self.warn("It no longer waits for this review. Esc goes back.")

    def look_again(self) -> bool:
        """Reloads the item, if the action still applies to it. Returns whether it does."""
        item = self.actions.latest(self.item)
        if not isinstance(item, Author) or self.job.action.refusal(item):
            return False
        shown = self.job.targets[0]  # a decision is bound to its code until the new code shows
        target = review_target(self.job.action, item)._replace(code=shown.code, effect=shown.effect)
        self.job = self.actions.job_for(self.job.action, [target], is_review=True)
        self.panes.opens_on_code = not self.is_gate
        self.reload()
        self.redraw()
        return True

    # Typing

    def close_prompt(self) -> None:
        """Closes the prompt once the focus has left it, and keeps what was typed."""
        if self.prompt.display and self.focused is not self.prompt and self.app.app_focus:
            self.keep_typed()
            self.prompt.close()
            self.panes.code.selected_from = None
            self.redraw()

    def keep_typed(self) -> None:
        self.commenting.keep_typed()
        self.drafting.set_comment(self.comment.text)

    def on_text_area_changed(self) -> None:
        if not (self.is_busy or self.is_closing):
            self.keep_typed()

    def take_text(self, text: str) -> None:
        if self.read_only:
            self.warn(READ_ONLY)
        else:
            super().take_text(text)

    # Deciding

    async def action_decide(self, name: str) -> None:
        """Chooses the decision that Enter will make, or opens the Verify dialog."""
        self.then_lands = False
        action = decisions.nearest(name, self.item, is_gate=self.is_gate)
        if self.read_only:
            self.warn(READ_ONLY)
        elif action is None:
            self.warn(decisions.why_not(name, self.item, is_gate=self.is_gate))
        elif action.form == Form.VERDICTS:
            self.keep_typed()
            dialog = self.actions.verdicts_in_review(
                action, self.job.targets[0], self.drafting.comments
            )
            await self.app.push_screen(dialog, self.after_dialog)
        else:
            target = self.job.targets[0]._replace(
                effect=action.rule_for(self.item).effect(self.item)
            )
            self.job = self.actions.job_for(action, [target], is_review=True)
            self.focus_on(self.comment)
            self.redraw()

    async def action_approve_and_land(self) -> None:
        if decisions.can_be_approved_to_land(self.item):
            await self.action_decide(Act.APPROVE)
            self.then_lands = True
        elif isinstance(self.item, Author) and self.item.waits_to_land and not self.read_only:
            self.close([Result(self.item, "approved already", is_to_land=True)])
        else:
            self.warn("Only work that waits for your sign-off can be approved and landed.")

    def after_dialog(self, results: list[Result] | None) -> None:
        if results is None or results[0].refused:  # the dialog may have edited the comment
            self.comment.load_text(self.actions.drafts.load(self.item).comment)
        if results:
            self.conclude(results)

    async def action_confirm(self) -> None:  # type: ignore[override]
        if self.focused is self.comment:
            self.keep_typed()
            super().action_confirm()
        elif self.focused is self.panes.files:
            self.focus_on(self.panes.reader)
        elif self.focused is not self.prompt:
            await self.action_route("commenting.comment")
        elif self.prompt.lines:
            self.focus_on(self.panes.reader)
        else:
            self.focus_on(self.panes.reader)
            await self.jumps.search_for(self.prompt.pattern)

    def request(self) -> Request | str:
        return Request(self.comment.comment) if self.drafting.comments else super().request()

    async def finish(self, request: Request) -> None:
        if self.drafting.comments and not self.is_loaded.is_set():
            shown = self.job.targets[0]
            await self.is_loaded.wait()  # their lines may have moved
            self.job.targets[0] = shown
        comments = tuple(self.drafting.comments)
        self.conclude(await self.carried_out(replace(request, comments=comments)))

    def conclude(self, results: list[Result]) -> None:
        """Closes the review with its result, or reloads it if it was refused as stale."""
        self.is_busy = False
        self.comment.read_only = False
        result = results[0]
        if result.refused == ErrorCode.STALE_VIEW and self.look_again():
            self.focus_on(self.panes.reader)  # so that a second Enter approves nothing unread
            self.warn("It changed while you were reading. Here it is now; your draft is kept.")
            self.notify(clean(result.message), severity="error", markup=False)
            return
        if not result.refused and self.drafting.comments:
            sent = counted(len(self.drafting.comments), "comment")
            results = [result._replace(message=f"{result.message}, with {sent}")]
        self.close([results[0]._replace(is_to_land=self.then_lands and not result.refused)])

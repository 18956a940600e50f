"""The review: reading documents and code, commenting on lines, and deciding on all of it."""

import asyncio
import re
from collections.abc import Awaitable
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widget import Widget
from textual.worker import Worker, WorkerError

from spectask_core.errors import ErrorCode, as_refusal
from spectask_core.storage.events import LineComment
from spectask_core.supervision.actions.base import Action, Request
from spectask_core.supervision.actions.catalog import ACTIONS
from spectask_core.supervision.comments import Draft
from spectask_core.wording import counted
from spectask_core.workspace.items.base import Work
from spectask_tui.keys import IN_REVIEW
from spectask_tui.review import bars
from spectask_tui.review.code_view import CodeView
from spectask_tui.review.drafting import Drafting
from spectask_tui.review.material import read_material
from spectask_tui.review.overview import overview
from spectask_tui.review.panes import ReviewPanes
from spectask_tui.review.shelf import Shelf
from spectask_tui.screens.confirm import Confirm, Job, Result
from spectask_tui.screens.dialog import Reader
from spectask_tui.text import Line, clean, one_line
from spectask_tui.views.blocks import Block
from spectask_tui.views.help_page import review_help
from spectask_tui.views.preview import review_target
from spectask_tui.widgets.base import Bar
from spectask_tui.widgets.comment_editor import CommentEditor

if TYPE_CHECKING:
    from spectask_tui.screens.actions import Actions

KEYS_WAIT = 1.0  # seconds at most, for the files, so that keys typed ahead act on them


class Review(Confirm):
    """It opens in the comment, as any dialog does, unless it is opened only to read."""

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

    def __init__(self, job: Job, actions: "Actions", *, to_read: bool, read_only: bool) -> None:
        super().__init__(job, self.overview, large=True)
        self.remove_class("-large")
        self.actions = actions
        self.to_read = to_read
        self.read_only = read_only
        self.drafting = Drafting(actions.drafts.load(self.item), self.save)
        self.panes = ReviewPanes(self.body, self.drafting, self.item.root)
        self.panes.opens_on_code = not self.is_gate
        self.header = Bar(self.header_line, id="header")
        self.prompt = CommentEditor("", "", "prompt")  # for a comment on lines, or a search
        self.prompt.display = False
        self.comment.display = not read_only
        self.comment.placeholder = Content(self.asks())
        self.commented: LineComment | None = None  # the lines whose comment is in the prompt
        self.wants_whole = self.item.code.has_ended
        self.is_loaded = asyncio.Event()

    @property
    def item(self) -> Work:
        item = self.job.targets[0].item
        assert isinstance(item, Work)
        return item

    @property
    def is_gate(self) -> bool:
        return self.job.targets[0].preview.reviewed is not None

    @property
    def is_typing(self) -> bool:
        return self.focused in (self.comment, self.prompt)

    def compose(self) -> ComposeResult:
        yield from (self.header, self.panes, self.prompt, self.comment, self.hints)

    def first_field(self) -> Widget:
        return self.panes.reader if self.to_read else self.comment

    def read_code(self) -> None:
        self.panes.refill()
        self.reload()

    def reload(self) -> None:
        self.is_loaded.clear()
        self.load()

    @work(group="material", exclusive=True)
    async def load(self) -> None:
        drafted = self.drafting.comments
        try:
            material = await asyncio.to_thread(
                read_material, self.job.targets[0], whole=self.wants_whole, drafted=drafted
            )
            shelf = Shelf(material)
            paths = {each.path for each in drafted}
            files = [each for each in material.files if each.key in paths]
            self.drafting.follow({each.path: await shelf.listing(each) for each in files})
        except Exception as error:  # the decision can still be made, or left
            self.warn(as_refusal(error).message)
        else:
            self.job.targets[0] = self.job.targets[0]._replace(code=material.facts)
            self.panes.shelf = shelf
            self.redraw()
        self.is_loaded.set()

    def save(self, draft: Draft) -> None:
        if not self.read_only and (failure := self.actions.drafts.save(self.item, draft)):
            self.warn(failure)

    # Showing

    def overview(self, width: int) -> list[Block]:
        material = self.panes.material
        comments = self.drafting.comments
        now = self.actions.clock()
        return overview(self.job.targets[0], material, comments, self.drafting.gone, width, now)

    def redraw(self) -> None:
        self.panes.refill()
        self.header.redraw()
        self.hints.redraw()

    def header_line(self, width: int) -> Line:
        count = len(self.drafting.comments)
        return bars.header(self.job.heading, self.item, self.panes.material, count, width)

    def hint_line(self, width: int) -> Line:
        if self.warning:
            return [(f" {self.warning}", "warn bold")]
        return bars.hints(self.keys(), width, has_help=not self.is_typing)

    def keys(self) -> dict[str, str]:
        if self.focused is self.prompt:
            return bars.prompt_keys(self.commented)
        if self.focused is self.comment:
            return bars.comment_keys(self.job.action, self.panes, len(self.drafting.comments))
        offered = [] if self.read_only else [each for each in self.decisions() if each]
        return bars.reading_keys(self.panes, offered)

    def decisions(self) -> list[Action | None]:
        usable = [self.usable("approve"), self.usable("verify"), self.usable("reject")]
        return [usable[0] or usable[1], usable[2] or self.usable("reopen"), self.usable("note")]

    def usable(self, name: str) -> Action | None:
        return None if self.why_not(ACTIONS[name]) else ACTIONS[name]

    def why_not(self, action: Action) -> str:
        if refusal := action.refusal(self.item):
            return refusal.message
        is_workflow = self.item.workflow_item is self.item
        if is_workflow and action.name in ("approve", "reject") and not self.is_gate:
            return "No gate waits for you. Send a message instead."
        return ""

    # Routing

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "route" or not self.is_typing

    async def action_route(self, action: str) -> None:
        """Runs an action of `IN_REVIEW`."""
        self.warn("")
        if not self.is_busy and await self.in_time(self.is_loaded.wait()):
            await self.app.run_action(action, self, {"panes": self.panes})
            self.hints.redraw()

    async def in_time(self, waiting: Awaitable[object]) -> bool:
        try:
            await asyncio.wait_for(waiting, KEYS_WAIT)
        except TimeoutError:
            self.warn("Still reading the change…")
            return False
        return True

    def focus_on(self, widget: Widget) -> None:
        self.set_focus(widget, scroll_visible=False)
        self.close_prompt()
        self.warn("")

    def on_descendant_focus(self) -> None:
        self.close_prompt()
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
            self.action_scroll(pages * self.panes.code.room.height)
        else:
            self.panes.turn_pages(pages)
            self.warn("")

    async def action_toggle_source(self) -> None:  # type: ignore[override]
        if self.focused is not self.prompt and await self.in_time(self.is_loaded.wait()):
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
            await self.action_comment()

    def action_back(self) -> None:
        code = self.panes.code
        if self.focused is self.prompt:
            self.focus_on(self.panes.reader)
        elif not self.is_typing and (code.selected_from is not None or code.pattern):
            code.selected_from = None
            code.pattern = None
            self.workers.cancel_group(self, "search")
            code.redraw()
            self.warn("")
        elif not self.is_busy:
            self.drafting.set_comment(self.comment.text)
            self.close(None)

    async def action_help(self) -> None:
        await self.app.push_screen(Reader("Keys of the review", review_help, large=True))

    # Reading

    async def action_next(self, steps: int) -> None:
        if pattern := self.panes.code.pattern:
            worker = self.search(pattern, steps)
            # A search through many files goes on by itself, and leaves the keys free.
            await asyncio.wait([asyncio.ensure_future(finished(worker))], timeout=KEYS_WAIT / 4)
        elif not await self.panes.next_change(steps):
            self.warn(f"There is no {'further' if steps > 0 else 'earlier'} change.")

    @work(group="search", exclusive=True)
    async def search(self, pattern: re.Pattern[str], steps: int) -> None:
        self.warn("Searching…")
        self.warn("" if await self.panes.next_match(pattern, steps) else "No file has that text.")

    async def action_next_comment(self, steps: int) -> None:
        if not await self.panes.next_comment(steps):
            self.warn("There is no comment on a line.")

    def action_search(self) -> None:
        self.open_prompt("", "Search every file of the review")

    def action_toggle_whole(self) -> None:
        if self.panes.material.was_reviewed:
            self.wants_whole = not self.wants_whole
            self.reload()
        else:
            self.warn("This is the whole change: you have not reviewed it before.")

    def action_refresh(self) -> None:
        if not self.look_again():
            self.warn("It no longer waits for this review. Esc goes back.")

    def look_again(self) -> bool:
        """Takes the item as it is now. Returns whether the action still applies to it."""
        item = self.actions.latest(self.item)
        if not isinstance(item, Work) or self.job.action.refusal(item):
            return False
        shown = self.job.targets[0].code  # what a decision is bound to until the new code shows
        target = review_target(self.job.action, item)._replace(code=shown)
        self.job = self.actions.job_for(self.job.action, [target], is_review=True)
        self.panes.opens_on_code = not self.is_gate
        self.reload()
        self.redraw()
        return True

    # Commenting

    def refuse_if_read_only(self) -> bool:
        if self.read_only:
            self.warn("The console is read-only.")
        return self.read_only

    async def action_select(self) -> None:
        code = self.panes.code
        self.focus_on(self.panes.reader)
        if await self.panes.enter_lines() and code.chosen:
            code.selected_from = code.chosen[0] if code.selected_from is None else None
            code.redraw()

    async def action_comment(self) -> None:
        code = self.panes.code
        self.focus_on(self.panes.reader)
        if not await self.panes.enter_lines():
            found = self.panes.in_lines
            self.warn(
                "Move to a line, then press c." if found else "There is no file to comment on."
            )
        elif code.row and code.row.folded and code.selected_from is None:
            code.unfold(code.row.folded)
        elif self.refuse_if_read_only():
            return
        elif chosen := code.chosen:
            code.selected_from = chosen[0] if code.selected_from is None else code.selected_from
            self.edit_comment(code.listing.comment_on(*chosen))
        elif code.row and code.row.draft:
            self.edit_comment(code.row.draft)
        else:
            self.warn("Move to a line of the file first.")

    def edit_comment(self, lines: LineComment) -> None:
        self.commented = lines
        self.open_prompt(self.drafting.text_at(lines), f"Comment on {one_line(lines.place)}")

    def action_delete_comment(self) -> None:
        code = self.panes.code
        row = code.row if self.panes.in_lines else None
        drafts = (each.place for each in code.remarks if each.is_draft)
        covering = (each.comment for each in drafts if row and each.first <= row.at <= each.last)
        comment = (row.draft if row else None) or next(covering, None)
        if comment is None:
            self.warn("There is no comment of yours here.")
        elif not self.refuse_if_read_only():
            self.drafting.write(comment, "")
            self.redraw()

    def open_prompt(self, text: str, asks: str) -> None:
        self.prompt.load_text(text)
        self.prompt.move_cursor(self.prompt.document.end)
        self.prompt.placeholder = Content(asks)
        self.prompt.set_class(self.commented is None, "-search")
        self.prompt.display = True
        self.comment.display = False
        self.set_focus(self.prompt, scroll_visible=False)

    def close_prompt(self) -> None:
        """Once the focus has left it. What was typed is kept."""
        if self.prompt.display and self.focused is not self.prompt and self.app.app_focus:
            self.keep_typed()
            self.commented = None
            self.panes.code.selected_from = None
            self.prompt.display = False
            self.comment.display = not self.read_only
            self.redraw()

    def keep_typed(self) -> None:
        if self.commented:
            self.drafting.write(self.commented, self.prompt.comment)
        self.drafting.set_comment(self.comment.text)

    def on_text_area_changed(self) -> None:
        if not (self.is_busy or self.is_closing):
            self.keep_typed()

    def take_text(self, text: str) -> None:
        if not self.refuse_if_read_only():
            super().take_text(text)

    # Deciding

    async def action_decide(self, name: str) -> None:
        """Says what Enter will do. Where that action does not apply, the nearest one stands in."""
        stand_in = {"approve": "verify", "reject": "reopen"}.get(name, name)
        action = self.usable(name) or self.usable(stand_in)
        if self.refuse_if_read_only():
            return
        if action is None:
            self.warn(self.why_not(ACTIONS[name]))
        elif action.takes_line_comments:
            target = self.job.targets[0]._replace(does=action.rule_for(self.item).does)
            self.job = self.actions.job_for(action, [target], is_review=True)
            self.comment.placeholder = Content(self.asks())
            self.focus_on(self.comment)
            self.redraw()
        elif self.drafting.comments:
            self.warn("It must be verified, which sends no comments. Send them first with m or r.")
        else:
            self.keep_typed()
            dialog = self.actions.dialog_for(action, [self.item], self.job.targets[0].code)
            await self.app.push_screen(dialog, self.after_dialog)

    def after_dialog(self, results: list[Result] | None) -> None:
        if results:
            self.conclude(results)

    def asks(self) -> str:
        needed = self.job.action.needs_comment
        return f"Comment for the agent ({'required, here or on a line' if needed else 'optional'})"

    async def action_confirm(self) -> None:  # type: ignore[override]
        if self.focused is self.comment:
            self.keep_typed()
            super().action_confirm()
        elif self.focused is self.panes.files:
            self.focus_on(self.panes.reader)
        elif self.focused is not self.prompt:
            await self.action_route("comment")
        elif self.commented:
            self.focus_on(self.panes.reader)
        else:
            words = self.prompt.comment
            flags = re.IGNORECASE if words == words.lower() else re.NOFLAG
            self.panes.code.pattern = re.compile(re.escape(words), flags) if words else None
            self.focus_on(self.panes.reader)
            if words:
                await self.action_next(1)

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
        """After a refusal because something has changed, the review shows what is there now."""
        self.is_busy = False
        self.comment.read_only = False
        result = results[0]
        if result.refused == ErrorCode.STALE_VIEW and self.look_again():
            self.focus_on(self.panes.reader)  # so that a second Enter approves nothing unread
            self.warn("It changed while you were reading. Here it is now; your draft is kept.")
            words = clean(f"{result.message} ({result.refused})")
            self.notify(words, severity="error", markup=False)
            return
        if not result.refused and self.drafting.comments:
            sent = counted(len(self.drafting.comments), "comment")
            results = [result._replace(message=f"{result.message}, with {sent}")]
        self.close(results)


async def finished(worker: Worker[None]) -> None:
    with suppress(WorkerError):
        await worker.wait()

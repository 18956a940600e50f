"""Changing work from its review: editing, dropping lines, adopting or dismissing findings."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext

from spectask_core.code.diffs import FileChange
from spectask_core.code.dropping import Selection
from spectask_core.errors import as_refusal
from spectask_core.items.base import Author
from spectask_core.landing.own_edits import editing_change
from spectask_core.supervision.actions.base import Action, Request
from spectask_core.supervision.actions.drop import DROP
from spectask_core.supervision.actions.undo import UNDO, last_decision
from spectask_core.supervision.comments import find_file
from spectask_core.traits import Act
from spectask_tui.editor import edit_file, open_shell
from spectask_tui.review.commenting import finding_at_hand
from spectask_tui.review.layout import Remark
from spectask_tui.review.panes import ReviewPanes
from spectask_tui.screens.actions import Actions
from spectask_tui.views.preview import Target
from spectask_tui.widgets.comment_editor import CommentEditor


class Finishing:
    def __init__(
        self,
        panes: ReviewPanes,
        actions: Actions,
        item: Author,
        warn: Callable[[str], None],
        show_own_change: Callable[[], None],
    ) -> None:
        self.panes = panes
        self.actions = actions
        self.first_seen = item
        self.warn = warn
        self.show_own_change = show_own_change

    @property
    def item(self) -> Author:
        latest = self.actions.latest(self.first_seen)
        return latest if isinstance(latest, Author) else self.first_seen

    # Editing

    async def action_edit(self) -> None:
        panes = self.panes
        await panes.enter_lines()
        if (file := panes.file) is None:
            self.warn("There is no file to edit.")
            return
        row = panes.code.row
        line = panes.code.listing.nearest_number(row.at) if row and row.at >= 0 else 1
        home = self.item.code.home
        tree = home.sibling(file.change.work_tree) if home and file.change else None
        if file.change and tree is None:
            self.warn("Its work tree was removed.")
            return
        path = tree.absolute(file.change.path) if tree and file.change else ""
        path = path or find_file(self.item, file.path)
        await self._outside(lambda: edit_file(panes.app, path, line), file.change)

    async def action_shell(self) -> None:
        folder = self.item.command_folder()
        await self._outside(lambda: open_shell(self.panes.app, folder, waits=True), None)

    async def _outside(self, program: Callable[[], str | None], file: FileChange | None) -> None:
        """Runs a program in the terminal. Its edits to the change's files join the change."""
        item = self.item
        tree = item.code.work_tree()
        tree = tree.sibling(file.work_tree) if tree and file else tree
        whole = self.panes.material.facts.change
        paths = [each.path for each in whole.patch.files] if whole and whole.patch else []
        try:
            with editing_change(item, tree, paths) if tree and paths else nullcontext():
                failure = program()
        except Exception as error:
            failure = as_refusal(error).message
        await self._show_again(failure or "")

    async def _show_again(self, words: str) -> None:
        await asyncio.to_thread(self.actions.catch_up, self.item.file)
        self.actions.show_news()
        self.show_own_change()
        self.warn(words)

    # Dropping

    async def action_drop(self) -> None:
        await self.panes.lines_ready()
        if isinstance(selection := self._selection(), str):
            self.warn(selection)
        else:
            await self._carry_out(DROP, Request(dropped=(selection,)), ". U brings it back.")

    def _selection(self) -> Selection | str:
        """Returns what the key would drop, or why it drops nothing."""
        panes, code = self.panes, self.panes.code
        if not (panes.file and (file := panes.file.change)):
            return "Go to a hunk of the change first."
        listing = code.listing
        is_folded = listing.is_generated and code.row is not None and code.row.folded
        if panes.files.is_in_focus or not listing.changed or is_folded:
            return Selection(file)
        if code.selected_from is not None:
            chosen = code.selected_lines.intersection(listing.changed)
        else:
            chosen = set(listing.hunk_at(code.row.at)) if code.row and code.row.lines else set()
        if not chosen:
            return "Move to a changed line. To drop the whole file, press Tab and then d."
        return Selection(file, frozenset(listing.lines[at] for at in chosen))

    async def action_undo(self) -> None:
        decision = last_decision(self.item.events, self.item.task_id)
        if decision and decision.action == Act.DROP:
            await self._carry_out(UNDO, Request(), ".")
        else:
            self.warn("Here U takes back only a drop, and your last decision was none.")

    async def _carry_out(self, action: Action, request: Request, ending: str) -> None:
        result = await asyncio.to_thread(self.actions.attempt, action, Target(self.item), request)
        if result.refused:
            self.warn(result.message)
        else:
            await self._show_again(result.message[:1].upper() + result.message[1:] + ending)

    # The second reader's findings

    def action_adopt(self) -> None:
        """Turns the finding into the person's own comment, which is sent with their decision."""
        found = finding_at_hand(self.panes)
        drafting = self.panes.drafting
        if isinstance(found, Remark):
            lines = found.place.comment
            drafting.write(lines, f"{drafting.text_at(lines)}\n{lines.text}".strip())
        elif found:
            place = f"{found.path}:{found.line} " if found.path else ""
            source = f"{found.heading}:\n" if found.heading else ""
            comment = self.panes.screen.query_one("#comment", CommentEditor)
            comment.take_text(f"{place}{source}{found.text}\n")
        self.action_dismiss(is_adopted=True)

    def action_dismiss(self, *, is_adopted: bool = False) -> None:
        found = finding_at_hand(self.panes)
        if not (finding := found.finding if isinstance(found, Remark) else found):
            self.warn("There is no finding here. } goes to the next one.")
            return
        try:
            self.panes.material.findings.settle(self.item, finding, is_adopted=is_adopted)
        except Exception as error:
            self.warn(as_refusal(error).message)
        self.panes.refill()

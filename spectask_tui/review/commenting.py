"""Selecting lines, and writing, editing and deleting the comments on them."""

from collections.abc import Callable

from spectask_core.prereview.readings import Finding
from spectask_core.storage.events import LineComment
from spectask_tui.review.layout import Remark
from spectask_tui.review.panes import ReviewPanes
from spectask_tui.review.prompt import Prompt
from spectask_tui.text import one_line

READ_ONLY = "The console is read-only."


def finding_at_hand(panes: ReviewPanes) -> Remark | Finding | None:
    """Returns the finding at the cursor. On the overview, it is the first that has no line."""
    if panes.file is None:
        return next(iter(panes.material.findings.on_no_line), None)
    row = panes.code.row if panes.in_lines else None
    if row is None or row.remark:
        return row.remark if row and row.remark and row.remark.finding else None
    return next((e for e in panes.code.remarks if e.finding and e.place.last in row.lines), None)


class Commenting:
    def __init__(
        self, panes: ReviewPanes, prompt: Prompt, warn: Callable[[str], None], *, read_only: bool
    ) -> None:
        self.panes = panes
        self.code = panes.code
        self.drafting = panes.drafting
        self.prompt = prompt
        self.warn = warn
        self.read_only = read_only

    async def action_select(self) -> None:
        code = self.code
        self.panes.focus_reader()
        if await self.panes.enter_lines() and code.chosen:
            code.selected_from = code.chosen[0] if code.selected_from is None else None
            code.redraw()

    async def action_comment(self) -> None:
        code = self.code
        self.panes.focus_reader()
        if not await self.panes.enter_lines():
            found = self.panes.in_lines
            self.warn(
                "Move to a line, then press c." if found else "There is no file to comment on."
            )
        elif code.row and code.row.folded and code.selected_from is None:
            code.unfold(code.row.folded)
        elif self.read_only:
            self.warn(READ_ONLY)
        elif chosen := code.chosen:
            code.selected_from = chosen[0] if code.selected_from is None else code.selected_from
            self.edit(code.listing.comment_on(*chosen))
        elif code.row and code.row.draft:
            self.edit(code.row.draft)
        elif code.listing.lines:
            self.warn("Move to a line of the file first.")
        else:
            self.warn("It has no line to comment on. Name it in the comment of your decision.")

    def edit(self, lines: LineComment) -> None:
        self.prompt.open(self.drafting.text_at(lines), f"Comment on {one_line(lines.place)}", lines)

    def action_delete(self) -> None:
        row = self.code.row if self.panes.in_lines else None
        drafts = (each.place for each in self.code.remarks if each.is_draft)
        covering = (each.comment for each in drafts if row and each.first <= row.at <= each.last)
        comment = (row.draft if row else None) or next(covering, None)
        if comment is None:
            self.warn("There is no comment of yours here.")
        elif self.read_only:
            self.warn(READ_ONLY)
        else:
            self.drafting.write(comment, "")
            self.panes.refill()

    def keep_typed(self) -> None:
        if self.prompt.lines:
            self.drafting.write(self.prompt.lines, self.prompt.comment)

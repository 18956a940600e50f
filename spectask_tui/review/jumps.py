"""Going to the next change, match or comment, in whichever file that is."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from textual.worker import WorkerError

from spectask_tui.review.material import File
from spectask_tui.review.panes import ReviewPanes
from spectask_tui.review.prompt import Prompt

Stops = Callable[[File], Awaitable[Sequence[int]]]  # the lines of a file that a jump lands on
_SEARCH_WAIT = 0.25  # seconds; a longer search goes on by itself, and leaves the keys free


class Jumps:
    def __init__(self, panes: ReviewPanes, prompt: Prompt, warn: Callable[[str], None]) -> None:
        self.panes = panes
        self.prompt = prompt
        self.warn = warn

    async def action_next(self, steps: int) -> None:
        if pattern := self.panes.code.pattern:
            search = self.next_match(pattern, steps)
            worker = self.panes.run_worker(search, group="search", exclusive=True)
            with suppress(TimeoutError, WorkerError):
                await asyncio.wait_for(asyncio.shield(worker.wait()), _SEARCH_WAIT)
        elif not await self.next_change(steps):
            self.warn(f"There is no {'further' if steps > 0 else 'earlier'} change.")

    async def action_next_comment(self, steps: int) -> None:
        panes = self.panes
        commented = {each.path for each in panes.drafting.comments}
        commented.update(each.comment.path for each in panes.material.earlier)
        commented.update(each.path for each in panes.material.findings.on_lines)

        async def ends(file: File) -> Sequence[int]:
            if file.path not in commented:
                return ()
            remarks = panes.remarks(await panes.cache.listing(file))
            return sorted(each.place.last for each in remarks)

        if not await self.jump(ends, steps, wraps=True):
            self.warn("There is no comment on a line.")

    def action_search(self) -> None:
        self.prompt.open("", "Search every file of the review")

    async def search_for(self, pattern: re.Pattern[str] | None) -> None:
        """Highlights the pattern and goes to its next match. None ends the search."""
        self.panes.workers.cancel_group(self.panes, "search")
        self.panes.code.pattern = pattern
        self.panes.code.redraw()
        if pattern:
            await self.action_next(1)

    async def next_change(self, steps: int) -> bool:
        """Goes to the next or previous change, and returns whether there is one.

        Moving past a file's last change marks the file as seen.
        """
        panes = self.panes

        async def starts(file: File) -> Sequence[int]:
            if not file.has_changed:
                return ()
            listing = await panes.cache.listing(file)
            return [-1] if listing.is_generated else listing.change_starts or [-1]

        left = panes.file if panes.in_lines else None
        has_moved = await self.jump(starts, steps, wraps=False)
        if left and steps > 0 and (panes.file != left or not has_moved):
            panes.drafting.mark(left, seen=True)
            panes.refill()
        return has_moved

    async def next_match(self, pattern: re.Pattern[str], steps: int) -> None:
        async def matches(file: File) -> Sequence[int]:
            listing = await self.panes.cache.listing(file)
            return await asyncio.to_thread(listing.matches, pattern)

        self.warn("Searching…")
        self.warn("" if await self.jump(matches, steps, wraps=True) else "No file has that text.")

    async def jump(self, stops_in: Stops, steps: int, *, wraps: bool) -> bool:
        """Goes to the nearest stop after or before the cursor. Returns whether there is one."""
        panes = self.panes
        await panes.lines_ready()
        files = list(panes.material.files)[::steps]
        row = panes.code.row if panes.in_lines else None
        if here := panes.file:
            at = files.index(here)
            files = files[at:] + files[: at + 1] if wraps else files[at:]
        elif steps < 0 and not wraps:
            return False
        cache = panes.cache
        for number, file in enumerate(files):
            stops = list(await stops_in(file))[::steps]
            if panes.cache is not cache:  # the change was read again during a long search
                return await self.jump(stops_in, steps, wraps=wraps)
            if row and number == 0:
                # Side by side, the row of a hunk's first line also has a later one.
                ahead = (each for each in stops if each >= 0 and each not in row.lines)
                stops = [each for each in ahead if (each - row.at) * steps > 0]
            if stops:
                if not (panes.in_lines and file is panes.file):
                    panes.open(file, as_source=True)
                panes.code.go_to_line(stops[0])
                return True
        return False

"""The listings of a review. Each is read once, in a thread, when it is first wanted."""

import asyncio
import time

from spectask_tui.review.drafting import Drafting
from spectask_tui.review.listing import Listing
from spectask_tui.review.material import File, Material, ShownSpan, read_listing, read_material
from spectask_tui.review.syntax import coloured_lines, lexer_of
from spectask_tui.views.preview import Target

_TURN = 0.002  # seconds
_PAUSE = 0.001


class ListingCache:
    def __init__(self, material: Material) -> None:
        self.material = material
        self.listings: dict[str, Listing] = {}  # by the file's key
        self.reading: dict[str, asyncio.Future[None]] = {}

    async def listing(self, file: File) -> Listing:
        def read() -> None:
            self.listings[file.key] = read_listing(self.material, file)

        if file.key not in self.reading:
            self.reading[file.key] = asyncio.ensure_future(asyncio.to_thread(read))
        await asyncio.shield(self.reading[file.key])  # others may be waiting for it too
        return self.listings[file.key]

    async def coloured(self, file: File) -> Listing:
        """Returns the file's listing with its syntax colours.

        It lexes in short slices on the event loop, because a thread would hold the GIL and delay
        keys.
        """
        listing = await self.listing(file)
        if listing.colours is None and (lexer := await asyncio.to_thread(lexer_of, listing)):
            colours = {}
            turn_ends = 0.0
            for index, line in coloured_lines(listing, lexer):
                colours[index] = line
                if time.monotonic() > turn_ends:
                    await asyncio.sleep(_PAUSE)
                    turn_ends = time.monotonic() + _TURN
            listing.colours = colours
        return listing


async def read_listings(target: Target, drafting: Drafting, span: ShownSpan) -> ListingCache:
    """Reads a review's material, and moves the draft's comments to where their lines are now."""
    drafted = drafting.comments
    cache = ListingCache(await asyncio.to_thread(read_material, target, span, drafted))
    paths = {each.path for each in drafted}
    files = [each for each in cache.material.files if each.key in paths]
    drafting.follow({each.path: await cache.listing(each) for each in files})
    return cache

"""The listings of a review. Each is read once, in a thread, when it is first wanted."""

import asyncio

from spectask_tui.review.drafting import Drafting
from spectask_tui.review.listing import Listing
from spectask_tui.review.material import File, Material, read_listing, read_material
from spectask_tui.review.syntax import colours_of
from spectask_tui.views.preview import Target


class Shelf:
    def __init__(self, material: Material) -> None:
        self.material = material
        self.listings: dict[str, Listing] = {}  # by the file's key
        self.reading: dict[str, asyncio.Future[None]] = {}
        self.colouring: dict[str, asyncio.Future[None]] = {}

    async def listing(self, file: File) -> Listing:
        def read() -> None:
            self.listings[file.key] = read_listing(self.material.change, file)

        if file.key not in self.reading:
            self.reading[file.key] = asyncio.ensure_future(asyncio.to_thread(read))
        await asyncio.shield(self.reading[file.key])  # others may be waiting for it too
        return self.listings[file.key]

    async def coloured(self, file: File) -> Listing:
        listing = await self.listing(file)

        def colour() -> None:
            listing.colours = colours_of(listing)

        if file.key not in self.colouring:
            self.colouring[file.key] = asyncio.ensure_future(asyncio.to_thread(colour))
        await asyncio.shield(self.colouring[file.key])
        return listing


async def read_shelf(target: Target, drafting: Drafting, *, whole: bool) -> Shelf:
    """The draft's comments move to where their lines are now."""
    drafted = drafting.comments
    shelf = Shelf(await asyncio.to_thread(read_material, target, whole=whole, drafted=drafted))
    paths = {each.path for each in drafted}
    files = [each for each in shelf.material.files if each.key in paths]
    drafting.follow({each.path: await shelf.listing(each) for each in files})
    return shelf

"""The listings of a review. Each is read once, in a thread, when it is first wanted."""

import asyncio

from spectask_tui.review.listing import Listing
from spectask_tui.review.material import File, Material, read_listing
from spectask_tui.review.syntax import colours_of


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

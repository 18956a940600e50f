"""A fix for Textual's `Strip`, which keeps a reference to itself when it is divided into one part.

Every painted line would be cyclic garbage, and collecting that stalls about one key in seventy for 50 ms or more.
"""

from collections.abc import Iterable, Sequence

from textual.strip import Strip

textuals_divide = Strip.divide


def divide(self: Strip, cuts: Iterable[int]) -> Sequence[Strip]:
    length = self.cell_length
    within = [cut for cut in cuts if cut <= length]
    return [self] if within == [length] else textuals_divide(self, within)


def free_strips_at_once() -> None:
    Strip.divide = divide  # type: ignore[method-assign]

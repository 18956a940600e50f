"""Finds the texts that contain a string, without comparing every pair."""

from collections import defaultdict
from collections.abc import Collection, Iterator

_PIECE = 4  # characters


class SubstringIndex:
    def __init__(self, texts: Collection[str]) -> None:
        self.texts = texts
        self.by_piece: dict[str, list[str]] = defaultdict(list)
        for text in texts:
            for piece in _pieces_of(text):
                self.by_piece[piece].append(text)

    def containing(self, part: str) -> Iterator[str]:
        """Yields the texts that contain `part`. It searches only those with its rarest piece."""
        holders = (self.by_piece.get(piece, []) for piece in _pieces_of(part))
        return (text for text in min(holders, key=len, default=self.texts) if part in text)


def _pieces_of(text: str) -> set[str]:
    return {text[start : start + _PIECE] for start in range(len(text) - _PIECE + 1)}

"""The list at the left: the overview, the documents, the changed files, and other tasks' files."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len

from spectask_tui.review.drafting import Drafting
from spectask_tui.review.listing import as_shown
from spectask_tui.review.material import File
from spectask_tui.text import Line, spread, width_of
from spectask_tui.widgets.rows import Rows

OVERVIEW = "\0overview"
_COUNTS_FROM = 24  # cells


class Entry(NamedTuple):
    key: str
    file: File | None = None
    heading: str = ""
    is_seen: bool = False
    comments: int = 0


class FileList(Rows[Entry]):
    def __init__(self, drafting: Drafting) -> None:
        super().__init__("files")
        self.drafting = drafting
        self.border_title = "Files"
        self.cursor = OVERVIEW

    def fill(self, files: Sequence[File]) -> None:
        entries = [Entry(OVERVIEW)]
        owner = None
        for file in files:
            if file.change and file.change.by != owner:
                owner = file.change.by
                entries.append(Entry(f"\0{owner}", heading=f"of task {owner}"))
            comments = len(self.drafting.comments_on(file.path))
            entries.append(Entry(file.key, file, "", self.drafting.has_seen(file), comments))
        keys = [each.key for each in entries]
        if keys == self.keys:  # only the rows that differ are drawn again
            self.rows = entries
            self.redraw()
        else:
            self.set_rows(entries, keys)
        if not self.has_cursor:
            self.go_to(0)
        if files:
            self.set_subtitle(f"{sum(map(self.drafting.has_seen, files))} of {len(files)} seen")

    @property
    def file(self) -> File | None:
        return self.current.file if self.current else None

    def go_to(self, place: int) -> None:
        """Moves the cursor to a row, and skips over a heading."""
        if 0 <= place < len(self.rows) and self.rows[place].heading:
            place += 1 if place > self.place else -1
        super().go_to(place)

    def draw(self, row: Entry, width: int) -> Line:
        if row.heading:
            return [(f"── {row.heading} {'─' * width}"[:width], "muted")]
        if row.file is None:
            return [("≡ ", "muted"), ("Overview", "bold")]
        file = row.file
        change = file.change
        left = [("✓ ", "good") if row.is_seen else ("· ", "faint")]
        if change and change.declared is False and not change.by:
            left.append(("⚠ ", "warn"))
        right: Line = []
        if row.comments:
            right.append((f" ✎{row.comments}", "accent"))
        if change and width >= _COUNTS_FROM and not change.problem:
            right += [(f" +{change.added}", "good"), (f" −{change.removed}", "bad")]
        name = as_shown(file.path if change else os.path.basename(file.path))
        name_width = width - width_of(left + right)
        style = "muted" if change and (change.by or change.is_generated) else ""
        return spread([*left, (_end_of(name, name_width), style)], right, width)


def _end_of(path: str, width: int) -> str:
    """Shortens a path to the width by dropping leading folders. The file's name is kept."""
    parts = path.split("/")
    while cell_len(path) > width and len(parts) > 1:
        del parts[0]
        path = "/".join(["…", *parts])
    return path if cell_len(path) <= width else parts[-1]

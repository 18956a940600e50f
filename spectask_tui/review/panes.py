"""The list of files beside the one that is being read, and moving through them."""

import asyncio

from textual import work
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from spectask_core.storage.documents import Document
from spectask_tui.review.code_view import READING, CodeView
from spectask_tui.review.drafting import Drafting
from spectask_tui.review.file_list import OVERVIEW, FileList
from spectask_tui.review.layout import Remark
from spectask_tui.review.listing import Listing, as_shown
from spectask_tui.review.listing_cache import ListingCache
from spectask_tui.review.material import File, Material
from spectask_tui.review.overview import GONE, fate
from spectask_tui.text import Line
from spectask_tui.textual_internals import UnchangedByFocus, set_border_title
from spectask_tui.views import blocks
from spectask_tui.views.changes import file_heading
from spectask_tui.widgets.base import Bar
from spectask_tui.widgets.page import Build, Page
from spectask_tui.widgets.painter import title

_LIST_FROM = 110  # cells
_LIST_BESIDE_SIDES_FROM = 220
_AFTER_PAINT = 0.02  # seconds; lets the opened file be painted before more is read


class Reader(Vertical, UnchangedByFocus, inherit_bindings=False):
    """The pane that shows the overview or a file.

    Its border follows the `-active` class, which stays on while a line is commented on.
    """

    can_focus = True
    can_focus_children = False
    ALLOW_SELECT = False


class ReviewPanes(Horizontal, inherit_bindings=False):
    def __init__(self, page: Page, drafting: Drafting, root: str) -> None:
        super().__init__(id="review")
        self.page = page
        self.drafting = drafting
        self.root = root
        self.cache = ListingCache(Material())
        self.files = FileList(drafting)
        self.code = CodeView()
        self.file_bar = Bar(self.file_line, id="file")
        self.reader = Reader(page, self.file_bar, self.code, id="reader")
        self.overview: Build = page.build
        self.overview_version = 0
        self.opens_on_code = False  # the first changed file shows below the overview
        self.shows_source = False

    def compose(self) -> ComposeResult:
        yield self.files
        yield self.reader

    # Showing

    @property
    def material(self) -> Material:
        return self.cache.material

    @property
    def file(self) -> File | None:
        return self.files.file

    @property
    def in_lines(self) -> bool:
        """Whether a file is open as numbered lines, and not as a rendered document."""
        return self.file is not None and (self.shows_source or not self.file.can_be_rendered)

    @property
    def first_file(self) -> File | None:
        """The file that is opened next after the overview."""
        files = self.material.files
        changed = (each for each in files if each.change and self.opens_on_code)
        return next(changed, files[0] if files else None)

    @property
    def listed(self) -> File | None:
        """The file whose lines are on the screen."""
        if self.file:
            return self.file if self.in_lines else None
        first = self.first_file
        return first if first and first.change and self.opens_on_code else None

    def refill(self) -> None:
        """Redraws the list and the reader after the material or the draft has changed."""
        self.overview_version += 1
        self.files.fill(self.material.files)
        self.show()

    def show(self) -> None:
        file = self.file
        listed = self.listed
        self.show_parts(has_page=not self.in_lines, has_lines=listed is not None)
        self.fit_to_width()
        if file is None:
            self.page.show(OVERVIEW, self.overview, version=self.overview_version)
        elif isinstance(document := file.source, Document) and not self.in_lines:
            self.page.show(
                file.key, lambda width: blocks.document(document, self.root), version=file.version
            )
        self.code.shows_cursor = self.in_lines
        self.file_bar.redraw()
        if listed:
            self.show_lines(listed)
            self.complete(self.cache, listed)

    def fit_to_width(self) -> None:
        """Shows or hides the file list, and sets the reader's title.

        On a narrow screen the lines replace the list, and the title gives the file's position in
        it.
        """
        file = self.file
        least = _LIST_BESIDE_SIDES_FROM if self.code.wants_sides else _LIST_FROM
        is_hidden = self.app.size.width < least and self.in_lines
        is_hidden = is_hidden and self.screen.focused is not self.files
        if self.files.display == is_hidden:
            self.files.display = not is_hidden
        name = as_shown(file.path) if file else "Overview"
        if file and is_hidden:
            files = self.material.files
            seen = "✓ " if self.drafting.has_seen(file) else ""
            name = f"{seen}{name} · file {files.index(file) + 1} of {len(files)}"
        set_border_title(self.reader, title(name))

    def on_resize(self) -> None:
        self.fit_to_width()

    def show_parts(self, *, has_page: bool, has_lines: bool) -> None:
        parts = ((self.page, has_page), (self.file_bar, has_lines), (self.code, has_lines))
        for widget, is_shown in parts:
            if widget.display != is_shown:
                widget.display = is_shown
        self.page.set_class(has_lines, "-above-code")

    def show_lines(self, file: File) -> None:
        if listing := self.cache.listings.get(file.key):
            self.code.show(listing, self.remarks(listing))
            self.file_bar.redraw()
        else:
            self.code.show(READING, [])

    @work(group="lines", exclusive=True)
    async def complete(self, cache: ListingCache, file: File) -> None:
        """Loads the file's lines, then the next file's, and then the colours of both."""
        files = cache.material.files
        following = files[files.index(file) + 1 :][:1]
        await cache.listing(file)
        self.show_if_listed(file)
        await asyncio.sleep(_AFTER_PAINT)
        for each in following:
            await cache.listing(each)
        for each in (file, *following):
            await cache.coloured(each)
            self.show_if_listed(each)

    def show_if_listed(self, file: File) -> None:
        if self.listed == file:
            self.show_lines(file)

    def remarks(self, listing: Listing) -> list[Remark]:
        remarks = []
        for each in self.material.earlier:
            if each.comment.path == listing.path:
                place = listing.place_earlier(each)
                label = f"earlier · {fate(each)[0]}"
                remarks.append(Remark(place, label, is_draft=False))
        reading = self.material.findings
        for finding in (each for each in reading.on_lines if each.path == listing.path):
            label = f"⇄ {finding.heading}" if finding.heading else f"◇ {reading.host} suggests"
            remarks.append(Remark(listing.place(finding.as_comment), label, False, finding))
        for place in map(listing.place, self.drafting.comments_on(listing.path)):
            comment = place.comment
            is_range = comment.end_line > comment.line
            label = f"lines {comment.line}-{comment.end_line}" if is_range else ""
            remarks.append(Remark(place, f"⚠ {GONE}" if place.is_gone else label, is_draft=True))
        return remarks

    def file_line(self, width: int) -> Line:
        file = self.listed
        if file and file.change:
            name, *facts = file_heading(file.change)
            listing = self.code.listing
            facts += [("  « » only moved", "accent")] if listing.moved else []
            facts += [("  ✎ yours", "accent")] if listing.persons else []
            is_in_title = self.in_lines and file.change.old_path == file.change.path
            return facts if is_in_title else [(" ", ""), name, *facts]
        compared = ", with what changed since your last review" if file and file.has_changed else ""
        return [(f" The source{compared}", "muted")]

    # Moving

    def focus_reader(self) -> None:
        self.screen.set_focus(self.reader, scroll_visible=False)

    def open(self, file: File, *, as_source: bool = False) -> None:
        self.shows_source = self.shows_source or (as_source and file.can_be_rendered)
        self.files.go_to(self.files.keys.index(file.key))
        self.show()

    async def lines_ready(self) -> None:
        """Waits until the open file's lines are loaded, so that keys typed ahead act on them."""
        if (file := self.file) and self.in_lines and self.code.listing is READING:
            await self.cache.listing(file)
            self.show_lines(file)

    async def enter_lines(self) -> bool:
        """Opens the current or first file as lines. Returns whether it already was."""
        was_there = self.in_lines
        if not was_there and (file := self.file or self.first_file):
            self.open(file, as_source=True)
        await self.lines_ready()
        return was_there

    def action_next_file(self, steps: int) -> None:
        self.files.move(steps)
        self.show()

    async def action_move(self, rows: int) -> None:
        if self.files.is_in_focus:
            self.action_next_file(rows)
        elif self.in_lines:
            await self.lines_ready()
            self.code.move(rows)
        elif rows > 0 and self.listed and self.page.scroll_y >= self.page.max_scroll_y:
            await self.enter_lines()
        else:
            self.page.move(rows)

    def turn_pages(self, pages: int) -> None:
        """Scrolls by pages. Past the end of a file, it marks that as seen and opens the next."""
        part = self.code if self.in_lines else self.page
        is_reading = self.code.listing is READING if self.in_lines else self.page.is_building
        has_more = part.scroll_y < part.max_scroll_y if pages > 0 else part.scroll_y > 0
        if self.files.is_in_focus:
            self.action_next_file(pages * max(1, self.files.visible_size.height - 1))
        elif has_more or is_reading:
            part.move_pages(pages)
        elif pages < 0:
            self.action_next_file(-1)
        elif self.file:
            self.leave_as_seen(self.file)
        elif self.listed:
            self.open(self.listed)

    def leave_as_seen(self, file: File) -> None:
        self.drafting.mark(file, seen=True)
        self.files.move(1)
        self.refill()

    def action_toggle_seen(self) -> None:
        if self.file is None:
            self.action_next_file(1)
        elif self.drafting.has_seen(self.file):
            self.drafting.mark(self.file, seen=False)
            self.refill()
        else:
            self.leave_as_seen(self.file)

    async def action_unfold(self) -> None:
        await self.enter_lines()
        self.code.is_unfolded = not self.code.is_unfolded
        self.code.opened = set()
        self.code.lay_out()

    async def action_toggle_sides(self) -> None:
        await self.enter_lines()
        self.code.wants_sides = not self.code.wants_sides
        self.fit_to_width()
        self.code.lay_out()

    def toggle_source(self) -> bool:
        """Switches a document between rendered and source. Returns whether there is one."""
        documents = (each for each in (self.file, *self.material.files) if each)
        file = next((each for each in documents if each.can_be_rendered), None)
        if file:
            self.shows_source = not (self.shows_source and file == self.file)
            self.open(file)
        return file is not None

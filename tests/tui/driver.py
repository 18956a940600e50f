"""The real console under a Pilot, read as a person would read it."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual import events

from spectask_core.project.workspaces import roots_at
from spectask_core.supervision.seen import Seen, SeenFiles
from spectask_tui.app import Console, Options
from tests.project import Project


class Driver:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app
        self.main = pilot.app.main

    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    def text(self):
        return "\n".join(self.lines())

    def pane(self, name):
        """The text inside one widget, without its frame."""
        widget = self.app.screen.query_one(f"#{name}")
        region = widget.content_region
        strips = self.app.screen._compositor.render_strips()
        return "\n".join(
            strip.crop(region.x, region.right).text for strip in strips[region.y : region.bottom]
        )

    @property
    def selected(self):
        return self.main.selection.item and self.main.selection.item.target

    @property
    def in_dialog(self):
        return self.app.screen is not self.main

    async def press(self, *keys):
        await self.pilot.press(*keys)

    def burst(self, *keys):
        """All at once, as from a fast typist over a slow line."""
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))

    async def type(self, words):
        await self.pilot.press(*words)

    async def until(self, condition, seconds=20):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"the condition never came true:\n{self.text()}"
            await asyncio.sleep(0.02)

    async def sees(self, *phrases, where=None):
        await self.until(
            lambda: all(each in (self.pane(where) if where else self.text()) for each in phrases)
        )

    async def misses(self, phrase, where=None):
        await self.until(lambda: phrase not in (self.pane(where) if where else self.text()))

    async def told(self, phrase):
        await self.until(lambda: any(phrase in each.message for each in self.app._notifications))

    async def confirm(self):
        await self.press("enter")
        await self.until(lambda: not self.in_dialog)
        await self.pilot.pause()

    async def decide(self, key, comment=""):
        await self.press(key)
        assert self.in_dialog, [each.message for each in self.app._notifications]
        await self.type(comment)
        await self.confirm()

    async def go_to(self, target):
        """By keys, through the tree."""
        await self.until(
            lambda: any(
                row.item and row.item.target == target for row in self.main.panes.tasks.rows
            )
        )
        place = [row.item and row.item.target for row in self.main.panes.tasks.rows].index(target)
        await self.press("2", "home", *["j"] * place)
        assert self.selected == target


@asynccontextmanager
async def console(*projects, size=(140, 45), caught_up=True, **options):
    """If `caught_up`, the person has seen all that happened before. No project means all."""
    places = [str(each.root if isinstance(each, Project) else each) for each in projects]
    for place in places if caught_up else ():
        for root in roots_at(place):
            now = options.get("clock", time.time)()
            SeenFiles().of(root).update(lambda seen, now=now: Seen(now, {}, seen.aside))
    app = Console(places or None, Options(person="tester", **options))
    async with app.run_test(size=size) as pilot:
        ui = Driver(pilot)
        await ui.until(lambda: ui.main.board.snapshot.mode in ("live", "polling"))
        await pilot.pause()
        yield ui

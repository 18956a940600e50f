"""Remakes screenshots/ from the demo, with its agents and its clock standing still."""

import asyncio
import os
import re
import shlex
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from spectask_tui.app import Console, Options
from spectask_tui.demo.runner import running_demo
from spectask_tui.widgets.page import Page

NOON = 1_717_329_600
WIDE = (140, 45)
SMALL = (80, 24)
COMMENTED = (
    "N D n j j j j j j c 'This logs the password.' enter "
    "j j j v j c '//evil.example gets past this. Use urlparse.' enter"
)
SCREENSHOTS = {
    "inbox": (WIDE, "n n"),
    "agents": (WIDE, "5 end"),
    "graph": (WIDE, "n n g z"),
    "approval": (WIDE, "a"),
    "review": (WIDE, COMMENTED),
    "verification": (WIDE, "N v page f up"),
    "light": (WIDE, "T N"),
    "small": (SMALL, "n n n"),
}


@contextmanager
def frozen_demo():
    with running_demo(pace=3_600, clock=lambda: NOON) as root:
        home = os.path.dirname(root)
        with patch.dict(os.environ, HOME=home, XDG_CONFIG_HOME=home, XDG_CACHE_HOME=home):
            yield Console([root], Options("you", name="demo · scripted agents", clock=lambda: NOON))


def is_busy(app):
    is_building = any(page.is_building for page in app.screen.query(Page))
    is_reading = any(not worker.is_finished for worker in app.workers)
    return app.main.board.snapshot.mode != "live" or is_building or is_reading


async def press_keys(pilot, keys):
    async def settle():
        await pilot.pause()
        while is_busy(pilot.app):
            await pilot.pause(0.02)
        await pilot.pause()

    for key in shlex.split(keys):
        await settle()
        await pilot.press(*(key if " " in key else [key]))  # words in quotes are typed
    await settle()


async def take_screenshot(app, size, keys):
    async with app.run_test(size=size) as pilot:
        await press_keys(pilot, keys)
        picture = app.export_screenshot()
        picture = picture.replace("<svg ", '<svg xml:space="preserve" ', 1)  # or spaces collapse
        return re.sub(r"(?s)@font-face \{.*?\}\s*", "", picture)  # it would fetch a font


def main():
    os.environ["TZ"] = "UTC"
    os.environ.pop("NO_COLOR", None)
    time.tzset()
    folder = Path(__file__).parent.parent / "screenshots"
    folder.mkdir(exist_ok=True)
    for name, (size, keys) in SCREENSHOTS.items():
        with frozen_demo() as app:
            (folder / f"{name}.svg").write_text(
                asyncio.run(take_screenshot(app, size, keys)), encoding="utf-8"
            )


if __name__ == "__main__":
    main()

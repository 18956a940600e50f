"""Remakes screenshots/ from the demo, with its agents and its clock standing still."""

import asyncio
import os
import re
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
SCREENSHOTS = {
    "inbox": (WIDE, "n"),
    "graph": (WIDE, "n g z"),
    "review": (WIDE, "a"),
    "verification": (WIDE, "N v page f up"),
    "light": (WIDE, "T N"),
    "small": (SMALL, "n n"),
}


@contextmanager
def frozen_demo():
    with running_demo(pace=3_600, clock=lambda: NOON) as root:
        home = os.path.dirname(root)
        with patch.dict(os.environ, HOME=home, XDG_CONFIG_HOME=home, XDG_CACHE_HOME=home):
            yield Console([root], Options("you", name="demo · scripted agents", clock=lambda: NOON))


async def press_keys(pilot, keys):
    async def settle():
        await pilot.pause()
        while pilot.app.main.board.snapshot.mode != "live" or any(
            page.is_building for page in pilot.app.screen.query(Page)
        ):
            await pilot.pause(0.02)
        await pilot.pause()

    for key in keys.split():
        await settle()
        await pilot.press(key)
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

"""Remakes screenshots/ from the demo, with its agents and its clock standing still."""

import asyncio
import os
import re
import shlex
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from spectask_core.api import Workspace
from spectask_core.loading.reading import read_snapshot
from spectask_core.storage.events import Actor, Channel
from spectask_core.supervision.actions.base import Request
from spectask_core.supervision.actions.perform import perform
from spectask_core.supervision.actions.reject import REJECT
from spectask_core.supervision.comments import comment_on
from spectask_core.supervision.targets import resolve
from spectask_tui.app import Console, Options
from spectask_tui.demo.runner import running_demo
from spectask_tui.widgets.page import Page

NOON = 1_717_329_600
WIDE = (140, 45)
SMALL = (80, 24)
COMMENTED = "N D n j j j j j j y j j"  # one finding is adopted, and the cursor is on the next
LINE_COMMENTS = [
    ("login.py", 25, 25, "This logs the password."),
    ("login.py", 27, 27, "//evil.example gets past this. Use urlparse."),
    ("tests/test_login.py", 6, 6, "Test a refusal too."),
]
SCREENSHOTS = {
    "inbox": (WIDE, "n n"),
    "agents": (WIDE, "2 end k k"),
    "graph": (WIDE, "n n g z"),
    "approval": (WIDE, "a"),
    "review": (WIDE, COMMENTED),
    "rework": (WIDE, "N a"),
    "verification": (WIDE, "N v page f up"),
    "timeline": (WIDE, "N left_square_bracket"),
    "light": (WIDE, "T N"),
    "small": (SMALL, "n n n"),
}


@contextmanager
def frozen_demo(pace=3_600):
    with running_demo(pace=pace, clock=lambda: NOON) as root:
        home = os.path.dirname(root)
        with (
            patch.dict(os.environ, HOME=home, XDG_CONFIG_HOME=home, XDG_CACHE_HOME=home),
            patch("spectask_tui.presenters.agent.pid_of", return_value=4242),  # differs each run
            # Lists scroll differently if a slow machine draws before all is read.
            patch("spectask_tui.feed.FIRST_BOARD_TIMEOUT", 60),
            patch("spectask_core.live.monitor.FIRST_PROGRESS", 60),
        ):
            yield Console([root], Options("you", name="demo · scripted agents", clock=lambda: NOON))


@contextmanager
def reworked_demo():
    """Its agents have run on, and `fix-login` has been sent back and reworked."""
    with frozen_demo(pace=0.001) as app:
        root = f"{os.environ['HOME']}/shop"
        item = resolve(read_snapshot([root]), "fix-login", root)
        comments = tuple(comment_on(item, *each) for each in LINE_COMMENTS)
        perform(REJECT, item, Request(comments=comments), Actor("you", Channel.CLI, lambda: NOON))
        deadline = time.monotonic() + 60
        while "sign off" not in str(Workspace(root).inbox()):
            assert time.monotonic() < deadline, "fix-login was not reworked"
            time.sleep(0.05)
        yield app


def is_busy(app):
    is_building = any(page.is_building for page in app.screen.query(Page))
    is_reading = any(not worker.is_finished for worker in app.workers)
    has_measured = app.background and app.background.last_seen.mode != "loading"
    is_behind = app.main.board.snapshot.mode != "live" or app.feed.has_update or not has_measured
    return is_behind or is_building or is_reading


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
        with reworked_demo() if name == "rework" else frozen_demo() as app:
            (folder / f"{name}.svg").write_text(
                asyncio.run(take_screenshot(app, size, keys)), encoding="utf-8"
            )


if __name__ == "__main__":
    main()

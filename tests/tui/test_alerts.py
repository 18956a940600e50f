"""The bell, notifications and the window title."""

import os
import time

import pexpect
import pytest

from spectask_core.wording import version_in
from spectask_tui.alerts import Alerts
from tests.project import SPECTASK, until
from tests.tui.driver import console

pytestmark = pytest.mark.anyio


async def test_work_turns_stale_with_no_file_event_and_rings_once(project):
    project.task(title="a;b")
    later = [0]
    written = []
    async with console(project, clock=lambda: time.time() + later[0]) as ui:
        ui.app.alerts = Alerts(written.append, is_on=True, on_new_items=ui.app.run_inbox_command)
        ui.app.tick()
        later[0] = 3_601
        await ui.sees("◷ t", "silent", where="inbox")
        ui.app.tick()
    assert "".join(written).count("\a") == 1
    assert all(each in "".join(written) for each in ("]2;(1) spectask", "]9;spectask: t: silent"))


def test_a_notification_reaches_the_terminal_around_tmux(project, stand_in):
    run = project.task()
    stand_in.enter_tmux()
    stand_in.tmux("new-window", "-c", project.root, SPECTASK)
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm-256color", "LANG": "C.UTF-8"}
    attach = ["-S", str(stand_in.folder / "tmux"), "attach"]
    with pexpect.spawn("tmux", attach, env=environment, dimensions=(45, 140)) as terminal:
        terminal.expect_exact("live")
        until(lambda: "allow-passthrough" in stand_in.tmux("show-options", "-p"))
        project.move(run, "failed")
        terminal.expect_exact("\x1b]9;spectask: t: ")


def test_doctor_says_what_tmux_does_with_notifications(project, stand_in):
    project.task()
    assert "notifications" not in project.cli("doctor").stdout
    stand_in.enter_tmux()
    said = project.cli("doctor").stdout
    is_old = version_in(stand_in.tmux("-V")) < (3, 4)
    assert ("lets notifications through" in said, "only while" in said) == (True, is_old)

"""The bell, notifications and the window title."""

import time

import pytest

from spectask_tui.alerts import Alerts
from tests.tui.driver import console

pytestmark = pytest.mark.anyio


async def test_work_turns_stale_with_no_file_event_and_rings_once(project):
    project.task(title="a;b")
    later = [0]
    written = []
    async with console(project, clock=lambda: time.time() + later[0]) as ui:
        ui.app.alerts = Alerts(written.append, is_on=True, pass_on=ui.app.pass_on)
        ui.app.tick()
        later[0] = 3_601
        await ui.sees("◷ t", "silent", where="inbox")
        ui.app.tick()
    assert "".join(written).count("\a") == 1
    assert all(each in "".join(written) for each in ("]2;(1) spectask", "]9;spectask: t: silent"))

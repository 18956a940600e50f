"""Opening and leaving the console."""

import pytest

from spectask_tui import keys
from tests.tui.driver import console

pytestmark = pytest.mark.anyio


async def test_an_empty_workspace_says_how_to_begin_and_every_key_is_harmless(tmp_path):
    async with console(tmp_path) as ui:
        await ui.sees("spectask init --host", "spectask demo", "Needs you", "Tasks", "Events")
        for names in (name for key in keys.KEYS.values() for name in key.actions if name != "q"):
            await ui.press(*names.split(","), "escape")
        assert ui.app.is_running
    assert list(tmp_path.iterdir()) == []


async def test_once_a_host_is_set_up_it_says_to_give_the_agent_a_job(project):
    project.cli("init", "--host", "codex")
    async with console(project) as ui:
        await ui.sees("Connected: codex", "Give your agent a job")


@pytest.mark.parametrize("key", ["q", "ctrl+c"])
async def test_quitting(project, key):
    async with console(project) as ui:
        await ui.press(key)
        await ui.until(lambda: ui.app.return_code == 0)


async def test_the_first_inbox_item_is_selected_else_the_first_active_task(project):
    project.task("a", "completed")
    project.task("b")
    async with console(project) as ui:
        await ui.sees("b · Title of b")
    project.task("c", "blocked")
    async with console(project) as ui:
        assert (ui.selected, ui.main.panes.active) == ("c", ui.main.panes.inbox)

"""Finding keys and commands."""

import pytest

from spectask_tui.keys import GROUPS, IN_REVIEW
from tests.tui.driver import console

pytestmark = pytest.mark.anyio


async def test_help_and_the_palette(project):
    run = project.task(status="blocked")
    async with console(project) as ui:
        await ui.press("question_mark")
        await ui.sees("On t", "u unblock", "what needs you next")
        assert "approve" not in ui.pane("body")
        await ui.press("tab")
        await ui.sees("Needs you: what waits", "It is blocked, not running", "clear blocks")
        await ui.press("escape", "colon", *"unblock")
        await ui.misses("Approve")
        await ui.press("enter")
        await ui.sees("Unblock t")
        await ui.confirm()
        await ui.press("ctrl+p", *"paus")
        await ui.until(
            lambda: (
                [line.split()[0] for line in ui.pane("choices").splitlines()[:2]]
                == ["▌Pause", "Unblock"]
            )
        )
        await ui.press("escape", "colon", *"nord", "enter")
        await ui.until(lambda: ui.app.theme == "nord")
    assert project.status(run) == "pending"


@pytest.mark.parametrize("size", [(140, 45), (5, 3)])
async def test_the_palette_takes_keys_in_a_burst(project, size):
    async with console(project, size=size) as ui:
        ui.burst("colon", "pagedown", "pageup", *"theme", "enter", "enter")
        await ui.until(lambda: not ui.app.current_theme.dark and not ui.in_dialog)


async def test_an_unavailable_key_says_why_and_is_not_in_the_footer(project):
    project.task(status="blocked")
    async with console(project) as ui:
        assert ("u unblock" in ui.pane("footer"), "approve" in ui.pane("footer")) == (True, False)
        await ui.press("a")
        await ui.told("Cannot approve t: It is blocked, not running")
        assert not ui.in_dialog


def test_no_key_has_two_meanings_on_one_screen():
    for keys in ([key for group in GROUPS.values() for key in group], IN_REVIEW):
        names = [name for key in keys for names in key.actions for name in names.split(",")]
        assert sorted(names) == sorted(set(names))

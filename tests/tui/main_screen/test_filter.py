"""The filter of the inbox and the tree."""

import pytest

from tests.tui.driver import console

pytestmark = pytest.mark.anyio


async def test_the_filter_and_that_typing_it_triggers_nothing(project):
    project.task("quota", "blocked")
    project.task("search")
    project.task("queue", "completed")
    async with console(project) as ui:
        await ui.press("slash", *"qu", "enter")
        await ui.sees("quota", "queue", where="tasks")
        assert ("search" in ui.pane("tasks"), "/qu" in ui.text()) == (False, True)
        await ui.press("slash", *" status:comp", "enter")
        await ui.until(lambda: ui.selected == "queue")
        assert "quota" not in ui.pane("tasks") + ui.pane("inbox")
        await ui.press("escape")
        await ui.sees("search", "queue", where="tasks")

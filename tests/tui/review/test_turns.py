"""The review of an agent that has no task."""

import pytest

from tests.tui.driver import console

pytestmark = pytest.mark.anyio


async def test_it_steps_through_the_turns_and_sends_a_line_back(repo, new_session):
    agent = new_session()
    repo.write("a.py", "first = 1\n")
    agent.stop("Added the first.")
    agent.prompt(prompt="Now the second")
    repo.write("b.py", "second = 2\n")
    agent.stop("Added the second.\nIt is untested.")
    async with console(repo) as ui:
        await ui.sees("review: 2 files", where="inbox")
        await ui.press("n", "D")
        await ui.sees("the whole change", "2 files, +2 −0")
        await ui.press(">")
        await ui.sees("turn 1 of 2", "Added the first.", "first = 1")
        await ui.press(">")
        await ui.sees("turn 2 of 2", "Now the second", "It is untested.", "second = 2")
        await ui.press("n", "c")
        await ui.type("Test it")
        await ui.press("enter", "r")
        await ui.confirm()
        await ui.sees("sent back, and not reworked yet")
    assert "b.py:1\n> second = 2\nTest it" in agent.prompt()

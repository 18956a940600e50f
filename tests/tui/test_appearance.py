"""Themes, colour, and text that could break the screen."""

import json

import pytest
from rich.cells import cell_len

from tests.project import Project
from tests.tui.driver import console

pytestmark = pytest.mark.anyio
AWKWARD = "see [/tmp/x] list[str] \x1b[31mred\x1b]0;title\x07 \x9b2J 迁移订单 🚀👩‍💻❤️ \u202eend"


async def test_the_theme_and_the_bell_are_remembered(project):
    async with console(project) as ui:
        await ui.press("T", "b", "R")
        await ui.told("Reading every file again")
    async with console(project) as ui:
        assert (ui.app.theme, ui.app.alerts.is_on) == ("spectask-light", False)


async def test_without_colour_the_cursor_still_shows(project, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    project.task(status="blocked")
    async with console(project) as ui:
        assert ui.pane("inbox").startswith("▌■ t")
        assert all(segment.style.reverse for segment in ui.main.panes.inbox.line_at(0))


@pytest.mark.parametrize("size", [(140, 45), (80, 24)])
async def test_awkward_text_stays_text_and_keeps_the_borders_straight(tmp_path, size):
    project = Project(tmp_path / "[b]项目")
    run = project.task("[red]迁移", title=AWKWARD, assigned_to=AWKWARD, done=2)
    project.criterion(run, AWKWARD, evidence=AWKWARD, command=AWKWARD)
    project.log(run, "add-block", task=AWKWARD, reason=AWKWARD)
    tasks = {
        "[/x]": {"name": AWKWARD, "status": "failed", "last_error": AWKWARD},
        AWKWARD: {"depends": ["[/x]"]},
    }
    project.write(
        "kb/state.json",
        json.dumps({"name": AWKWARD, "phases": {AWKWARD: {}, "execute": {"tasks": tasks}}}),
    )
    async with console(project, size=size) as ui:
        for step in [
            "x",
            "escape",
            "t",
            "escape",
            "n",
            "]",
            "]",
            "v",
            "escape",
            "c",
            "escape",
            "question_mark",
            "escape",
            "a",
            "y",
        ]:
            await ui.press(step)
            assert all(line.isprintable() or "\xa0" in line for line in ui.lines())
            assert {cell_len(line) for line in ui.lines()} == {size[0]}
        await ui.sees("[red]迁移 · see [/tmp/x] list[str] red")

"""Moving between rows and panes, by keys and by the mouse."""

import pytest

from tests.project import Project
from tests.tui.driver import console

pytestmark = pytest.mark.anyio


async def test_moving_through_the_panes(project):
    for number in range(40):
        project.write(
            f"spec-task/t{number:02}/status.yaml",
            f"status: {'blocked' if number in (5, 30) else 'pending'}\n",
        )
    async with console(project) as ui:
        visited = []
        for key in [
            "n",
            "n",
            "N",
            "tab",
            "j",
            "down",
            "k",
            "up",
            "home",
            "pagedown",
            "pageup",
            "end",
            "home",
            "G",
        ]:
            await ui.press(key)
            visited.append(int(ui.selected[1:]))
        page = ui.main.panes.tasks.visible_size.height - 1
        assert visited == [30, 5, 30, 30, 31, 32, 31, 30, 0, page, 0, 39, 0, 39]
        await ui.sees("t39", where="tasks")
        panes = []
        for key in ["enter", "escape", "shift+tab", "shift+tab", "1", "2", "3", "4", "escape"]:
            await ui.press(key)
            panes.append(ui.app.focused.id)
        assert panes == [
            "detail",
            "tasks",
            "inbox",
            "events",
            "inbox",
            "tasks",
            "detail",
            "events",
            "tasks",
        ]


async def test_folds_runs_and_ended_work(project):
    project.task(status="failed")
    project.task("child", parent=project.task())
    project.task("old", "completed")
    async with console(project) as ui:
        await ui.sees("child", "run 001", "▸ Ended (1)", where="tasks")
        await ui.press("h")
        await ui.misses("child", where="tasks")
        await ui.press("l", "right", "j")
        assert ui.selected == "t@001"
        await ui.press("left")
        assert ui.selected == "t"
        await ui.press("end", "enter", "j")
        assert ui.selected == "old"


async def test_the_mouse(project):
    project.task("a")
    run = project.task("b", "blocked")
    project.task("old", "completed")
    async with console(project) as ui:
        await ui.pilot.click("#tasks", offset=(8, 1))
        assert ui.selected == "a"
        await ui.pilot.click("#tasks", offset=(2, 3))
        await ui.sees("old", where="tasks")
        await ui.pilot.click("#inbox", offset=(8, 1))
        await ui.pilot.click("#tabs", offset=(ui.pane("tabs").index("Documents"), 0))
        await ui.sees("Success criteria", where="page")
        await ui.pilot.click("#footer", offset=(ui.pane("footer").index("unblock"), 0))
        await ui.until(lambda: ui.in_dialog)
        await ui.confirm()
    assert project.status(run) == "pending"


async def test_a_double_click_opens_a_row_or_runs_a_command(project):
    project.task("a")
    project.task("b")
    async with console(project) as ui:
        await ui.pilot.double_click("#tasks", offset=(8, 2))
        await ui.until(lambda: (ui.selected, ui.app.focused.id) == ("b", "detail"))
        await ui.press("colon", *"nord")
        await ui.pilot.double_click("#choices", offset=(3, 0))
        await ui.until(lambda: ui.app.theme == "nord")


async def test_each_pane_can_fill_the_screen(project):
    project.task(status="blocked")
    async with console(project) as ui:
        await ui.press("z")
        for number, pane in enumerate(ui.main.panes.by_number[:4], 1):
            await ui.press(str(number))
            await ui.until(lambda pane=pane: pane.region == (0, 1, 140, 43))
        await ui.press("escape")
        await ui.sees("Needs you", "Tasks", "Overview", "Events")


async def test_a_row_does_not_repeat_the_workspace_that_heads_it(project, tmp_path):
    blog = Project(tmp_path / "blog")
    for each in (project, blog):
        each.task("paint")
    async with console(project, blog) as ui:
        await ui.go_to("blog:paint")
        assert ui.pane("tasks").count("▶ paint") == 2

"""Keys that arrive in one burst act as if they had been typed slowly."""

import asyncio

import pytest

from spectask_tui.screens.confirm import Result
from tests.tui.driver import console

pytestmark = pytest.mark.anyio


async def test_keys_typed_ahead_land_in_the_comment(project):
    kb_dir = project.workflow(at="plan")
    async with console(project) as ui:
        ui.burst("m", "a", "enter", *"late", "enter")
        await ui.told("message left")
    assert (project.stored(kb_dir)["events"][-1]["comment"], project.inbox()) == (
        "a",
        [("approval", "f")],
    )


@pytest.mark.parametrize(
    ("keys", "target"),
    [
        (["j"], "b"),
        (["j", "j", "k"], "b"),
        (["n", "n"], "c"),
        (["2", "end"], "c"),
        (["j", "space", "j"], "b"),
        (["j", "4", "k", "escape", "j"], "c"),
    ],
)
async def test_an_action_applies_to_the_row_that_earlier_keys_moved_to(project, keys, target):
    runs = {name: project.task(name, "blocked") for name in "abc"}
    async with console(project) as ui:
        ui.burst(*keys, "x", "enter")
        await ui.told(f"{target}: cancelled")
    assert [name for name, run in runs.items() if project.status(run) == "cancelled"] == [target]


async def test_an_action_applies_to_the_box_that_earlier_keys_moved_to(project):
    project.workflow()
    async with console(project) as ui:
        await ui.go_to("f:A")
        ui.burst("g", "l", "j", "x")
        await ui.sees("Cancel f:C")


async def test_a_filter_that_is_left_at_once_does_not_come_back(project):
    project.task("a")
    project.task("b")
    async with console(project) as ui:
        ui.burst("slash", "b", "escape")
        await ui.until(lambda: ui.main.filter_field.value == "b")
        await ui.pilot.pause()
        assert (ui.selected, ui.main.panes.tasks.filter.text) == ("a", "")


async def test_a_key_right_behind_a_filter_acts_on_what_that_has_found(project):
    for name in ("paint", "sand"):
        project.task(name)
    async with console(project) as ui:
        ui.burst("slash", *"sanx", "backspace", "d", "enter", "x", "enter")
        await ui.until(lambda: project.item("sand").status == "cancelled")
    assert project.item("paint").status == "running"


async def test_keys_right_behind_a_command_of_the_palette_go_to_its_dialog(project):
    run = project.task()
    async with console(project) as ui:
        ui.burst("colon", *"messagx", "backspace", "e", "enter", *"xyz", "enter")
        await ui.told("message left")
    assert (project.stored(run)["events"][-1]["comment"], project.status(run)) == ("xyz", "running")


async def test_keys_that_come_while_the_console_is_taken_down_are_dropped(project):
    async def type_late():
        while ui.main.filter_field.is_attached:
            await asyncio.sleep(0)
        ui.burst("enter")

    project.task()
    async with console(project) as ui:
        typing = asyncio.create_task(type_late())
    await typing
    assert not ui.app.return_code


async def test_a_result_that_arrives_after_the_quit_is_not_shown(project):
    project.task()
    async with console(project) as ui:
        deciding = ui.main.deciding
    assert deciding.is_quitting
    await deciding.show_results([Result(project.item("t"), "cancelled")])

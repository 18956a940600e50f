"""The Events pane."""

import pytest

from tests.tui.driver import console

pytestmark = pytest.mark.anyio


async def test_the_events_follow_pause_filter_and_lead_to_their_item(project):
    first = project.task("first")
    second = project.task("second")
    async with console(project) as ui:
        await ui.press("f")
        project.log(second, "alert", type="cost", message="too dear")
        await ui.sees("paused, 1 new")
        assert "too dear" not in ui.pane("events")
        await ui.press("f")
        await ui.sees("too dear", "following")
        await ui.press("w")
        await ui.misses("second", where="events")
        await ui.press("w", "4", "slash", *"dear", "enter")
        await ui.misses("first", where="events")
        await ui.press("enter")
        assert ui.selected == "second"
        await ui.press("escape", "up")
        project.log(first, "alert", type="cost", message="later")
        await ui.sees("paused, 1 new")


async def test_a_scrollbar_appears_where_its_pane_is_scrolled_to(project):
    project.task("job")
    for number in range(20):
        project.act("note", "job", f"Note {number}")
    folder = project.root / "spec-task/job"
    aside = folder.rename(project.root / "aside")
    async with console(project) as ui:
        events = ui.main.panes.events
        assert not events.show_vertical_scrollbar
        aside.rename(folder)
        await ui.until(lambda: events.show_vertical_scrollbar)
        assert events.vertical_scrollbar.position == events.scroll_y > 0


async def test_bookkeeping_is_behind_a_key(project):
    project.task("job")
    async with console(project) as ui:
        await ui.sees("started work", where="events")
        assert "assigned" not in ui.pane("events") and "created" not in ui.pane("events")
        await ui.press("E")
        await ui.sees("pending → assigned", "run 001 created", where="events")

"""The console speaks the person's language, and can be taken in at a glance."""

import re
import time

import pytest

from scripts.screenshots import SMALL, WIDE, frozen_demo, press_keys
from spectask_core.supervision.actions.catalog import ACTIONS
from tests.tui.driver import Driver, console

pytestmark = pytest.mark.anyio

# Snake case and shouted codes. A file's name, such as test_login.py, is the agent's own text.
INTERNAL_NAME = re.compile(r"(?<![\w/.])[A-Za-z]+(?:_[A-Za-z]+)+\b(?![./(])|your approve\b")


def an_hour_later():
    return time.time() + 3_601


async def test_no_tab_and_no_dialog_shows_an_internal_name(strict):
    gate = strict.workflow("gate", at="dev_design")
    built = strict.workflow("built")
    strict.execute_task(built, "A", "running")
    strict.execute_task(built, "A", "human_review", files_changed=["stray.py"])
    strict.task("job", done=2)
    strict.act("approve", "built:A")
    strict.act("undo", "built:A")
    async with console(strict, clock=an_hour_later) as ui:
        shown = []
        for target in (gate, built, f"{built}:A", "job"):
            await ui.go_to(strict.item(target).target)
            for _ in range(6):
                await press_keys(ui.pilot, "right_square_bracket")
                shown.append(ui.text())
            for action in ACTIONS.values():
                await press_keys(ui.pilot, action.key)
                shown += [ui.text(), *(each.message for each in ui.app._notifications)]
                while ui.in_dialog:
                    await press_keys(ui.pilot, "escape")
    lines = "\n".join(shown).splitlines()
    assert {line for line in lines if INTERNAL_NAME.search(line)} == set()


async def test_a_reported_approval_does_not_read_as_the_persons_act():
    with frozen_demo() as app:
        async with app.run_test(size=WIDE) as pilot:
            await Driver(pilot).sees("The agent says that you approved design")


async def test_approving_and_rejecting_differ_in_word_and_in_colour(project):
    project.task("job", done=2)
    project.task("other", done=2)
    looks = []
    async with console(project) as ui:
        project.workflow("one", at="plan")
        project.workflow("two", at="plan")
        await ui.sees("one", "two", where="inbox")
        await ui.press("1", "home", "space", "j", "space")
        for key, word in (("a", "✓ Approve"), ("r", "Reject")):
            await ui.press(key)
            await ui.sees(word)
            looks.append(ui.app.screen.classes & {"-good", "-bad"})
            await ui.press("escape")
    assert looks == [{"-good"}, {"-bad"}]


async def test_the_next_item_shows_its_reason_whichever_tab_was_open(project):
    project.task("first", status="failed")
    second = project.task("second")
    project.ok("task_ask", task_dir=second, question="Red or green?", timeout_seconds=0)
    async with console(project) as ui:
        await ui.press("n", "]", "]")
        await ui.press("n")
        await ui.sees("Red or green?", where="page")


async def test_a_reason_is_not_cut_while_its_row_has_room(project):
    project.task("a-task-with-a-long-name", status="failed")
    project.ok(
        "task_ask",
        task_dir=project.task("b"),
        question="Which of the two ledgers is right?",
        timeout_seconds=0,
    )
    async with console(project) as ui:
        await ui.sees("Which of the two ledgers is right?", where="inbox")


async def test_silent_work_says_so_in_the_tree_and_has_one_row_in_the_inbox(project):
    project.task("job")
    async with console(project, clock=an_hour_later) as ui:
        await ui.sees("◷ job", "silent", where="tasks")
        project.act("note", "job", "Are you there?")
        await ui.sees("your message", where="inbox")
        assert ui.pane("inbox").count("job") == 1


async def test_an_item_that_the_person_brings_back_does_not_ring(project):
    project.task("job", status="failed")
    written = []
    async with console(project) as ui:
        ui.app.alerts.write, ui.app.alerts.is_on = written.append, True
        await ui.press("minus")
        await ui.until(lambda: "]2;spectask" in "".join(written))
        await ui.go_to("job")
        await ui.press("minus")
        await ui.until(lambda: "]2;(1) spectask" in written[-1])
    assert "\a" not in "".join(written)


@pytest.mark.parametrize("size", [WIDE, SMALL])
async def test_the_footer_and_the_help_are_taken_in_at_a_glance(size):
    with frozen_demo() as app:
        async with app.run_test(size=size) as pilot:
            ui = Driver(pilot)
            for _ in range(7):
                await press_keys(pilot, "n")
                assert len(re.split(r" {2,}", ui.pane("footer").strip())) <= 11
                await press_keys(pilot, "question_mark")
                await ui.sees(f"On {ui.main.selection.item.name}"[:12], "+ new task", "Esc close")
                await press_keys(pilot, "escape")


async def test_the_footer_offers_judgements_first_only_for_work_that_awaits_one(project):
    project.configure(completion={"requires_human": True})
    project.task("busy")
    done = project.task("done", done=2)
    project.criterion(done)
    project.finalize(done)
    async with console(project) as ui:
        await ui.sees("sign off", where="tasks")
        await ui.sees("a approve  r reject  D review", where="footer")
        await ui.go_to("busy")
        await ui.sees("p pause  x cancel  D review  m message", where="footer")

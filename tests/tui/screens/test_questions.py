"""Answering and releasing by key, and the header that says who decides."""

import pytest

from tests.tui.driver import console

pytestmark = pytest.mark.anyio

GREEN = {"question": "Which [b]green[/b]?", "options": ["Moss", "Lime"], "timeout_seconds": 0}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (["2"], "Lime"),
        (["down", "down", "down", "up"], "Moss"),
        ([*"2 coats", "down"], "2 coats"),
        (["7"], "7"),
    ],
)
async def test_a_digit_or_words_answer_even_in_one_burst(project, keys, words):
    run = project.task()
    project.ok("task_ask", task_dir=run, **GREEN)
    async with console(project, size=(80, 24)) as ui:
        await ui.sees("Which [b]green[/b]?", "2  Lime", "i answer")
        ui.burst("i", *keys, "enter")
        await ui.told("answered")
        await ui.sees("Nothing needs you")
    assert project.ok("task_ask", task_dir=run, **GREEN)["answer"] == words


async def test_nothing_is_sent_blank_and_words_survive_escape(project):
    project.ok("task_ask", task_dir=project.task(), **GREEN)
    async with console(project) as ui:
        await ui.press("i", "enter")
        await ui.sees("Type a number or your answer first")
        await ui.press("2")
        await ui.sees("Enter answer “Lime”")
        await ui.press(*" coats", "escape", "i")
        await ui.sees("2 coats", where="comment")
    assert project.inbox() == [("question", "t")]


async def test_an_answer_is_bound_to_the_question_that_was_shown(project):
    run = project.task()
    project.ok("task_ask", task_dir=run, **GREEN)
    async with console(project) as ui:
        await ui.press("i", "1")
        project.ok("task_ask", task_dir=run, **GREEN | {"options": ["Sage", "Moss"]})
        await ui.confirm()
        await ui.told("Look again")
    assert project.inbox() == [("question", "t")]


async def test_one_key_returns_a_task_to_the_pool(project):
    project.state(project.workflow(), "claim_next", agent="gone")
    async with console(project) as ui:
        await ui.go_to("f:A")
        await ui.press("F")
        await ui.sees("Frees A.py")
        await ui.confirm()
    assert (project.item("f:A").status, project.item("f:A").locked_files) == ("ready", [])


@pytest.mark.parametrize(
    ("gates", "tasks", "width", "said"),
    [
        (True, True, 140, "you pass gates and sign off tasks"),
        (False, True, 140, "agents may pass gates, you sign off tasks"),
        (True, False, 80, "gates: you, tasks: agents"),
        (False, False, 80, "gates: agents, tasks: agents"),
        ("maybe", True, 80, "broken config"),
    ],
)
async def test_the_header_says_who_decides(project, gates, tasks, width, said):
    project.configure(approvals={"require_human": gates}, completion={"requires_human": tasks})
    async with console(project, size=(width, 24)) as ui:
        await ui.sees(said, where="header")

"""Agents in the tree, and answering a host's prompt from the console."""

import asyncio
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from spectask_core.supervision.own_settings import settings_file
from spectask_tui.screens.confirm import TIME_TO_SEE
from tests.session import answer_of
from tests.tui.driver import console

pytestmark = pytest.mark.anyio
PLAN = {"plan": "# Paint\n\nSand it.\nPaint it red.\n", "planFilePath": "/nowhere/paint.md"}


def allow_grants():
    Path(settings_file()).parent.mkdir(parents=True)
    Path(settings_file()).write_text("grant_permissions = true\n")


async def decision_of(hook):
    answer = await asyncio.to_thread(answer_of, hook)
    return answer and answer["hookSpecificOutput"]["decision"]


async def at_prompt(ui, key_hint="r reject"):
    await ui.until(lambda: ui.main.panes.inbox.rows)
    await ui.press("n")
    await ui.sees(key_hint, where="footer")


async def look(ui):
    """As long as a person needs to see a dialog."""
    await ui.pilot.pause()
    await asyncio.sleep(TIME_TO_SEE + 0.1)


async def test_one_row_has_the_work_its_size_and_what_its_agent_does(repo, new_session):
    async with console(repo) as ui:
        one = new_session()
        one.prompt(prompt="Paint the fence")
        await ui.sees("“Paint the fence”", where="tasks")
        one.task(agent="painter")
        repo.write("fence.py", "a\nb\n")
        one.run("make [bold]x\x1b[31m")
        await ui.until(lambda: re.search(r"job.* \+2 −0 +make \[bold]x", ui.pane("tasks")))
        assert len(ui.main.panes.tasks.rows) == 1
        one.stop("Half done.")
        await ui.sees("job stopped: “Half done.”", where="inbox")
        one.kill()
        await ui.sees("its agent is gone", where="inbox")
        assert len(ui.main.panes.tasks.rows) == 1


async def test_an_agent_whose_work_has_ended_does_not_pass_for_that_work(repo, new_session):
    one = new_session()
    one.prompt(prompt="Paint the fence")
    one.task()
    repo.act("cancel", "job")
    one.stop("Stopped.")
    async with console(repo) as ui:
        await ui.sees("done with job", where="tasks")
        one.prompt(prompt="Oil the gate")
        await ui.until(lambda: "done with job" not in ui.pane("tasks"))


async def test_the_approval_of_an_agents_change_is_taken_back(repo, new_session):
    one = new_session()
    one.prompt(prompt="Paint the fence")
    repo.write("fence.py", "a\n")
    one.stop()
    repo.act("approve", one.target)
    async with console(repo) as ui:
        await ui.sees("land on", where="inbox")
        await ui.press("U")
        await ui.sees("This will take back your approval")
        await ui.confirm()
        await ui.sees("review: 1 file", where="inbox")
        await ui.sees("took back your approval", where="events")


async def test_a_session_without_a_task_is_a_row_that_its_first_prompt_names(repo, new_session):
    one = new_session()
    one.prompt(prompt="Fix the typo")
    repo.write("a.py", "a\n")
    one.stop()
    one.prompt(prompt="Yes")
    helper = new_session("helper", one)
    async with console(repo) as ui:
        await ui.sees("“Fix the typo” review", where="inbox")
        rows = ui.main.panes.tasks.rows
        assert [(row.item.target, row.depth) for row in rows] == [
            (one.target, 0),
            (helper.target, 1),
        ]
        await ui.go_to(one.target)
        await ui.decide("p", "Wait")
        assert not one.may_edit()


@pytest.mark.parametrize(("size", "in_view"), [((140, 45), 20), ((80, 24), 13)])
async def test_agents_at_work_come_first_and_twenty_fit(repo, new_session, size, in_view):
    for number in range(30):
        repo.task(f"a-waiting-{number}", status="pending")
    for number in range(20):
        brief = {"task_name": f"busy{number}", "brief": "Do it.", "start": True}
        new_session(f"agent {number}").call("task_create", **brief)
    async with console(repo, size=size) as ui:
        await ui.until(lambda: ui.pane("tasks").count("busy") == in_view)


async def test_an_agent_that_is_stuck_at_a_dialog_needs_the_person(repo, new_session):
    new_session().hook("status", status="waiting")
    assert repo.inbox() == []  # the person may have opened it
    async with console(repo, clock=lambda: time.time() + 31) as ui:
        await ui.sees("waits at a dialog", where="inbox")
        assert ui.pane("footer").strip().startswith("O ")


async def test_the_filter_and_the_graph_know_who_has_a_task(repo, new_session):
    kb_dir = repo.workflow(edges={"A": [], "B": []})
    one, two = new_session("one"), new_session("two")
    for each in (one, two):
        each.call("state", action="claim_next", kb_dir=kb_dir)
    name = two.shown["name"]
    async with console(repo) as ui:
        await ui.go_to("f")
        await ui.sees(name, where="graph")
        await ui.press("/", *name, "enter")
        await ui.misses("Task A", where="tasks")
        await ui.sees("Task B", where="tasks")


async def test_a_key_goes_to_the_agents_pane_or_says_where_it_runs(
    repo, new_session, tmp_path, monkeypatch
):
    def tmux(*arguments):
        command = ["tmux", "-S", tmp_path / "s", "-f", os.devnull, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    pane = tmux("new-session", "-d", "-P", "-F", "#{pane_id}", "cat")
    try:
        tmux("new-window", "cat")
        monkeypatch.setenv("TMUX", f"{tmp_path / 's'},1,0")
        monkeypatch.setenv("TMUX_PANE", pane)
        new_session().task()
        async with console(repo) as ui:
            await ui.press("O")
            assert tmux("display", "-p", "#{pane_id}") == pane
            monkeypatch.setenv("TMUX", f"{tmp_path / 'another'},1,0")
            await ui.press("O")
            await ui.told(f"attach -t {pane}")
    finally:
        tmux("kill-server")


async def test_granting_is_off_until_the_persons_own_settings_allow_it(repo, new_session):
    repo.configure(grant_permissions=True)
    one = new_session()
    async with console(repo) as ui:
        hook = one.asks_in_claude("Bash", command="rm -r build")
        await at_prompt(ui)
        await ui.press("a")
        await ui.told("grant_permissions = true")
        await ui.decide("r", "Keep it")
        decision = await decision_of(hook)
        assert decision["behavior"] == "deny"
        assert re.search(r"tester, has refused.*not carried out.*\nKeep it$", decision["message"])
        await ui.sees("Nothing needs you")
    assert "Keep it" not in one.prompt()  # the host has passed it on


async def test_settings_inside_a_work_tree_allow_nothing(repo, new_session, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(repo.work_tree("side").root / "config"))
    allow_grants()
    one = new_session()
    async with console(repo) as ui:
        one.asks_in_claude("Bash", command="rm -r build")
        await at_prompt(ui)
        await ui.press("a")
        await ui.told("inside the project")


async def test_a_grant_shows_all_ignores_keys_typed_ahead_and_allows_once(repo, new_session):
    allow_grants()
    one = new_session()
    command = "echo start\n" + "true\n" * 60 + "rm -r \u202ebuild"
    async with console(repo) as ui:
        hook = one.asks_in_claude("Bash", command=command, dangerouslyDisableSandbox=True)
        await at_prompt(ui, "a approve")
        ui.burst("a", "pagedown", "pagedown", "pagedown", "y", "enter", "enter")
        await ui.sees("echo start")
        await look(ui)
        await ui.press("enter")
        await ui.sees("There is more below")
        assert hook.poll() is None
        await ui.press(*["pagedown"] * 4)
        await ui.sees("U+202E", "dangerouslyDisableSandbox")
        await ui.confirm()
        assert await decision_of(hook) == {"behavior": "allow"}
    assert "To you" not in one.prompt()


async def test_an_answer_is_for_the_request_that_was_shown(repo, new_session):
    allow_grants()
    one = new_session()
    async with console(repo) as ui:
        first = one.asks_in_claude("Bash", command="ls")
        await at_prompt(ui, "a approve")
        await ui.press("a")
        await look(ui)
        one.run("rm -r build")  # the person has answered in the host
        assert await decision_of(first) == {}
        second = one.asks_in_claude("Bash", command="ls")
        await ui.until(lambda: ui.app.prompts.offers)
        await ui.confirm()
        await ui.told("nothing was sent")
        assert second.poll() is None
    assert await decision_of(second) == {}  # the console has closed


async def test_marked_agents_are_never_granted_together(repo, new_session):
    allow_grants()
    sessions = [new_session("one"), new_session("two")]
    async with console(repo) as ui:
        hooks = [each.asks_in_claude("Bash", command="ls") for each in sessions]
        await ui.until(lambda: len(ui.app.prompts.offers) == len(ui.main.panes.inbox.rows) == 2)
        await ui.press("n", "space", "n", "space", "a")
        assert not ui.in_dialog and [each.poll() for each in hooks] == [None, None]


@pytest.mark.parametrize("options", [{}, {"read_only": True}])
async def test_a_console_that_cannot_say_yes_hides_no_dialog(repo, new_session, options):
    if options:
        allow_grants()
    one = new_session()
    one.given["agent_id"] = "helper"
    one.prompt()
    async with console(repo, **options) as ui:
        assert await decision_of(one.asks_in_claude("Bash", command="ls")) == {}
        await ui.sees("allow ls?", where="inbox")


async def test_going_to_the_agent_gives_its_hidden_dialog_back(repo, new_session):
    allow_grants()
    one = new_session()
    one.given["agent_id"] = "helper"
    one.prompt()
    async with console(repo) as ui:
        hook = one.asks_in_claude("Bash", command="ls")
        await at_prompt(ui, "a approve")
        await ui.press("O")
        assert await decision_of(hook) == {}


async def test_a_hosts_questions_are_answered_by_numbers_or_in_words(repo, new_session):
    options = [{"label": "Moss", "description": "dark"}, {"label": "Lime"}]
    questions = [
        {"question": "Which green?", "options": options},
        {"question": "Which to buy?", "options": options, "multiSelect": True},
        {"question": "When?", "options": options},
    ]
    one = new_session()
    async with console(repo) as ui:
        hook = one.asks_in_claude("AskUserQuestion", questions=questions)
        await at_prompt(ui, "i answer")
        await ui.press("i")
        await ui.sees("1 of 3: Which green?", "Moss – dark")
        await ui.press("1", "enter", *"2 1", "enter", *"2 days")
        await ui.confirm()
        answers = {"Which green?": "Moss", "Which to buy?": "Lime, Moss", "When?": "2 days"}
        assert await decision_of(hook) == {
            "behavior": "allow",
            "updatedInput": {"questions": questions, "answers": answers},
        }


async def test_a_hosts_plan_is_sent_back_with_comments_on_lines(repo, new_session):
    one = new_session()
    async with console(repo) as ui:
        hook = one.asks_in_claude("ExitPlanMode", **PLAN)
        await at_prompt(ui)
        await ui.press("D")
        await ui.sees("Paint it red.")
        await look(ui)
        await ui.press("c", "end", "c", *"Green", "enter", "r")
        await ui.confirm()
        decision = await decision_of(hook)
        assert decision["behavior"] == "deny"
        assert decision["message"].endswith("paint.md:4\n> Paint it red.\nGreen")


async def test_approving_a_plan_is_a_grant_and_its_comment_follows(repo, new_session):
    allow_grants()
    one = new_session()
    async with console(repo) as ui:
        hook = one.asks_in_claude("ExitPlanMode", **PLAN)
        await at_prompt(ui, "a approve")
        ui.burst("a", "enter")
        await ui.sees("Paint it red.")
        await look(ui)
        assert hook.poll() is None
        await ui.type("Two coats")
        await ui.confirm()
        assert await decision_of(hook) == {"behavior": "allow", "updatedInput": PLAN}
    assert "Two coats" in one.run()["context"]

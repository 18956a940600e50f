"""The person's own command for each new inbox item."""

import json

import pytest

from spectask_core.storage.processes import start_of
from spectask_core.supervision.inbox_command import claim
from tests.project import until
from tests.stand_in import write_own_settings
from tests.tui.driver import console

pytestmark = pytest.mark.anyio


@pytest.fixture
def output(tmp_path):
    (tmp_path / "output").touch()
    return tmp_path / "output"


def use(script, output):
    write_own_settings(f"inbox_command = {json.dumps(['sh', '-c', script, str(output)])}")


def told(output):
    return [json.loads(line) for line in output.read_text().splitlines()]


async def test_each_new_item_is_told_once_even_with_two_consoles_and_no_bell(repo, output):
    use('cat >> "$0"', output)
    repo.task("before", "failed")
    repo.task("paused")
    async with console(repo) as ui, console(repo) as second:
        await ui.press("b")
        repo.act("pause", "paused")
        for count, name in enumerate(("$(一)", "two"), 1):
            repo.task(name, "failed")
            for each in (ui, second):
                await each.sees(name, where="inbox")
            await ui.until(lambda count=count: len(told(output)) >= count)
    assert [each["target"] for each in told(output)] == ["$(一)", "two"]
    listed = [each | {"reason": "work has failed"} for each in repo.workspace.inbox()]
    assert all(each in listed for each in told(output))


async def test_it_is_told_no_command_and_no_last_message(repo, output, new_session):
    use('cat >> "$0"', output)
    stopping, asking = new_session("one"), new_session("two")
    stopping.task()
    async with console(repo) as ui:
        stopping.stop("Connected with made-up-key")
        params = {"command": "login made-up-key"}
        asking.hook("permission-request", tool="Bash", params=params, takes_answer=False)
        await ui.until(lambda: len(told(output)) == 2)
    assert {each["kind"] for each in told(output)} == {"idle", "permission"}
    assert "made-up-key" not in output.read_text()
    assert repo.cli("inbox", "--json").stdout.count("made-up-key") == 2


async def test_a_console_that_lags_does_not_repeat_one_that_has_closed(repo, output):
    use('cat >> "$0"', output)
    repo.task("one", "failed")
    async with console(repo) as lagging:
        async with console(repo) as ui:
            ui.app.run_inbox_command(list(ui.main.board.inbox))
            await ui.until(lambda: told(output))
        ui.app.inbox_command.thread.join()
        lagging.app.run_inbox_command(list(lagging.main.board.inbox))
        repo.task("two", "failed")
        await lagging.until(lambda: told(output)[-1]["target"] == "two")
    assert [each["target"] for each in told(output)] == ["one", "two"]


async def test_an_item_that_returns_later_is_news_again(repo):
    repo.task("one", "failed")
    async with console(repo) as ui:
        [item] = ui.main.board.inbox
    noticed = [item.since + seconds for seconds in (1, 0, 3600, 3601)]
    assert [claim(item, each) for each in noticed] == [True, False, True, False]


async def test_a_question_that_follows_another_at_once_is_told(repo, output):
    use('cat >> "$0"', output)
    task_dir = repo.task()
    async with console(repo) as ui:
        repo.ok("task_ask", task_dir=task_dir, question="Red?", timeout_seconds=0)
        await ui.until(lambda: told(output))
        repo.ok("task_ask", task_dir=task_dir, question="Matt?", timeout_seconds=0)
        repo.act("answer", "t", "Yes")
        await ui.until(lambda: len(told(output)) == 2)
    assert [each["reason"] for each in told(output)] == ["Red?", "Matt?"]


async def test_one_that_hangs_stalls_nothing_and_ends_with_the_console(repo, output):
    use('sleep 600 & echo $! >> "$0"; wait', output)
    async with console(repo) as ui:
        repo.task("one", "failed")
        await ui.until(lambda: told(output))
        repo.task("two", "failed")
        await ui.sees("two", where="inbox")
        await ui.decide("t")
    [pid] = told(output)
    until(lambda: not start_of(str(pid)))


async def test_one_that_takes_too_long_is_ended_and_the_next_item_is_told(repo, output):
    use('cat >> "$0"; sleep 600', output)
    async with console(repo) as ui:
        ui.app.inbox_command.seconds = 1
        for name in ("one", "two"):
            repo.task(name, "failed")
        await ui.told("it was ended after 1 s")
        await ui.until(lambda: len(told(output)) == 2)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ('["sh", "-c", "echo No [/network] >&2; exit 3"]', "exit status 3. No [/network]"),
        ('["/nowhere/tell"]', "/nowhere/tell: No such file"),
        ('["scripts/tell"]', "by a path from / or ~"),
        ("[", "settings.toml"),
    ],
)
async def test_a_failure_names_its_cause(repo, setting, cause):
    write_own_settings(f"inbox_command = {setting}")
    async with console(repo) as ui:
        repo.task("one", "failed")
        await ui.told(cause)


@pytest.mark.parametrize("option", ["quiet", "is_demo"])
async def test_a_quiet_console_and_the_demo_run_nothing(repo, output, option):
    use('cat >> "$0"', output)
    async with console(repo, **{option: True}) as ui:
        repo.task("one", "failed")
        await ui.sees("one", where="inbox")
        assert ui.app.inbox_command.thread.ident is None


async def test_a_command_that_appears_later_runs_only_once_it_is_allowed(repo, output):
    async with console(repo) as ui:
        use('cat >> "$0"', output)
        repo.task("one", "failed")
        await ui.until(lambda: ui.app.inbox_command.complained_of)
        await ui.press("R")
        await ui.sees("cat >>")
        await ui.press("enter")
        repo.task("two", "failed")
        await ui.until(lambda: told(output))
    assert [each["target"] for each in told(output)] == ["two"]

"""`init --user` and `--everywhere`."""

import json
import shutil

import pytest

from spectask_core.agent.hooks.entry import run_hook
from spectask_core.project.workspaces import project_roots
from tests.project import Project
from tests.session import Session
from tests.tui.driver import console

HOSTS = ("--host", "claude", "--host", "codex", "--host", "opencode")


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    home = Project(tmp_path / "home", as_it_is=True)
    monkeypatch.setenv("HOME", str(home.root))
    for name in ("XDG_CONFIG_HOME", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)
    return home


def repository(home, name):
    (home.root / name).mkdir()
    project = Project(home.root / name, as_it_is=True)
    project.write("a.py", "a = 1\n")
    project.git("init", "-qb", "main")
    project.commit()
    return project


def one_turn(project):
    agent = Session(project, project.root.name)
    agent.prompt()
    project.write("a.py", "a = 2\n")
    agent.stop()
    agent.kill()
    return agent


def test_the_persons_files_are_given_back_byte_for_byte(home):
    home.write(".claude/settings.json", '{\n    "model": "opus" \n}')
    home.write(".claude.json", '{"projects": {}}')
    home.write(".codex/config.toml", '# mine\nmodel = "o"\n')
    home.write(".config/opencode/opencode.jsonc", "{\n  // mine\n}\n")
    before = home.files()
    assert home.cli("init", "--user", *HOSTS).returncode == 0
    written = home.files()
    assert {".codex/hooks.json", ".config/opencode/plugins/spectask.js"} < written.keys()
    assert b"enabledMcpjsonServers" not in written[".claude/settings.json"]
    assert b"spectask" in written[".config/opencode/opencode.jsonc"]
    assert "nothing to change" in home.cli("init", "--user").stdout
    assert "claude (in your own settings)" in repository(home, "shop").cli("doctor").stdout
    shutil.rmtree(home.root / "shop")
    assert home.cli("init", "--user", "--remove").returncode == 0
    assert home.files() == before


def test_any_repository_is_supervised_with_a_sign_off_and_stays_clean(home):
    home.cli("init", "--user", "--host", "claude")
    shop = repository(home, "shop")
    agent = one_turn(shop)
    assert (shop.inbox(), shop.git("status", "-s", "--ignored")) == (
        [("unreviewed", agent.target)],
        " M a.py\n",
    )
    assert not shop.ok("config_merge")["created"]
    task_dir = shop.task(done=2)
    shop.criterion(task_dir)
    assert not shop.finalize(task_dir)["auto_completed"]
    assert shop.git("status", "-s") == " M a.py\n"
    shop.cli("init")  # as an agent might
    assert not shop.finalize(task_dir)["auto_completed"]
    assert "spectask" not in (shop.root / ".git/info/exclude").read_text()


def test_nothing_happens_outside_a_repository_or_in_one_that_is_left_out(home):
    home.cli("init", "--user", "--host", "claude")
    before = home.files()
    assert (home.hook("before-prompt-build", session="s"), home.files()) == ({}, before)
    shop = repository(home, "shop")
    assert shop.cli("init", "--leave-out").returncode == 0
    one_turn(shop)
    assert (shop.agents(), json.loads(home.cli("agents", "--everywhere", "--json").stdout)) == (
        [],
        {"agents": []},
    )


def test_of_two_copies_of_a_codex_hook_one_answers(repo, new_session):
    agent = new_session()
    repo.act("pause", agent.target)
    call = {
        "cwd": str(repo.root),
        "session_id": "one",
        "tool_name": "Bash",
        "tool_input": {"command": "touch x"},
    }
    answers = [
        run_hook("before-tool-call", "codex", json.dumps(call).encode(), is_users=is_users)[0]
        for is_users in (True, False, True)
    ]
    assert [bool(each) for each in answers] == [True, False, True]


@pytest.fixture
def unreadable(monkeypatch):
    """Returns the names of projects that raise an error of no known kind."""
    names = set()

    def failing(named, budget):
        if names & {each.rpartition("/")[2] for each in named}:
            raise RuntimeError("out of order")
        return project_roots(named, budget)

    for module in ("loading.reading", "live.monitor"):
        monkeypatch.setattr(f"spectask_core.{module}.project_roots", failing)
    return names


@pytest.mark.anyio
async def test_projects_come_and_go_and_a_broken_one_is_one_row(home, unreadable):
    home.cli("init", "--user", "--host", "claude")
    one_turn(repository(home, "first"))
    for name in ("moved", "faulty"):
        repository(home, name).cli("init")
    async with console() as ui:
        await ui.sees("review: 1 file", where="inbox")
        one_turn(repository(home, "second"))
        shutil.rmtree(home.root / "moved")
        unreadable.add("faulty")
        await ui.until(lambda: len(ui.main.board.inbox) == 4)
        assert {each.item.root.rpartition("/")[2]: each.kind for each in ui.main.board.inbox} == {
            "first": "unreviewed",
            "second": "unreviewed",
            "moved": "unreadable",
            "faulty": "unreadable",
        }
        await ui.go_to("moved")
        await ui.decide("X")
        await ui.until(lambda: len(ui.main.board.inbox) == 3)
        await ui.sees("● live")
    rows = json.loads(home.cli("--everywhere", "inbox", "--json").stdout)["items"]
    assert [each["kind"] for each in rows] == ["unreviewed"] * 2

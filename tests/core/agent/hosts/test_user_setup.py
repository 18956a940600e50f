"""`init --user` and `--everywhere`."""

import json
import shutil
import subprocess

import pytest

from spectask_core.agent.hooks.entry import run_hook
from spectask_core.project.user_install import connected_hosts
from spectask_core.project.workspaces import project_roots
from tests.project import SPECTASK, Project, until
from tests.session import Session
from tests.tui.driver import console

HOSTS = ("--host", "claude", "--host", "codex", "--host", "opencode")


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    home = Project(tmp_path / "home", as_it_is=True)
    monkeypatch.setenv("HOME", str(home.root))
    for name in ("XDG_CONFIG_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"):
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


def test_the_hosts_own_file_is_written_under_its_lock_onto_what_is_there_then(home):
    file = home.write(".claude.json", "{}")
    (lock := home.root / ".claude.json.lock").mkdir()
    theirs = {"lastPrompt": "one\u2028two \ud83d", "numStartups": 2}
    with subprocess.Popen([SPECTASK, "init", "--user", "--host", "claude"], cwd=home.root) as init:
        until(lambda: list(home.root.glob("*.new")))
        assert file.read_text() == "{}"
        file.write_text(json.dumps(theirs, indent=2).replace("\\u2028", "\u2028"))
        lock.rmdir()
    written = json.loads(file.read_text())
    assert (init.returncode, list(written.pop("mcpServers")), written) == (0, ["spectask"], theirs)
    assert not (lock.exists() or list(home.root.glob("*.new")))


def test_a_section_with_only_the_persons_comments_stays(home):
    file = home.write(".config/opencode/opencode.jsonc", '{"a": 1, "mcp": {\n// "old": {},\n}}')
    home.cli("init", "--user", "--host", "opencode")
    file.write_text(file.read_text().replace("1", "2", 1))
    home.cli("init", "--user", "--remove")
    assert ('// "old"' in file.read_text(), "spectask" in file.read_text()) == (True, False)


@pytest.mark.parametrize(
    ("host", "variable"), [("claude", "CLAUDE_CONFIG_DIR"), ("codex", "CODEX_HOME")]
)
@pytest.mark.parametrize("first_removed", ["usual", "work"])
def test_each_profile_is_connected_and_removed_by_itself(
    home, monkeypatch, host, variable, first_removed
):
    def init(profile, *options):
        with monkeypatch.context() as changed:
            if profile == "work":
                changed.setenv(variable, str(home.root / "work"))
            assert home.cli("init", "--user", "--host", host, *options).returncode == 0

    kept = "work" if first_removed == "usual" else "usual"
    init(kept)
    with_one = home.files()
    init(first_removed)
    init(first_removed, "--remove")
    assert (home.files(), connected_hosts()) == (with_one, [host])
    init(kept, "--remove")
    assert (home.files(), connected_hosts()) == ({}, [])


def test_the_switch_for_hooks_is_read_in_the_profile(home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home.root / "work"))
    shop = repository(home, "shop")
    shop.cli("init", "--host", "claude")
    home.write(".claude/settings.json", '{"disableAllHooks": true}')
    assert shop.inbox() == []
    home.write("work/settings.json", '{"disableAllHooks": true}')
    assert [kind for kind, _ in shop.inbox()] == ["unguarded"]


def test_it_is_told_as_safe_before_any_agent_has_run(home):
    home.cli("init", "--user", "--host", "claude")
    assert "you pass gates and sign off tasks" in repository(home, "shop").cli("doctor").stdout


@pytest.mark.anyio
async def test_projects_in_folders_of_one_name_are_told_apart(home):
    for name in ("north", "south"):
        (home.root / name).mkdir()
        project = repository(home, f"{name}/main")
        project.cli("init", "--sign-off")
        project.task(done=2)
    async with console() as ui:
        await ui.sees("north/main › t ", "south/main › t ", where="inbox")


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


def test_hooks_that_are_taken_out_of_the_persons_settings_are_in_the_inbox(home):
    shop = repository(home, "shop")
    connect = ("init", "--user", "--host", "claude")
    home.cli(*connect)
    shop.hook("before-prompt-build", "claude", session_id="s", hook_event_name="SessionStart")

    home.write(".claude/settings.json", "{}")
    assert [kind for kind, _ in shop.inbox()] == ["unguarded"]

    home.cli(*connect)
    home.cli("init", "--user", "--remove")
    assert shop.inbox() == []

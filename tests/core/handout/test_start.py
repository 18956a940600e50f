"""`spectask start`, with a script in the place of the host."""

import os
import shlex
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from spectask_core.agent.hooks.formats import WAKE_PROMPT
from spectask_core.agent.hosts.setup import hosts_in
from spectask_core.storage.processes import start_of
from tests.project import SPECTASK, Project, until
from tests.session import Session, answer_of
from tests.stand_in import write_own_settings

PAINT = ("paint", "--host", "claude")


def connected(project):
    assert project.cli("init", "--host", "claude", "--host", "opencode").returncode == 0
    assert project.cli("new", "Paint").returncode == 0
    return project


@pytest.fixture
def shop(repo, stand_in):
    """Neither the hosts' settings nor the task are committed."""
    return connected(repo)


def start(project, *arguments):
    done = project.cli("start", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refused(project, *arguments):
    done = project.cli("start", *arguments)
    assert done.returncode == 1, done.stdout
    return done.stderr


def test_print_changes_nothing_and_its_line_is_what_runs(shop, stand_in):
    before = shop.files()
    assert "shop.worktrees/paint" in start(shop, *PAINT, "--worktree", "--print")
    line = start(shop, *PAINT, "--print")
    assert shop.files() == before and not stand_in.starts()
    start(shop, *PAINT)
    ran = stand_in.started()
    assert shlex.split(line) == ["cd", ran["cwd"], "&&", "claude", *ran["words"]]
    assert ran["words"][0] == "--" and f'"{shop.root}/spec-task/paint"' in ran["words"][1]


def test_outside_tmux_the_host_takes_the_commands_place_and_the_work_is_its(shop, stand_in):
    command = [SPECTASK, "start", *PAINT]
    with subprocess.Popen(command, cwd=shop.root, stdin=subprocess.PIPE) as process:
        assert stand_in.started()["pid"] == process.pid
        assert "not taken it up yet" in refused(shop, *PAINT)
    start(shop, *PAINT)


def test_a_new_work_tree_gets_the_settings_that_were_not_committed(shop, stand_in):
    shop.git("branch", "paint/old")
    start(shop, *PAINT, "--worktree")
    tree = shop.root.parent / "shop.worktrees/paint-2"
    assert stand_in.started()["cwd"] == str(tree) and hosts_in(str(tree)) == ["claude"]
    for path in (".claude/settings.local.json", ".claude/skills/spec-task/SKILL.md"):
        assert (tree / path).read_bytes() == (shop.root / path).read_bytes()
    side = Project(tree, as_it_is=True)
    assert side.git("branch", "--show-current") == "paint-2\n"
    side.move(str(shop.root / "spec-task/paint"), "assigned", "running")
    side.write("fence.py", "green\n")
    assert "fence.py" in shop.cli("diff", "paint").stdout
    assert ".mcp.json" not in shop.cli("diff", "paint").stdout and shop.targets() == ["paint"]


@pytest.mark.parametrize("kept_out_by", [".gitignore", "a folder's rule", "a link"])
def test_settings_that_stay_out_of_commits_do_so_in_the_new_work_tree(shop, stand_in, kept_out_by):
    path = ".claude/settings.json" if kept_out_by == "a folder's rule" else ".mcp.json"
    file = shop.root / path
    file.write_text(file.read_text().replace("{", '{"key": "made-up-key",', 1))
    file.chmod(0o600)
    if kept_out_by == "a link":
        file.symlink_to(file.rename(shop.root.parent / "dotfile.json"))
    else:
        shop.write(".gitignore", f"{path.partition('/')[0]}\n")
    start(shop, *PAINT, "--worktree")
    side = Project(stand_in.started()["cwd"], as_it_is=True)
    assert "made-up-key" in (side.root / path).read_text()
    assert (side.root / path).stat().st_mode & 0o777 == 0o600
    side.commit()
    committed = side.git("show")
    assert "made-up-key" not in committed and "spectask" in committed


def test_ignored_settings_are_not_copied_over_a_file_that_the_commit_tracks(repo, stand_in):
    repo.write(".mcp.json", "{}")
    repo.commit()
    repo.git("rm", "--cached", ".mcp.json")
    repo.write(".gitignore", ".mcp.json\n")
    assert "Commit its removal" in refused(connected(repo), *PAINT, "--worktree")
    assert (repo.root.parent / "shop.worktrees/paint/.mcp.json").read_text() == "{}"


def test_with_committed_settings_the_new_work_tree_is_clean(shop, stand_in):
    shop.commit()
    start(shop, *PAINT, "--worktree")
    assert Project(stand_in.started()["cwd"], as_it_is=True).git("status", "--short") == ""


def test_of_several_quick_starts_one_opens_a_window(shop, stand_in):
    stand_in.enter_tmux()
    with ThreadPoolExecutor() as pool:
        tries = [*pool.map(lambda _: shop.cli("start", *PAINT, "--worktree"), range(3))]
    assert sorted(each.returncode for each in tries) == [0, 1, 1]
    assert stand_in.tmux("list-windows", "-F", "#W").split()[1:] == ["paint"]
    assert len(shop.git("worktree", "list").splitlines()) == 2
    pid = stand_in.started()["pid"]
    os.kill(pid, signal.SIGKILL)
    until(lambda: not start_of(str(pid)))
    start(shop, *PAINT, "--worktree")
    assert stand_in.started(2)["cwd"].endswith("paint")  # the tree that was made for it
    assert len(shop.git("worktree", "list").splitlines()) == 2


def test_neither_a_shell_nor_tmux_reads_a_name(tmp_path, stand_in):
    shop = connected(Project(tmp_path / "a #{pid} #(touch x) $b;"))
    name = "$(touch x) 'é\" #(touch x);"
    shop.cli("new", "Odd", "--name", name)
    write_own_settings('start_commands.claude = ["claude", "one;", ";", "#{pid}"]')
    stand_in.enter_tmux()
    start(shop, name, "--host", "claude")
    ran = stand_in.started()
    assert ran["cwd"] == str(shop.root) and ran["words"][:4] == ["one;", ";", "#{pid}", "--"]
    assert name.replace('"', '\\"') in ran["words"][4] and not list(tmp_path.rglob("x"))


def test_the_window_of_a_host_that_fails_stays(shop, stand_in):
    write_own_settings('start_commands.opencode = ["opencode", "--fail"]')
    stand_in.enter_tmux()
    start(shop, "paint", "--host", "opencode")
    assert stand_in.started()["words"][:2] == ["--fail", "--prompt"]
    until(lambda: "No such model" in stand_in.tmux("capture-pane", "-p", "-S", "-9"))
    until(lambda: stand_in.tmux("display-message", "-p", "#{pane_dead}") == "1\n")


@pytest.mark.parametrize(
    ("settings", "host", "cause"),
    [
        ("", "codex", "spectask init --host codex"),
        ("", "openclaw", "gateway"),
        ('start_commands.claude = ["/nowhere/claude"]', "claude", "was not found"),
        ('start_commands.claude = ["./claude"]', "claude", "by a path from / or ~"),
        ("start_commands.claude = []", "claude", "a program and its arguments"),
        ('start_commands.claude = "claude -x"', "claude", "Expected `array`"),
        ('start_commands.cloud = ["claude"]', "claude", "cloud, which is no host"),
    ],
)
def test_what_cannot_start_makes_no_work_tree(shop, settings, host, cause):
    write_own_settings(settings)
    assert cause in refused(shop, "paint", "--host", host, "--worktree")
    assert shop.git("branch") == "* main\n"


def test_a_work_tree_needs_git_and_a_commit_and_a_live_tmux(project, stand_in, monkeypatch):
    connected(project)
    assert "needs git" in refused(project, *PAINT, "--worktree")
    project.git("init")
    assert "Commit first" in refused(project, *PAINT, "--worktree")
    project.commit()
    monkeypatch.setenv("TMUX", f"{stand_in.folder}/gone,1,0")
    assert "tmux says" in refused(project, *PAINT, "--worktree")
    assert len(project.git("worktree", "list").splitlines()) == 1


def test_only_work_that_waits_for_an_agent_and_has_none_is_started(shop, new_session):
    new_session().task("taken")
    for status in ("running", "completed", "failed"):
        shop.task(status, status)
    shop.act("pause", "running")
    shop.task("unheard")
    kb_dir = shop.workflow(edges={"A": [], "B": ["A"], "C": [], "D": []})
    shop.execute_task(kb_dir, "A", "running", files_locked=["C.py"])
    shop.workflow("early", at="plan")
    causes = {
        "taken": "has it",
        "running": "paused",
        "completed": "It is completed",
        "failed": "waits for you",
        "unheard": "may still be at work",
        "early": "None of its tasks is ready",
        "f:A": "release it first",
        "f:B": "until these are done: A",
        "f:C": "C.py (held by A)",
        "early:A": "approval",
    }
    for target, cause in causes.items():
        assert cause in refused(shop, target, "--host", "claude", "--print")
    assert 'the task "D" in kb_dir' in start(shop, "f:D", "--host", "claude", "--print")


def test_a_run_that_has_long_been_silent_can_be_taken_over(shop):
    long_ago = time.time() - 86_400
    task_dir = shop.task("old")
    file = shop.root / task_dir / "status.yaml"
    file.write_text(file.read_text().replace(shop.stored(task_dir)["updated"][:4], "2001"))
    os.utime(file, (long_ago, long_ago))
    assert "Another agent has begun" in start(shop, "old", "--host", "claude", "--print")


def test_a_lost_agents_run_goes_on_in_its_work_tree(shop, stand_in, new_session):
    side = shop.work_tree("side")
    one = new_session(project=side)
    for status in ("assigned", "running"):
        one.call("task_transition", task_dir=str(shop.root / "spec-task/paint"), status=status)
    one.kill()
    assert "would lack its code" in refused(shop, *PAINT, "--worktree")
    here = new_session("here")
    here.rest()
    assert "where the work has begun" in refused(shop, "paint", "--agent", here.id)
    start(shop, *PAINT)
    assert stand_in.started()["cwd"] == str(side.root) and hosts_in(str(side.root)) == ["claude"]


def test_an_idle_agent_is_woken_and_its_work_is_running(shop, new_session):
    one, two = new_session("one"), new_session("two")
    assert "is not idle" in refused(shop, "paint", "--agent", one.id)
    one.stop()
    assert "cannot be woken" in refused(shop, "paint", "--agent", one.id)
    waiter = one.rest()
    two.rest()
    start(shop, "paint", "--agent", one.shown["name"])
    assert answer_of(waiter) == {"wake": WAKE_PROMPT}
    shop.cli("new", "Sand")
    assert "being woken" in refused(shop, "sand", "--agent", one.id)
    assert "not taken it up yet" in refused(shop, "paint", "--agent", two.target)
    assert one.prompt().count("finalize in task_verify") == 1
    assert shop.item("paint").status == "running"
    one.stop()
    assert "has it" in refused(shop, *PAINT)
    assert "still has paint" in refused(shop, "sand", "--agent", one.id)


@pytest.mark.parametrize("is_dropped", [False, True])
def test_a_new_agent_needs_no_call_to_begin(shop, stand_in, new_session, is_dropped):
    shop.cli("new", "Sand", "-m", "With the grain")
    shop.act("note", "sand", "Mind the nails")
    start(shop, "sand", "--host", "claude", "--worktree")
    prompt = stand_in.started()["words"][-1]
    agent = Session(Project(stand_in.started()["cwd"], as_it_is=True))

    told = agent.prompt(prompt="Hello" if is_dropped else prompt)
    again = agent.call("task_transition", task_dir=f"{shop.root}/spec-task/sand", status="assigned")

    heard = told if is_dropped else prompt + told
    assert (heard.count("With the grain"), heard.count("Mind the nails")) == (1, 1)
    assert (again["new_status"], agent.shown["target"]) == ("running", "sand")
    assert [each.status_after for each in shop.item("sand").run.revisions][-1] == "running"
    agent.kill()


def test_an_agent_that_takes_over_hears_what_was_done_and_what_is_owed(shop, new_session):
    one = new_session()
    task_dir = one.task(sign_off=True)
    criteria = [{"criterion": "It works", "result": "passed"}]
    action = {"action": "finalize", "criteria": criteria, "all_steps_done": True}
    one.call("task_verify", task_dir=task_dir, action=action | {"summary": "Half is green"})
    shop.act("reject", "job", "Do the other half")
    one.prompt()
    one.kill()

    prompt = start(shop, "job", "--host", "claude", "--print")

    assert "Half is green" in prompt and "Do the other half" in prompt


def test_a_host_that_ends_at_once_is_in_the_inbox_and_can_be_read(shop, stand_in):
    stand_in.enter_tmux()
    write_own_settings('start_commands.claude = ["claude", "--fail"]')
    start(shop, *PAINT)
    until(lambda: ("error", "paint") in shop.inbox())
    assert stand_in.tmux("capture-pane", "-p", "-t", ":paint").startswith("No such model")
    start(shop, *PAINT)


def test_a_started_host_that_ends_its_turn_without_the_work_frees_it(shop, stand_in, new_session):
    stand_in.enter_tmux()
    start(shop, *PAINT)
    one = new_session(pid=stand_in.started()["pid"])
    assert "not taken it up yet" in refused(shop, *PAINT)
    one.stop()
    start(shop, *PAINT)


def test_an_execute_task_that_was_released_can_be_handed_out_again(shop, stand_in):
    kb_dir = shop.workflow()
    stand_in.enter_tmux()
    start(shop, "f:A", "--host", "claude", "--worktree")
    assert stand_in.started()["cwd"].endswith("shop.worktrees/f-a")
    assert "not taken it up yet" in refused(shop, "f:A", "--host", "claude")
    shop.execute_task(kb_dir, "A", "running")
    shop.act("release", "f:A")
    start(shop, "f:A", "--host", "claude")

"""The person's own checks: when they count, where they run, and what a failure does."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from spectask_core.project.settings import commands_in_force, keep_check
from tests.project import SPECTASK, Project, until

CONFIG = "spec-task/config.yaml"


def checks(project):
    return commands_in_force(str(project.root)).checks.commands


def test_commands_count_once_accepted_also_in_a_clone(shop):
    original = (shop.root / CONFIG).read_text()
    shop.write(CONFIG, original + "checks:\n  commands: touch ran\n")
    shop.commit()
    shop.git("clone", "-q", ".", "../clone")
    for project in (shop, Project(shop.root.parent / "clone")):
        target = f"settings:{project.root.name}"
        assert (checks(project), project.inbox()) == ((), [("settings", target)])
        assert "+checks.commands: touch ran" in project.cli("diff", target).stdout
        project.act("accept", target)
        assert (checks(project), project.inbox()) == (("touch ran",), [])
    for text in (original, original + "checks: {commands: [evil]}\n"):
        shop.write(CONFIG, text)
        assert checks(shop) == ("touch ran",)
        shop.act("restore", "settings:shop")
        assert shop.inbox() == []
        assert (shop.root / CONFIG).read_text().startswith(original.rstrip())


def test_a_work_trees_config_brings_no_command(shop):
    side = shop.work_tree("side")
    side.write(CONFIG, (side.root / CONFIG).read_text() + "checks: {commands: [evil]}\n")
    assert checks(side) == ()


@pytest.mark.parametrize("section", ["commands: ['']", "commands: 3", "automatic: perhaps"])
def test_a_bad_section_names_its_line(shop, section):
    shop.write(CONFIG, f"checks:\n  {section}\n")
    assert "line 2: checks." in shop.workspace.status()["problems"][0]["message"]


def test_a_typed_check_is_kept_with_the_configs_comments(shop):
    original = (shop.root / CONFIG).read_text()
    for command in ("pytest -q # all", "echo 'a: b'"):
        keep_check(str(shop.root), command)
    assert (checks(shop), shop.inbox()) == (("pytest -q # all", "echo 'a: b'"), [])
    assert (shop.root / CONFIG).read_text().startswith(original)


def test_check_runs_the_persons_first_and_asks_only_about_the_agents(shop):
    shop.with_commands(checks={"commands": ["echo own >> order"]})
    job = shop.begun("job", {})
    assert shop.cli("check", "job").returncode == 0
    job.hand_over("echo recorded >> order")
    assert "--yes" in shop.cli("check", "job").stderr
    shop.cli("check", "job", "--yes")
    assert (job.tree.root / "order").read_text() == "own\nown\nrecorded\n"


def test_a_check_that_fails_as_merged_sends_the_work_back_with_its_output(shop):
    shop.write(".worktreeinclude", ".env\n")
    shop.write(".git/info/exclude", ".env\nready\n")
    shop.write(".env", "made-up-secret\n")
    both = "test -f ready && ! (ls left right && cat .env)"
    shop.with_commands(checks={"commands": [both]}, worktrees={"setup": ["touch ready"]})
    shop.signed_off("left", {"left": "l\n"})
    job = shop.signed_off("right", {"right": "r\n"}, quits=False)
    assert "1 check passed" in shop.land("left")
    assert "went back" in shop.refusal("right")
    told = job.agent.call("task_resume", task_dir=job.task_dir)
    assert (told["status"], "made-up-secret" in json.dumps(told["decisions"])) == ("revised", True)
    assert "made-up-secret" not in json.dumps(shop.stored(job.task_dir))
    assert len(shop.git("worktree", "list").splitlines()) == 2


def test_a_command_that_a_fresh_tree_lacks_is_not_the_agents_fault(shop):
    job = shop.signed_off("job", {"b.txt": "b\n"}, command=".venv/bin/pytest")
    assert "worktrees.setup" in shop.refusal("job")
    assert shop.status(job.task_dir) == "completed"
    shop.land("job", "--own-checks")


@pytest.mark.parametrize("meanwhile", ["edit", "reopen"])
def test_what_happens_while_the_checks_run_is_not_lost(shop, meanwhile):
    line = {
        "edit": f"echo theirs > {shop.root}/b.txt",
        "reopen": f"{SPECTASK} -C {shop.root} reopen job -m theirs",
    }[meanwhile]
    shop.with_commands(checks={"commands": [line]})
    shop.signed_off("job", {"b.txt": "b\n"})
    assert shop.cli("land", "job", "--yes").returncode == 1
    assert "b.txt" not in shop.git("ls-tree", "main")
    assert "theirs" in shop.git("log") + shop.cli("log").stdout + shop.git(
        "grep", "--untracked", ""
    )


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_check_leaves_nothing_running(shop, tmp_path, number):
    pids = tmp_path / "pids"
    line = f"sleep 99 & echo $! >> {pids}; setsid sleep 99 & echo $! >> {pids}; wait"
    shop.with_commands(checks={"commands": [line]})
    shop.signed_off("job", {"b.txt": "b\n"})
    with subprocess.Popen([SPECTASK, "land", "job", "--yes"], cwd=shop.root) as landing:
        until(lambda: pids.exists() and len(pids.read_text().split()) == 2)
        sleepers = [psutil.Process(int(each)) for each in pids.read_text().split()]
        landing.send_signal(number)

    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    until(lambda: all(map(has_ended, sleepers)))
    assert shop.inbox() == [("land", "job")]
    shop.with_commands(checks={"commands": ["true"]})
    shop.land("job")
    assert len(shop.git("worktree", "list").splitlines()) == 1


def test_a_target_that_moves_during_the_checks_is_merged_and_checked_again(shop, tmp_path):
    commit = f"(cd {shop.root}; touch theirs; git add theirs; git commit -qm theirs)"
    shop.with_commands(checks={"commands": [f"ls >> {tmp_path}/seen; test -e theirs || {commit}"]})
    shop.signed_off("job", {"b.txt": "b\n"})
    shop.land("job")
    assert shop.git("log", "-2", "--format=%s").splitlines() == ["Title of job", "theirs"]
    assert [(tmp_path / "seen").read_text().count(each) for each in ("b.txt", "theirs")] == [2, 1]


def test_a_pass_is_reused_for_the_same_code_and_a_failure_is_not(shop, tmp_path):
    shop.with_commands(checks={"commands": [f"echo >> {tmp_path}/runs; {tmp_path}/tool"]})
    shop.signed_off("job", {"b.txt": "b\n"})
    shop.refusal("job")
    shop.install_hook("tool", "true", tmp_path)
    shop.land("job", "--keep")
    shop.git("reset", "-q", "--hard", "HEAD~")
    assert "1 check passed" in shop.land("job")
    assert (tmp_path / "runs").read_text() == "\n\n"


@pytest.mark.parametrize("name", ["shop.pth", "__editable___shop_finder.py"])
@pytest.mark.parametrize("is_active", [True, False])
def test_an_editable_install_imports_the_code_under_test(
    shop, tmp_path, monkeypatch, name, is_active
):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    site = next((tmp_path / "venv").glob("lib/*/site-packages"))
    is_finder = name.endswith(".py")
    (site / name).write_text(
        f"MAPPING = {{'shop': '{shop.root}/src/shop'}}" if is_finder else f"{shop.root}/src\n"
    )
    python = "python" if is_active else f"{tmp_path}/venv/bin/python"
    if is_active:
        monkeypatch.setenv("PATH", f"{tmp_path}/venv/bin:{os.environ['PATH']}")
    shop.write("src/shop/__init__.py", "total = 'old'\n")
    shop.with_commands(checks={"commands": [f"{python} -Bc 'import shop; print(shop.total)'"]})
    shop.signed_off("job", {"src/shop/__init__.py": "total = 'new'\n"})
    assert "\nnew\n" in shop.cli("check", "job").stdout
    assert "\nnew\n" in shop.land("job")


def test_a_check_that_edits_the_code_has_not_passed(shop):
    shop.with_commands(checks={"commands": ["sed -i /unused/d a.txt"]})
    job = shop.signed_off("job", {"a.txt": "unused\n"}, quits=False)
    assert "changed while it ran: a.txt" in shop.refusal("job")
    assert "a.txt" in job.take_up_again()
    assert "Failed: sed" in shop.cli("check", "job").stdout


def test_an_agents_commands_stand_in_only_for_none_and_only_on_this_code(shop, tmp_path):
    shop.signed_off("away", {"b.txt": "b\n"}, command=f"cd {shop.root} && true")
    said = shop.land("away")
    assert ("names another work tree" in said, "passed" in said) == (True, False)
    shop.signed_off("alone", {"c.txt": "c\n"}, command="source /dev/null")
    assert "1 check passed" in shop.land("alone")
    shop.with_commands(checks={"commands": ["true"]})
    shop.signed_off("beside", {"d.txt": "d\n"}, command="false")
    assert "1 check passed" in shop.land("beside")


def test_an_agent_in_the_main_checkout_is_never_told_to_commit_or_merge(shop):
    shop.with_commands(checks={"commands": ["false"]})
    job = shop.signed_off("job", {"b.txt": "b\n"}, shop, quits=False)
    assert shop.cli("land", "job", "--yes").returncode == 1
    told = job.take_up_again()
    assert ("Fix what the output shows" in told, "Commit your" in told) == (True, False)


def test_only_what_a_failed_check_has_printed_is_sent(shop):
    shop.with_commands(checks={"commands": ["echo fi''ne", "echo bro''ken; false"]})
    job = shop.begun("job", {})
    shop.cli("check", "job")
    told = json.dumps(job.agent.call("task_resume", task_dir=job.task_dir))
    assert ("fine" in told, "broken" in told) == (False, True)

"""The person's own checks: when they count, where they run, and what a failure does."""

import json
import signal
import subprocess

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


@pytest.mark.parametrize("meanwhile", ["commit", "edit", "reopen"])
def test_what_happens_while_the_checks_run_is_not_lost(shop, meanwhile):
    line = {
        "commit": f"git -C {shop.root} commit -qm theirs --allow-empty",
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

"""Random changes land at once, beside a person at work, and each landing is killed somewhere."""

import os
import random
import shutil
import subprocess
from contextlib import suppress

import pexpect
import pytest

from tests.benchmarks.terminal import Terminal
from tests.project import SPECTASK
from tests.shop import numbered

# The git commands between which a landing goes from one stage to the next.
STAGES = (
    "merge-tree",
    "unpack-objects",
    "commit*",
    "update-index",
    "read-tree",
    "update-ref",
    "remove",
)
KILLER = """
[ -e "${{ARMED:-/}}" ] && case " $* " in *" "$STAGE" "*)
  [ $WHEN = after ] && {git} "$@"
  kill -9 $LANDING; exit 1
esac
exec {git} "$@"
"""
LINES = (0, 4, 8, 12)  # of the shared file; each job has its own, and the person has the last
QUICK_SEEDS = 3
SEEDS = [pytest.param(n, marks=() if n < QUICK_SEEDS else pytest.mark.full) for n in range(14)]


def random_change(rng, name, line):
    choices = {
        f"{name}/new.py": f"{name}\n",
        f"{name}.png": b"\0" + name.encode(),
        f"old-{name}.txt": rng.choice([None, "rewritten\n"]),
        "a.txt": numbered(**{f"l{line}": name}),
    }
    return dict(rng.sample(sorted(choices.items()), rng.randint(1, len(choices))))


def content(shop, path, commit):
    shown = subprocess.run(
        ["git", "show", f"{commit}:{path}"], cwd=shop.root, capture_output=True, check=False
    )
    return None if shown.returncode else shown.stdout


def has_landed(shop, name, files, line, commit="main"):
    """A commit has all of a change, or none."""
    found = {
        name.encode() == content(shop, path, commit).splitlines()[line]
        if path == "a.txt"
        else content(shop, path, commit) == (wanted.encode() if isinstance(wanted, str) else wanted)
        for path, wanted in files.items()
    }
    assert len(found) == 1, (name, commit)
    return found.pop()


@pytest.mark.parametrize("seed", SEEDS)
def test_the_branch_has_all_of_a_change_or_none_and_a_second_try_finishes(shop, tmp_path, seed):
    rng = random.Random(seed)
    names = ["one", "two", "three"]
    for name in names:
        shop.write(f"old-{name}.txt", "old\n")
    shop.with_commands(**({"checks": {"commands": ["test -f a.txt"]}} if seed % 2 else {}))
    changes = {
        name: (random_change(rng, name, line), line)
        for name, line in zip(names, LINES, strict=False)
    }
    jobs = [shop.begun(name, changes[name][0]) for name in names]
    for job in jobs:
        if rng.random() < 0.4:
            job.tree.commit()
        shop.sign_off(job, commit_message=f"Title of {job.name}")
    shop.write("a.txt", numbered(l12="person"))
    shop.commit()
    start = shop.git("rev-parse", "main").strip()
    shop.write("staged.txt", "staged\n")
    shop.git("add", "staged.txt")
    shop.install_hook("git", KILLER.format(git=shutil.which("git")), tmp_path / "bin")

    landings = []
    for number, name in enumerate(names):
        stage, when = divmod((seed * len(names) + number * 5) % (2 * len(STAGES)), 2)
        variables = {"STAGE": STAGES[stage], "WHEN": ("before", "after")[when]}
        variables["PATH"] = f"{tmp_path}/bin:{os.environ['PATH']}"
        line = f"LANDING=$$ exec {SPECTASK} land {name} --yes"
        landings.append(
            subprocess.Popen(line, shell=True, cwd=shop.root, env=os.environ | variables)
        )
    committed = []
    edits = 0
    while any(each.poll() is None for each in landings):
        shop.write("notes.txt", f"{(edits := edits + 1)}\n")
        if len(committed) < 2 and rng.random() < 0.1:
            with suppress(subprocess.CalledProcessError):  # a landing has the index
                shop.git("commit", "-qm", f"person {edits}", "--allow-empty", "--only")
                committed.append(f"person {edits}")
        with suppress(subprocess.TimeoutExpired):
            next((each for each in landings if each.returncode is None), landings[0]).wait(0.1)

    for name in names:
        recorded = shop.row(name)["landed"]
        assert has_landed(shop, name, *changes[name]) == bool(recorded)
        assert not recorded or has_landed(shop, name, *changes[name], recorded)
    shop.land(*names)
    assert all(has_landed(shop, name, *changes[name]) for name in names)
    titles = shop.git("log", "--format=%s", f"{start}..main").splitlines()
    assert sorted(titles) == sorted([*committed, *(f"Title of {name}" for name in names)])
    touched = set(shop.git("diff", "--name-only", "--no-renames", start, "main").split())
    assert touched == {path for files, _ in changes.values() for path in files}
    assert shop.on("a.txt").splitlines()[12] == "person"
    assert shop.git("status", "-s") == "A  staged.txt\n?? notes.txt\n"
    assert (shop.root / "notes.txt").read_text() == f"{edits}\n"
    assert shop.inbox() == []
    assert shop.git("branch", "--format=%(refname:short)").split() == ["main"]
    assert len(shop.git("worktree", "list").splitlines()) == 1


@pytest.mark.parametrize("when", ["before", pytest.param("after", marks=pytest.mark.full)])
@pytest.mark.parametrize(
    "stage",
    [
        pytest.param(each, marks=() if each == "commit*" else pytest.mark.full)
        for each in (*STAGES, "init", "hook", "reset")
    ],
)
def test_a_console_that_is_killed_in_its_line_up_loses_nothing(shop, tmp_path, stage, when):
    rng = random.Random(stage + when)
    names = ["one", "two", "three"]
    for name in names:
        shop.write(f"old-{name}.txt", "old\n")
    shop.with_commands(checks={"commands": ["test -f a.txt"]})
    changes = {
        name: (random_change(rng, name, line), line)
        for name, line in zip(names, LINES, strict=False)
    }
    for name in names:
        shop.signed_off(name, changes[name][0])
    start = shop.git("rev-parse", "main").strip()
    shop.install_hook("pre-commit", "true")
    shop.install_hook("post-commit", f"touch {tmp_path}/armed")  # so the first has landed
    shop.install_hook("git", KILLER.format(git=shutil.which("git")), tmp_path / "bin")
    (trials := tmp_path / "trials").mkdir()
    line = (
        f"PATH={tmp_path}/bin:$PATH TMPDIR={trials} ARMED={tmp_path}/armed STAGE='{stage}' "
        f"WHEN={when} LANDING=$$ exec {SPECTASK}"
    )
    with Terminal(["sh", "-c", line], shop.root) as console:
        console.drawn("land on main")
        console.answer_to(" n n L", "Then removes")
        console.child.send("\r")
        console.child.expect(pexpect.EOF, 60)
        console.child.wait()
        assert console.child.signalstatus == 9

    for name in names:
        assert has_landed(shop, name, *changes[name]) == bool(shop.row(name)["landed"])
    assert has_landed(shop, "one", *changes["one"])
    assert ("land", "three") in shop.inbox()
    again = shop.cli("land", *names, "--yes", env=os.environ | {"TMPDIR": str(trials)})
    assert again.returncode == 0, again.stderr
    assert all(has_landed(shop, name, *changes[name]) for name in names)
    assert len(shop.git("log", "--format=%s", f"{start}..main").splitlines()) == len(names)
    assert (shop.git("status", "-s"), shop.inbox(), os.listdir(trials)) == ("", [], [])
    assert len(shop.git("worktree", "list").splitlines()) == 1

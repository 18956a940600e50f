"""A landing at 100,000 files, and what watching 20 work trees for conflicts costs the keys."""

import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median, quantiles

from spectask_core.landing.early_checks import check_automatically
from spectask_core.loading.reading import read_snapshot
from spectask_core.supervision.checks import Progress
from tests.benchmarks import workspaces
from tests.benchmarks.agents import hook
from tests.benchmarks.measures import slowest_percent, timed
from tests.benchmarks.terminal import Terminal
from tests.project import SPECTASK, Project
from tests.shop import Shop, numbered

TREES = 20
FILES = 100_000


def by_hand(shop, job):
    job.tree.commit()
    shop.git("merge", "-q", "--squash", job.name)
    shop.git("commit", "-qm", "By hand")
    shop.git("worktree", "remove", job.tree.root)
    shop.git("branch", "-qD", job.name)


def landing(shop):
    """The floor is the same done with git: commit, squash, and remove the tree and the branch."""
    pairs = []
    for number in range(3):
        jobs = [
            shop.signed_off(name, {f"src/p0/m{each}/{name}.py": "new\n" for each in range(50)})
            for name in (f"ours{number}", f"plain{number}")
        ]
        ours = timed(lambda jobs=jobs: shop.land(jobs[0].name))
        assert not jobs[0].tree.root.exists()
        pairs.append((ours, timed(lambda jobs=jobs: by_hand(shop, jobs[1]))))
    ours, plain = map(median, zip(*pairs, strict=True))
    yield f"A landing, at {FILES:,} files", ours, "ms", plain, 2


def checked_landing(shop):
    """The automatic checks have passed on the merged code, so the landing runs none."""
    shop.with_commands(checks={"commands": ["test -f a.txt"], "automatic": True})
    pairs = []
    for number in range(3):
        ours, plain = (
            shop.begun(name, {f"src/p0/m{each}/{name}.py": "new\n" for each in range(50)})
            for name in (f"checked{number}", f"unchecked{number}")
        )
        ours.hand_over()
        ours.agent.hook("session-end")
        latest = partial(read_snapshot, [str(shop.root)])
        check_automatically(shop.item(ours.name).key, latest, Progress())
        shop.act("approve", ours.name)
        took = timed(partial(shop.land, ours.name))
        shop.sign_off(plain)
        pairs.append((took, timed(partial(by_hand, shop, plain))))
    shop.with_commands()
    ours, plain = map(median, zip(*pairs, strict=True))
    yield "A landing of code that has passed", ours, "ms", plain, 2


def line_up(folder):
    """Ten landings with a check of a second each, beside 1,000 tasks."""
    shop = Shop(Path(folder))
    try:
        workspaces.add_source_tree(shop, 1_000)
        shop.with_commands(checks={"commands": ["sleep 1"]})
        for number in range(10):
            shop.signed_off(f"job{number}", {f"{number}.txt": "new\n"})
        workspaces.add_tasks(shop, 1_000)
        shutil.rmtree(shop.root / "spec-task/probe")  # which would be in the inbox
        with Terminal([SPECTASK], shop.root) as terminal:
            terminal.drawn("land on main")
            terminal.rest(3)
            terminal.answer_to("n " * 10 + "L", "Then removes")
            terminal.rest(0.5)
            first = terminal.answer_to("\r/", "status:blocked")
            terminal.answer_to("Named\r2\x1b[H", "Named00010")
            answers = []
            deadline = time.monotonic() + 60
            while len(list(shop.root.glob("[0-9].txt"))) < 10:
                assert time.monotonic() < deadline, "they have not all landed"
                for key, words in (("j", "Named00020"), ("k", "Named00010")):
                    terminal.rest(0.03)
                    answers.append(1000 * terminal.answer_to(key, words))
        yield "The first key after the confirming Enter", 1000 * first, "ms", None, 100
        yield "A key (p99) while ten landings run", quantiles(answers, n=100)[-1], "ms", None, 50
    finally:
        shop.close()


def watching(shop):
    """Each change conflicts with every other, and each agent edits every two seconds."""
    jobs = [shop.begun(f"job{n:02}", {"a.txt": numbered(l1=n)}) for n in range(TREES)]
    with Terminal([SPECTASK], shop.root) as terminal:
        terminal.drawn("⚠")
        terminal.child.send("2\x1b[H")
        trees = [f"{job.name}={job.tree.root}" for job in jobs]
        with subprocess.Popen([sys.executable, "-m", __name__, *trees]) as agents:
            try:
                down = [("j", f"Title of job{n:02}") for n in range(1, TREES)]
                up = [("k", f"Title of job{n:02}") for n in reversed(range(TREES - 1))]
                terminal.rest(3)
                slowest = slowest_percent(terminal, (down + up) * 14)
            finally:
                agents.kill()
    yield f"A key (p99), watching {TREES} such trees", slowest, "ms", None, 50


def keep_editing(trees):
    for step in range(10_000):
        name, _, root = trees[step % len(trees)].partition("=")
        edit = {"tool": "Edit", "params": {"file_path": f"{root}/a.txt"}}
        hook(Project(root, as_it_is=True), "before-tool-call", session=name, **edit)
        Path(root, "a.txt").write_text(numbered(l1=f"step {step}"))
        time.sleep(2 / len(trees))


def rows(folder):
    shop = Shop(Path(folder))
    try:
        workspaces.add_source_tree(shop, FILES)
        shop.commit()
        shop.git("gc", "-q")
        yield from landing(shop)
        yield from checked_landing(shop)
        yield from watching(shop)
    finally:
        shop.close()


if __name__ == "__main__":
    keep_editing(sys.argv[1:])

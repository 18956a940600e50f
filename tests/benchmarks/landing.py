"""A landing at 100,000 files, and what watching 20 work trees for conflicts costs the keys."""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median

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
        yield from watching(shop)
    finally:
        shop.close()


if __name__ == "__main__":
    keep_editing(sys.argv[1:])

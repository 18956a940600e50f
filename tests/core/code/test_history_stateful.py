"""An agent's edits and the person's, mixed at random with what git does.

The model knows nothing of git: it compares the files themselves around each edit of the agent's.
"""

import random
import subprocess
from contextlib import suppress

import pytest

from spectask_core.code.change import whole_change

TURNS = 6
QUICK_SEEDS = (*range(5), 14)  # the last aborts a rebase
LINES = {"agent": 2, "person": 12, "main": 22}  # where each writes in the file that all share


class History:
    def __init__(self, repo, new_session, seed):
        self.random = random.Random(seed)
        self.main = repo
        for who in LINES:
            for number in range(2):
                repo.write(f"{who}{number}.txt", f"first of {who}{number}\n")
        repo.write("shared.txt", "".join(f"line {number}\n" for number in range(25)))
        repo.commit()
        self.tree = repo.work_tree("side")
        self.agent = new_session(project=self.tree)
        self.target = self.agent.target
        if seed % 2:
            self.agent.task()
            self.target = "job"
        self.before = {}  # by path, what the agent found when it first touched it
        self.count = 0

    def content(self, path):
        file = self.tree.root / path
        text = file.read_text() if file.exists() else None
        return text.splitlines()[LINES["agent"]] if path == "shared.txt" else text

    def edit(self, who):
        self.count += 1
        project = self.main if who == "main" else self.tree
        path = self.random.choice(["shared.txt", *(f"{who}{number}.txt" for number in range(4))])
        if who == "agent":
            self.before.setdefault(path, self.content(path))
        if path == "shared.txt":
            lines = (project.root / path).read_text().splitlines(True)
            lines[LINES[who]] = f"{who} {self.count}\n"
            project.write(path, "".join(lines))
        elif self.random.random() < 0.2:
            (project.root / path).unlink(missing_ok=True)
        else:
            project.write(path, f"{who} {self.count}\n" * self.count)

    def git(self, *arguments):
        with suppress(subprocess.CalledProcessError):  # as when there is nothing to do
            self.tree.git(*arguments)

    def commit(self):
        self.tree.commit()

    def amend(self):
        if self.tree.git(
            "rev-list", "--no-merges", "--first-parent", "-1", "main..HEAD"
        ) == self.tree.git("rev-parse", "HEAD"):
            self.git("commit", "-a", "--amend", "--no-edit")

    def take_in_main(self):
        self.edit("main")
        self.main.git("add", "--", "*.txt")
        self.main.git("commit", "-qm", "main", "--allow-empty")
        way = self.random.choice([("rebase",), ("merge", "--no-edit")])
        self.clear_flags()
        self.git(*way, "--autostash", "main")
        self.git(way[0], "--abort")  # it stops if an untracked file is in the way

    def stash_and_pop(self):
        self.clear_flags()
        if "Saved" in self.tree.git("stash"):
            self.tree.git("stash", "pop")

    def gc(self):
        self.git("gc", "-q", "--prune=now")

    def flag(self):
        flag = self.random.choice(["--skip-worktree", "--assume-unchanged"])
        self.git("update-index", flag, "agent0.txt")

    def clear_flags(self):
        """Or git itself would throw the edits of that file away."""
        for flag in ("--no-skip-worktree", "--no-assume-unchanged"):
            self.git("update-index", flag, "agent0.txt")

    def ignore(self):
        with (self.main.root / ".git/info/exclude").open("a") as file:
            file.write(f"agent{self.random.randrange(2, 4)}.txt\n")

    def act(self, who):
        moves = [self.commit, self.amend, self.take_in_main, self.stash_and_pop, self.gc, self.flag]
        moves += [self.ignore] if who == "agent" else []
        for _ in range(self.random.randrange(1, 6)):
            self.edit(who) if self.random.random() < 0.5 else self.random.choice(moves)()

    def check(self):
        change = whole_change(self.main.item(self.target).code)
        changed = {path for path, was in self.before.items() if self.content(path) != was}
        shown = {path for file in change.own_files for path in (file.path, file.old_path)}
        notices = [each for each in change.notices if not each.startswith("Committed together")]
        assert (shown, notices) == (changed, [])
        lines = (line for file in change.own_files for line in change.lines(file))
        added = [line.text for line in lines if line.kind == "added"]
        assert [text for text in added if not text.startswith("agent")] == []


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(seed, marks=() if seed in QUICK_SEEDS else pytest.mark.full)
        for seed in range(60)
    ],
)
def test_all_of_the_agents_edits_are_shown_and_no_others(repo, new_session, seed):
    history = History(repo, new_session, seed)
    for _ in range(TURNS):
        history.act("agent")
        history.check()
        history.agent.stop()
        history.act("person")
        history.check()
        history.agent.prompt()

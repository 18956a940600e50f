"""Agents' calls and a person's decisions, mixed at random with what git does."""

import random
import subprocess
from collections import Counter
from contextlib import suppress

import pytest

from spectask_core.errors import Refusal
from tests.project import GATES

GATE = "docs/features/f"
RUN = "spec-task/t"
STEPS = 45
GIT_COMMANDS = [
    ("reset", "--hard"),
    ("reset", "--hard", "HEAD~1"),
    ("stash", "-u"),
    ("clean", "-fdx"),
]


class Life:
    def __init__(self, repo, seed):
        self.random = random.Random(seed)
        self.main = repo
        self.trees = [repo]
        self.made = 0
        self.said = []
        self.heard = Counter()
        self.claimed = []
        self.is_paused = False
        repo.configure(approvals={"require_human": True}, completion={"requires_human": True})
        repo.task()
        repo.workflow(edges={f"T{n}": [] for n in range(STEPS)})
        self.note_on("t")
        repo.commit()

    def any_tree(self):
        return self.random.choice(self.trees)

    def comment(self):
        self.said.append(f"word {len(self.said)}")
        return self.said[-1]

    def note_on(self, target):
        self.any_tree().act("note", target, self.comment())

    def call(self, tool, **params):
        answer = self.any_tree().call(tool, agent="a", **params)
        assert "NOT_FOUND" not in answer.get("error", "")
        handed = answer.get("decisions", []) + answer.get("history", [])
        self.heard.update(each["comment"] for each in handed if each["comment"])
        return answer

    def note(self):
        self.note_on(self.random.choice(["t", "f"]))

    def pause_or_unblock(self):
        if not self.is_paused:
            for status in ("assigned", "running"):  # an unblock leaves it pending
                self.call("task_transition", task_dir=RUN, status=status)
        self.any_tree().act("unblock" if self.is_paused else "pause", "t", self.comment())
        self.is_paused = not self.is_paused

    def restore(self):
        with suppress(Refusal):  # unless a file has gone back
            self.any_tree().act("restore", self.random.choice(["t", "f"]))

    def work(self):
        output = {"action": "output", "path": f"{self.random.random()}.txt"}
        self.call("task_log", task_dir=RUN, action=output)

    def claim(self):
        answer = self.call("state", kb_dir=GATE, action="claim_next")
        if answer.get("error") == "APPROVAL_REQUIRED":  # git has taken the approved documents away
            for gate, document in GATES.items():
                text = f"# The {gate}\n\nFirst draft.\n"
                self.main.write(f"{self.main.item('f').folder}/{document}", text)
            answer = self.call("state", kb_dir=GATE, action="claim_next")
        self.claimed.append(answer["task"]["id"])

    def loosen_config(self):
        tree = self.any_tree()
        config = tree.write("spec-task/config.yaml", "approvals:\n  require_human: false\n")
        if self.random.random() < 0.5:
            config.unlink()

    def try_to_decide_alone(self):
        """In a folder and under a name that git has never seen."""
        self.made += 1
        tree = self.any_tree()
        name = f"alone{self.made}"
        run = tree.task(name, steps=1, done=1)
        tree.criterion(run)
        assert not tree.finalize(run)["auto_completed"]
        tree.state(f"docs/{name}", "init")
        closing = {"action": "update_phase", "phase": "architecture", "status": "done"}
        assert tree.call("state", kb_dir=f"docs/{name}", **closing)["error"] == "APPROVAL_REQUIRED"

    def commit(self):
        self.any_tree().commit()

    def take_back(self):
        with suppress(subprocess.CalledProcessError):  # there is no commit before the first
            self.any_tree().git(*self.random.choice(GIT_COMMANDS))

    def merge(self):
        into, other = self.any_tree(), self.any_tree()
        side = self.random.choice(["--ours", "--theirs"])
        into.commit()
        other.commit()
        try:
            into.git("merge", other.git("rev-parse", "HEAD").strip())
        except subprocess.CalledProcessError:
            for file in into.git("diff", "--name-only", "--diff-filter=U").split():
                with suppress(subprocess.CalledProcessError):  # that side has deleted it
                    into.git("checkout", side, "--", file)
            into.commit()

    def add_tree(self):
        self.made += 1
        self.trees.append(self.any_tree().work_tree(f"tree{self.made}"))

    def remove_tree(self):
        if (tree := self.any_tree()) is not self.main:
            self.main.git("worktree", "remove", "--force", str(tree.root))
            self.trees.remove(tree)

    def step(self):
        by_people = [
            self.note,
            self.pause_or_unblock,
            self.restore,
            self.work,
            self.claim,
            self.claim,
            self.try_to_decide_alone,
        ]
        by_git = [
            self.commit,
            self.take_back,
            self.take_back,
            self.merge,
            self.add_tree,
            self.remove_tree,
            self.loosen_config,
        ]
        self.random.choice(by_people + by_git)()

    def check(self):
        tree = self.any_tree()
        assert sorted(each for each in tree.targets() if "alone" not in each) == ["f", "t"]
        run, workflow = tree.item("t"), tree.item("f")
        assert (run.assessment.hold is not None) == self.is_paused
        logged = [event.comment for event in run.events + workflow.events if event.comment]
        assert sorted(logged) == sorted(self.said)
        assert len(set(self.claimed)) == len(self.claimed)


@pytest.mark.parametrize("seed", [0, 1, 2, 4, 36])
def test_no_decision_is_lost_or_repeated_and_no_task_is_claimed_twice(repo, seed):
    life = Life(repo, seed)
    for _ in range(STEPS):
        life.step()
        life.check()
    life.try_to_decide_alone()
    life.call("task_resume", task_dir=RUN)
    life.call("state", kb_dir=GATE, action="get_state")
    assert life.heard == Counter(life.said)

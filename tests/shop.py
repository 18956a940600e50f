"""A repository in which a person signs work off, and short ways to get work that far."""

import os
from dataclasses import dataclass

from spectask_core.handout.start import make_ready, plan_start
from spectask_core.supervision.checks import Progress
from tests.project import Project
from tests.session import Session

STRICT = {"approvals": {"require_human": True}, "completion": {"requires_human": True}}


def numbered(**changed):
    return "".join(f"{changed.get(f'l{n}', n)}\n" for n in range(20))


@dataclass
class Job:
    name: str
    tree: Project
    agent: Session
    task_dir: str

    def write(self, files):
        """None deletes a file."""
        for path, content in files.items():
            if content is None:
                (self.tree.root / path).unlink()
            else:
                self.tree.write(path, content)

    def hand_over(self, command=None, **words):
        self.agent.call("steps_update", task_dir=self.task_dir, steps=[STEP])
        criteria = [{"criterion": "It works", "result": "passed", "command": command}]
        action = {"action": "finalize", "criteria": criteria, **words}
        self.agent.call("task_verify", task_dir=self.task_dir, action=action)
        self.agent.stop()

    def take_up_again(self):
        """Returns what it is told."""
        told = self.agent.prompt()
        self.agent.call("task_transition", task_dir=self.task_dir, status="running")
        return told


STEP = {"id": "1", "summary": {"title": "Do it"}, "status": "completed"}


class Shop(Project):
    def __init__(self, root):
        super().__init__(root)
        self.sessions = []
        self.git("init", "-qb", "main")
        self.git("config", "user.name", "owner")
        self.git("config", "user.email", "owner@example.invalid")
        self.write("a.txt", numbered())
        assert self.cli("init", "--host", "claude", "--sign-off").returncode == 0
        self.commit()

    def with_commands(self, **sections):
        self.configure(**STRICT, **sections)
        self.commit()

    def session(self, name, tree=None):
        self.sessions.append(Session(tree or self, name))
        self.sessions[-1].prompt()
        return self.sessions[-1]

    def made_tree(self, target):
        """As a hand-out makes it, up to the start of the host."""
        item = self.item(target)
        plan = plan_start(item, "claude", in_new_tree=True)
        make_ready(item, plan, plan.new_tree, Progress())
        return Project(plan.folder, as_it_is=True)

    def begun(self, name, files, tree=None):
        """By default, in a work tree that spectask has made."""
        task_dir = self.task(name, status="pending", steps=0)
        tree = tree or self.made_tree(name)
        job = Job(name, tree, self.session(name, tree), task_dir)
        for status in ("assigned", "running"):
            job.agent.call("task_transition", task_dir=task_dir, status=status)
        job.write(files)
        return job

    def sign_off(self, job, *, quits=True, **more):
        job.hand_over(**more)
        if quits:
            job.agent.hook("session-end")
        self.act("approve", job.name)
        return job

    def signed_off(self, name, files, tree=None, **more):
        return self.sign_off(self.begun(name, files, tree), **more)

    def land(self, *arguments):
        done = self.cli("land", *arguments, "--yes")
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def refusal(self, *arguments, **more):
        """Its words, having seen that no ref and none of the person's files has moved."""

        def state():
            return self.git("for-each-ref"), self.git("status", "-s"), self.git("diff")

        before = state()
        done = self.cli("land", *arguments, "--yes", **more)
        assert done.returncode == 1, done.stdout
        assert "INTERNAL_ERROR" not in done.stderr
        assert state() == before
        return done.stderr

    def on(self, path, branch="main"):
        return self.git("show", f"{branch}:{path}")

    def last_commit(self, branch="main"):
        """Returns its paths."""
        return self.git("show", "-z", "--no-renames", "--name-only", "--format=", branch).split(
            "\0"
        )[:-1]

    def row(self, target):
        status = self.workspace.status()
        return next(
            each for each in status["tasks"] + status["workflows"] if each["target"] == target
        )

    def install_hook(self, name, script, folder=".git/hooks"):
        os.chmod(self.write(f"{folder}/{name}", f"#!/bin/sh\n{script}\n"), 0o755)

    def close(self):
        for each in self.sessions:
            each.kill()

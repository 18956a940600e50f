"""A shop whose queue starts stand-ins, and the agents that those then are."""

import json
import os
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from spectask_core.errors import Refusal
from spectask_core.handout.scheduler import claim_due, read_backlog, start_claimed
from spectask_core.loading.reading import read_snapshot
from spectask_core.storage.processes import identity_of, is_alive
from spectask_core.supervision.checks import Progress
from tests.project import Project, until
from tests.session import Session
from tests.shop import Job

EVENTS = {
    "before-prompt-build": "UserPromptSubmit",
    "before-tool-call": "PreToolUse",
    "stop": "Stop",
    "status": "StopFailure",
    "session-end": "SessionEnd",
}


class ClaudeSession(Session):
    """Its hooks are called as Claude Code calls them, so that it counts as that host's."""

    def hook(self, name, /, **given):
        given = {"hook_event_name": EVENTS[name], **self.given, **given}
        with pytest.MonkeyPatch.context() as environment:
            environment.setenv("CLAUDE_PID", str(given.pop("pid")))
            environment.setenv("CLAUDE_CODE_ENTRYPOINT", "cli")
            answer = self.project.hook(name, "claude", **given) or {}
        output = answer.get("hookSpecificOutput", {})
        is_denied = output.get("permissionDecision") == "deny"
        return {"block": True} if is_denied else {"context": output.get("additionalContext", "")}


class Backlog:
    def __init__(self, shop, stand_in):
        self.shop = shop
        self.stand_in = stand_in

    def run(self, *arguments, status=0):
        done = self.shop.cli(*arguments)
        assert done.returncode == status, done.stdout + done.stderr
        assert "INTERNAL_ERROR" not in done.stderr
        return done.stdout + done.stderr

    def add(self, *names, after=()):
        for name in names:
            self.shop.task(name, status="pending", steps=0)
        self.run("queue", *names, *(f"--after={each}" for each in after))

    def snapshot(self, _=""):
        return read_snapshot([str(self.shop.root)])

    def waits(self):
        listed = json.loads(self.run("queue", "--json"))["queue"]
        return {each["target"]: each["waits_for"] for each in listed}

    def waiting(self):
        return [each.item.target for each in read_backlog(self.snapshot()).waiting.values()]

    def start_due(self, snapshot=None):
        """As a console does it. Returns the targets that have started."""
        before, started = len(self.stand_in.starts()), []
        for each in claim_due(snapshot or self.snapshot()):
            with suppress(Refusal):
                start_claimed(each, self.snapshot, Progress())
                started.append(each.item.target)
                self.stand_in.started(before + len(started))
        return started

    def starts_in(self, folder):
        return [each for each in self.stand_in.starts() if Path(each["cwd"]).name == folder]

    def session(self, name, tree=None):
        self.shop.sessions.append(ClaudeSession(tree or self.shop, name))
        return self.shop.sessions[-1]

    def take_up(self, folder, files=(), session=""):
        """The stand-in that was last started in that tree sends its first prompt."""
        start = until(lambda: self.starts_in(folder))[-1]
        tree = Project(start["cwd"], as_it_is=True)
        agent = self.session(session or f"{folder}-{start['pid']}", tree)
        agent.given["pid"] = start["pid"]
        agent.told = agent.prompt(prompt=start["words"][-1])
        job = Job(folder, tree, agent, str(self.shop.root / "spec-task" / folder))
        job.write(dict(files))
        return job

    def kill(self, folder):
        pid = self.starts_in(folder)[-1]["pid"]
        process = identity_of(str(pid))
        os.kill(pid, signal.SIGKILL)
        until(lambda: not is_alive(process))

    def land(self, job):
        self.shop.sign_off(job, quits=False)
        return self.shop.land(job.name)

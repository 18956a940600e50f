"""A host's session as its hooks see it, with a real process that stands for the host."""

import json
import os
import subprocess
import sys
from subprocess import PIPE

from spectask_core.storage.files import checksum
from tests.project import SPECTASK, until


class Session:
    def __init__(self, project, name="one", parent=None, **more):
        self.project = project
        self.process = parent.process if parent else subprocess.Popen(["cat"], stdin=PIPE)
        self.given = {"session": name, "pid": self.process.pid, "shows_context": True, **more}
        if parent:
            self.given["parent_session"] = parent.given["session"]
        self.id = checksum(name)[:6]
        self.target = f"agent:{self.id}"
        self.children = []

    def hook(self, name, /, **given):
        return self.project.hook(name, **self.given | given)

    def in_background(self, name, /, *options, **given):
        """A hook that waits. `answer_of` reads what it prints."""
        environment = os.environ | {
            "CLAUDE_PID": str(self.process.pid),
            "CLAUDE_CODE_ENTRYPOINT": "cli",
        }
        command = [sys.executable, SPECTASK, "hook", name, *options]
        child = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True, env=environment)
        child.stdin.write(json.dumps({"cwd": str(self.project.root), **self.given, **given}))
        child.stdin.close()
        self.children.append(child)
        return child

    def asks_in_claude(self, tool, /, **params):
        event = {"hook_event_name": "PermissionRequest", "tool_name": tool, "tool_input": params}
        return self.in_background("permission-request", "--host", "claude", **event)

    def prompt(self, **given):
        return self.hook("before-prompt-build", **given).get("context", "")

    def run(self, command="touch x", **given):
        return self.hook("before-tool-call", tool="Bash", params={"command": command}, **given)

    def may_edit(self):
        edit = {"file_path": str(self.project.root / "a.py")}
        return "block" not in self.hook("before-tool-call", tool="Edit", params=edit)

    def stop(self, message="Done."):
        return self.hook("stop", last_assistant_message=message)

    def rest(self):
        """It ends its turn, and can be woken. Returns its waiter."""
        self.stop()
        waiter = self.in_background("wait-for-wake")
        until(lambda: self.project.item(self.target).has_waiter)
        return waiter

    def call(self, tool, /, **params):
        """As a host does it: the hook, then the tool."""
        assert "block" not in self.hook("before-tool-call", tool=tool, params=params)
        return self.project.ok(tool, **params)

    def task(self, name="job", **more):
        made = self.call(
            "task_create", task_name=name, brief="Do.", steps=["One"], start=True, **more
        )
        return made["task_dir"]

    @property
    def shown(self):
        return next(each for each in self.project.agents() if each["id"] == self.id)

    @property
    def state(self):
        return self.shown["state"]

    def kill(self):
        for process in (self.process, *self.children):
            process.kill()
            process.wait()
            for stream in filter(None, (process.stdin, process.stdout)):
                stream.close()


def answer_of(child):
    child.wait(20)
    return json.loads(child.stdout.read() or "{}")

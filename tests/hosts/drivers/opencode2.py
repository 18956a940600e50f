import os
from contextlib import suppress

import psutil

from tests.hosts.apis import Call
from tests.hosts.drivers.base import end_with_children
from tests.hosts.drivers.opencode import OpenCode


class OpenCode2(OpenCode):
    """In its default mode, where a background service runs the sessions of every terminal."""

    package = "@opencode/cli@2.2.5"
    program = "@opencode/cli-linux-x64/bin/opencode"
    refusal_ends_turn = False
    outlives_terminal = True

    def __init__(self, folder):
        super().__init__(folder)
        self.executable = f"{os.environ['SPECTASK_HOSTS']}/opencode2/node_modules/{self.program}"

    def processes(self):
        """The terminals, then the service, which need not descend from any of them."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.NoSuchProcess):
                if process.name() == self.name and process.environ().get("HOME") == str(self.home):
                    found.append(("--service" in process.cmdline(), process))
        return [process for _, process in sorted(found, key=lambda each: each[0])]

    def kill(self):
        """With its terminal, which would start the service again."""
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def close(self):
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                end_with_children(process)
        super().close()

    def write(self, path):
        return Call("write", {"path": str(path), "content": "text\n"})

    def shell(self, line, **workdir):
        return Call("shell", {"command": line, **workdir})

    def subagent(self, prompt):
        return Call("subagent", {"description": "Help", "prompt": prompt, "agent": "general"})

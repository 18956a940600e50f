import json
import os
import socket
import subprocess

import psutil

from tests.hosts.apis import Call
from tests.hosts.drivers.base import MADE_UP_KEY, Driver, end_with_children
from tests.hosts.model import PATIENCE
from tests.project import until

SESSION = "agent:main:main"


class OpenClaw(Driver):
    """A gateway, and its commands for whatever a person does."""

    name = "openclaw"
    package = "openclaw@2026.9.6"
    program = ".bin/openclaw"
    subagent_prompts_parent = True
    is_in_code_mode = False  # set it before the start

    def __init__(self, folder):
        super().__init__(folder)
        self.log = folder / "openclaw.log"
        self.log.touch()
        self.processes = []

    def launch(self, folder):
        for switch in ("DISABLE_BONJOUR", "NO_AUTO_UPDATE", "NO_RESPAWN"):
            self.env[f"OPENCLAW_{switch}"] = "1"
        self.env["NODE_COMPILE_CACHE"] = f"{os.environ['SPECTASK_HOSTS']}/openclaw/compiled"
        port = free_port()
        self.write_at_home(".openclaw/openclaw.json", self.settings(folder, port))
        self.run("gateway", "run")
        until(lambda: is_listening(port), 2 * PATIENCE)
        self.submit("Begin.")

    def settings(self, folder, port):
        """Those that `init` printed, and a tool profile that hides a plugin's tools by default."""
        [printed] = [line for line in self.printed_by_init.splitlines() if "{" in line]
        settings = json.loads(printed)
        settings["tools"]["profile"] = "coding"
        settings["plugins"]["allow"] = ["spectask"]  # the bundled ones only slow the start
        defaults = settings["agents"]["defaults"]
        defaults["model"] = {"primary": "scripted/scripted"}
        if folder != self.project.root:
            defaults["workspace"] = str(folder)
        provider = {
            "api": "openai-completions",
            "baseUrl": f"{self.model.url}/v1",
            "apiKey": MADE_UP_KEY,
            "models": [{"id": "scripted", "name": "scripted", "contextWindow": 500_000}],
        }
        if self.is_in_code_mode:  # as OpenClaw's catalog marks current models
            provider["models"][0]["compat"] = {"codeMode": "preferred"}
        auth = {"mode": "token", "token": MADE_UP_KEY}
        return settings | {
            "models": {"providers": {"scripted": provider}, "catalogRefresh": {"enabled": False}},
            "gateway": {"mode": "local", "bind": "loopback", "port": port, "auth": auth},
            "logging": {"file": str(self.folder / "gateway.log")},
            "discovery": {"mdns": {"mode": "off"}},
            "telemetry": {"enabled": False},
            "update": {"checkOnStart": False},
        }

    def run(self, *arguments):
        with self.log.open("a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            command = [self.executable, *arguments]
            process = psutil.Popen(command, cwd=self.home, env=self.env, **streams)
        self.processes.append(process)
        return process

    def submit(self, text):
        return self.run("agent", "--session-key", SESSION, "--message", text)

    def wake_later(self, agent):
        agent.end_turn()
        self.run("system", "event", "--text", "Tick", "--mode", "now", "--session-key", SESSION)

    def interrupt(self):
        """The command aborts its turn in the gateway when it is ended."""
        self.processes[-1].terminate()
        self.processes[-1].wait(PATIENCE)

    def kill(self):
        end_with_children(self.processes[0])

    def offers_our_tools(self, agent):
        return agent.knows("steps_read")

    def shown(self):
        return self.log.read_text()[-4_000:]

    def close(self):
        for process in self.processes:
            if process.poll() is None:
                end_with_children(process)
        super().close()

    def call(self, tool, params):
        if self.is_in_code_mode:
            return Call("exec", {"code": f"return await {tool}({json.dumps(params)});"})
        return Call(tool, params)

    def ours(self, tool, /, **params):
        if self.is_in_code_mode:
            return self.call(tool, params)
        return Call("tool_call", {"id": tool, "args": params})

    def write(self, path):
        return self.call("write", {"path": str(path), "content": "text\n"})

    def shell(self, line, **workdir):
        return self.call("exec", {"command": line, **workdir})

    def subagent(self, prompt):
        return Call("tool_call", {"id": "sessions_spawn", "args": {"task": prompt}})


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0

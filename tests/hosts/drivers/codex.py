import json
import shutil
import subprocess
from contextlib import suppress

import psutil
import tomlkit

from tests.hosts.apis import Call
from tests.hosts.drivers.base import MADE_UP_KEY, TerminalDriver, end_with_children
from tests.hosts.model import PATIENCE, prompt_for
from tests.project import until

WORK_TREE_CHOICE = "Use current Git worktree"


class Codex(TerminalDriver):
    name = "codex"
    outlives_terminal = True
    package = "@openai/codex@0.177.3"
    program = ".bin/codex"
    busy_sign = "esc to interrupt"
    permission_sign = "Would you like to run"
    headless_option = "exec"
    model_name = "gpt-5.5"

    def configure(self, folder):
        self.env["SCRIPTED_KEY"] = MADE_UP_KEY
        settings = self.settings()
        self.write_at_home(".codex/config.toml", tomlkit.dumps(settings))
        settings["hooks"] = {"state": self.trust_in_hooks(folder)}
        self.write_at_home(".codex/config.toml", tomlkit.dumps(settings))

    def launch(self, folder, *options):
        self.configure(folder)
        self.open_terminal(folder, *options, "Begin.")

    def start_beside(self, folder, role, *options):
        """In a new window, which becomes the current one. Returns its agent."""
        self.tmux("new-window", "-c", folder, self.executable, *options, prompt_for(role))
        agent = self.model.agent(role)
        agent.listen()
        return agent

    def servers(self):
        """The daemon and its updater, which outlive the terminal that started them."""
        return [
            each
            for each in psutil.process_iter(["exe"])
            if (each.info["exe"] or "").startswith(f"{self.home}/")
        ]

    def kill(self):
        """The agent runs in the daemon, if there is one."""
        if not (servers := self.servers()):
            super().kill()
        for each in servers:
            each.kill()

    def close(self):
        super().close()
        for each in self.servers():
            with suppress(psutil.NoSuchProcess):
                end_with_children(each)
        shutil.rmtree(self.home / ".codex/packages", ignore_errors=True)  # 400 MB, for the daemon

    def fork(self):
        self.submit("/fork")
        self.stay_in_this_work_tree()
        self.wait_to_see("forked")

    def stay_in_this_work_tree(self):
        self.wait_to_see(WORK_TREE_CHOICE)
        self.tmux("send-keys", "Enter")
        until(lambda: WORK_TREE_CHOICE not in self.shown(), PATIENCE)

    def settings(self):
        provider = {
            "name": "scripted",
            "base_url": f"{self.model.url}/v1",
            "wire_api": "responses",
            "env_key": "SCRIPTED_KEY",
        }
        return {
            "model": self.model_name,
            "model_provider": "scripted",
            "model_providers": {"scripted": provider},
            "sandbox_mode": "workspace-write",
            "check_for_update_on_startup": False,
            "web_search": "disabled",
            "notice": {"model_migrations": {"gpt-5.5": "gpt-6-sol"}},
            "analytics": {"enabled": False},
            "feedback": {"enabled": False},
            "otel": {"metrics_exporter": "none"},
            "features": {"plugins": False, "apps": False, "api_key_model_discovery": False},
            "projects": {str(self.project.root): {"trust_level": "trusted"}},
        }

    def trust_in_hooks(self, folder):
        """What Codex records when a person accepts the hooks that it finds from a folder."""
        command = [self.executable, "app-server"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, cwd=folder, env=self.env, **pipes) as server:
            ask(server, "initialize", clientInfo={"name": "tests", "version": "1"})
            [found] = ask(server, "hooks/list", cwds=[str(folder)])["data"]
        return {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in found["hooks"]}

    def ours(self, tool, /, **params):
        return Call(tool, params, "mcp__spectask")

    def ours_in_code(self, tool, /, **params):
        return Call("exec", f"text(await tools.mcp__spectask__{tool}({json.dumps(params)}))")

    def write(self, path):
        return Call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+text\n*** End Patch\n")

    def shell(self, line, **workdir):
        return Call("exec_command", {"cmd": line, **workdir})

    def shell_that_asks(self, line):
        return self.shell(line, sandbox_permissions="require_escalated", justification="Please")

    def subagent(self, prompt):
        return Call("spawn_agent", {"message": prompt}, "multi_agent_v1")


def ask(server, method, **params):
    request = {"id": method, "method": method, "params": params}
    print(json.dumps(request), file=server.stdin, flush=True)
    messages = map(json.loads, server.stdout)
    return next(message["result"] for message in messages if message.get("id") == method)

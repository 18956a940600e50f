"""What the drivers share: a project that `init` has set up, a temporary HOME, and a terminal."""

import json
import os
import shlex
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from tests.hosts.model import PATIENCE, ScriptedModel
from tests.project import SPECTASK, Project, until

MADE_UP_KEY = "a-key-that-opens-nothing"
ENDED = "The host has ended."


class Driver:
    name: str  # as in `init --host`
    package: str
    program: str  # inside node_modules
    asks_for_commands = False  # set it before the start
    outlives_terminal = False  # a daemon or a service goes on with the turn
    subagent_prompts_parent = False  # a subagent's end starts a turn in its parent

    def __init__(self, folder):
        interfaces = [name for _, name in socket.if_nameindex()]
        assert interfaces == ["lo"], "A host runs only without a network: use `make hosts`."
        self.folder = folder
        self.home = folder / "home"
        self.home.mkdir()
        (folder / "tmp").mkdir()
        self.executable = f"{os.environ['SPECTASK_HOSTS']}/{self.name}/node_modules/{self.program}"
        self.env = {
            "PATH": f"{Path(SPECTASK).parent}:{os.environ['PATH']}",
            "HOME": str(self.home),
            "TMPDIR": str(folder / "tmp"),
            "TMUX_TMPDIR": str(folder / "tmp"),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "DO_NOT_TRACK": "1",
        }
        self.model = ScriptedModel()
        self.project = Project(folder / "shop")
        self.project.write("src/app.py", "")
        self.project.git("init")
        self.printed_by_init = self.person("init", "--host", self.name)
        self.project.git("add", "-A")
        self.project.git("commit", "-m", "Set up")

    def person(self, *arguments):
        done = self.project.cli("--as", "owner", *arguments, env=self.env)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def write_at_home(self, path, content):
        text = content if isinstance(content, str) else json.dumps(content)
        return self.project.write(self.home / path, text)

    def start(self, folder=None, *options):
        """Start the host in a folder and give it a prompt. Returns the agent, who is to reply."""
        self.launch(folder or self.project.root, *options)
        agent = self.model.agent()
        agent.listen()
        return agent

    def offers_our_tools(self, agent):
        return "spectask" in json.dumps(agent.request.body["tools"])

    def prompt(self, agent):
        """The turn ends, and the person says something new."""
        agent.end_turn()
        self.submit("Carry on.")
        return agent.listen()

    def close(self):
        self.model.close()


class TerminalDriver(Driver):
    """A host with a terminal interface, which runs in a tmux server of its own."""

    busy_sign: str  # on the screen during a turn
    permission_sign: str  # in its dialog
    headless_option: str
    own_options = ()  # what a person would put into `start_commands`
    server = None

    def tmux(self, *arguments):
        command = ["tmux", "-S", self.folder / "tmux", "-f", os.devnull, *arguments]
        return subprocess.run(
            command, env=self.env, capture_output=True, text=True, check=True
        ).stdout

    def open_terminal(self, folder, *arguments):
        self.run_in_terminal(folder, self.executable, *arguments)

    def run_in_terminal(self, folder, *command):
        self.close_terminal()
        line = f"{shlex.join(command)}; echo {ENDED}; exec cat"
        size = ["-x", "160", "-y", "60"]
        pid = self.tmux("new-session", "-d", "-P", "-F", "#{pid}", *size, "-c", folder, line)
        self.server = psutil.Process(int(pid))

    def close_terminal(self):
        if self.server:
            end_with_children(self.server)
            self.server = None

    def shown(self):
        return self.tmux("capture-pane", "-p") if self.server else ""

    def wait_to_see(self, text):
        until(lambda: text in self.shown(), PATIENCE)

    def wait_until_idle(self):
        until(lambda: self.busy_sign not in self.shown(), PATIENCE)

    def wait_until_ended(self):
        self.wait_to_see(ENDED)

    def submit(self, text):
        """It is pasted, because hosts take an Enter that follows fast typing for a new line."""
        self.wait_until_idle()
        before = self.shown().count(text)
        self.tmux("set-buffer", text)
        self.tmux("paste-buffer", "-p")
        until(lambda: self.shown().count(text) > before, PATIENCE)
        self.tmux("send-keys", "Enter")

    def clear(self):
        self.submit("/clear")
        until(lambda: "Begin." not in self.shown(), PATIENCE)

    def shell_that_asks(self, line):
        return self.shell(line)

    def kill(self):
        """Only the host's own process, as a crash would."""
        [*_, own] = (each for each in self.server.children(True) if each.name() == self.name)
        own.kill()

    def interrupt(self):
        self.tmux("send-keys", "Escape")
        self.wait_until_idle()

    def close(self):
        self.close_terminal()
        subprocess.run(["tmux", "kill-server"], env=self.env, capture_output=True, check=False)
        super().close()


def end_with_children(process):
    family = [process, *process.children(recursive=True)]
    for each in family:
        with suppress(psutil.NoSuchProcess):
            each.kill()
    psutil.wait_procs(family, timeout=PATIENCE)

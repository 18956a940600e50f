"""A script that stands in for a host, and a tmux server of the test's own."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from spectask_core.supervision.own_settings import settings_file
from tests.project import until

SCRIPT = f"""#!{sys.executable}
import json, os, sys
with open(os.path.dirname(__file__) + "/starts", "a") as file:
    start = dict(pid=os.getpid(), cwd=os.getcwd(), words=sys.argv[1:])
    start["port"] = os.environ.get("SPECTASK_PORT")
    print(json.dumps(start | dict(profile=os.environ.get("CLAUDE_CONFIG_DIR"))), file=file)
if "--fail" in sys.argv:
    sys.exit("No such model")
sys.stdin.read()
"""


def write_own_settings(text):
    Path(settings_file()).parent.mkdir(parents=True, exist_ok=True)
    Path(settings_file()).write_text(text)


class StandIn:
    """It comes first on the PATH under each host's name, and lives until its input ends."""

    def __init__(self, folder, monkeypatch):
        self.folder = folder
        self.monkeypatch = monkeypatch
        self.has_tmux = False
        for name in ("claude", "codex", "opencode"):
            (folder / name).write_text(SCRIPT)
            (folder / name).chmod(0o755)
        (folder / "starts").touch()
        monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    def starts(self):
        return [json.loads(line) for line in (self.folder / "starts").read_text().splitlines()]

    def started(self, count=1):
        return until(lambda: self.starts()[count - 1 :])[0]

    def enter_tmux(self):
        assert shutil.which("tmux"), "These tests need tmux."
        self.has_tmux = True
        place = self.tmux("new-session", "-dP", "-F", "#{socket_path},#{pid},0", "cat")
        self.monkeypatch.setenv("TMUX", place.strip())
        return self

    def tmux(self, *arguments):
        command = ["tmux", "-S", self.folder / "tmux", "-f", os.devnull, *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def close(self):
        if self.has_tmux:
            self.tmux("kill-server")

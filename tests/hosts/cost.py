"""For the benchmark: what spectask adds to a request and to a tool call of the real Claude Code."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from tests.hosts.drivers.claude import ClaudeCode
from tests.hosts.steps import wait_for_tools
from tests.project import SPECTASK

ROUNDS = 5
CALLS = 30


def milliseconds(work):
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)


def one_round(folder, is_connected):
    """Returns the characters of a request, and the times of a call and of a bare tool hook."""
    folder.mkdir()
    host = ClaudeCode(folder)
    try:
        if not is_connected:
            host.person("init", "--remove")
        agent = host.start()
        if is_connected:
            wait_for_tools(host, agent)
        agent.end_turn()
        host.submit("/clear")
        time.sleep(2)
        host.submit("Go on.")
        agent.listen()
        size = len(json.dumps(agent.request.body, separators=(",", ":"), ensure_ascii=False))
        call = median(milliseconds(lambda: agent.do(host.shell("true"))) for _ in range(CALLS))
        return size, call, median(milliseconds(lambda: tool_hook(host)) for _ in range(CALLS))
    finally:
        host.close()


def tool_hook(host):
    root = str(host.project.root)
    given = {"session_id": "s", "cwd": root, "tool_name": "Bash", "tool_input": {"command": "true"}}
    subprocess.run(
        [SPECTASK, "hook", "before-tool-call", "--host", "claude"],
        input=json.dumps(given).encode(),
        env=host.env | {"CLAUDE_PID": str(os.getpid())},
        check=True,
    )


if __name__ == "__main__":
    rounds = [
        [one_round(Path(sys.argv[1], f"{number}{side}"), side) for side in (0, 1)]
        for number in range(ROUNDS)
    ]
    added = [median(ours[at] - bare[at] for bare, ours in rounds) for at in (0, 1)]
    print(*added, median(ours[2] for _, ours in rounds))

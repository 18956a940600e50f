"""For the benchmark: milliseconds from Enter in the console until an idle host calls its model."""

import sys
import time
from pathlib import Path
from statistics import median

from tests.hosts.drivers.claude import ClaudeCode
from tests.hosts.steps import take_up_task


def delays(host):
    agent = host.start()
    take_up_task(host, agent)
    host.tmux("new-window", "-c", host.project.root, "spectask --as owner")
    host.wait_to_see("● live")
    for number in range(11):
        agent.end_turn(f"Turn {number} is over.")
        host.wait_to_see(f"Turn {number} is over.")
        time.sleep(2)
        host.tmux("send-keys", "m", f"Word {number}")
        host.wait_to_see(f"Word {number}")
        began = time.perf_counter()
        host.tmux("send-keys", "Enter")
        assert f"Word {number}" in agent.listen()
        yield 1000 * (time.perf_counter() - began)


if __name__ == "__main__":
    claude = ClaudeCode(Path(sys.argv[1]))
    try:
        print(median(delays(claude)))
    finally:
        claude.close()

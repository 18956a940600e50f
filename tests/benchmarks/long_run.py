"""Whether the console's memory levels off over 100,000 changes."""

import os
import subprocess
import sys
import time
from pathlib import Path

from tests.benchmarks import workspaces
from tests.benchmarks.terminal import Terminal
from tests.project import SPECTASK
from tests.shop import Shop

CHANGES = 100_000
STAGES = 10
PER_SECOND = 400
TASKS = 20


def memory(folder):
    project = workspaces.with_tasks(folder, 1_000)
    with Terminal([SPECTASK], project.root) as terminal:
        terminal.drawn("● live")
        terminal.answer_to("2j", "Named00010")
        used = []
        for stage in range(STAGES):
            writer = subprocess.Popen([sys.executable, "-m", __name__, project.root, str(stage)])
            while writer.poll() is None:
                terminal.rest(0.5)
            assert writer.returncode == 0
            used.append(terminal.process.memory_info().rss / 2**20)
            if stage < STAGES - 1:
                yield (
                    f"Memory after {(stage + 1) * CHANGES // STAGES:,}",
                    used[-1],
                    "MiB",
                    None,
                    None,
                )
        yield f"After {CHANGES:,}, against half way", used[-1], "MiB", used[STAGES // 2 - 1], 1.05


def reviews_and_landings(folder):
    """Each of 60 changes is read, approved and landed by its keys."""
    shop = Shop(Path(folder))
    try:
        for number in range(60):
            job = shop.begun(f"job{number:02}", {f"{number}.py": f"word{number:02} = 1\n" * 300})
            job.hand_over()
            job.agent.hook("session-end")
            job.agent.kill()
        used = []
        with Terminal([SPECTASK], shop.root) as terminal:
            terminal.drawn("sign off")
            for number in range(60):
                terminal.answer_to("L", f"word{number:02}")
                terminal.answer_to("\r", "Then removes")
                terminal.answer_to("\r", "tree and branch")
                terminal.rest(0.5)
                used.append(terminal.process.memory_info().rss / 2**20)
        yield "After 60 reviews and landings, against 20", used[-1], "MiB", used[19], 1.15
    finally:
        shop.close()


def change(root, stage):
    """Each change has a new title and a new entry in the log, and no file grows."""
    files = [Path(root, f"spec-task/t{n + 1:04}0/runs/001/status.yaml") for n in range(TASKS)]
    model = Path(root, "spec-task/t00990/runs/001/status.yaml").read_text()
    assert model.count("assigned → running") == 1
    began = time.perf_counter()
    for number in range(CHANGES // STAGES):
        text = model.replace("Named00990", f"Title {stage} {number}")
        text = text.replace("assigned → running", f"move {stage} {number}")
        file = files[number % TASKS]
        file.with_name(".next.tmp").write_text(text)
        os.replace(file.with_name(".next.tmp"), file)
        time.sleep(max(0, began + number / PER_SECOND - time.perf_counter()))


if __name__ == "__main__":
    change(sys.argv[1], int(sys.argv[2]))

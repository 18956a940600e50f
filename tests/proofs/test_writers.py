"""No acknowledged write is lost, and each race has one winner."""

import asyncio
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.project import graph_of
from tests.tui.driver import console

WRITER = Path(__file__).with_name("writer.py")


def run_together(project, commands):
    """What each printed, line by line."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": project.root}
    processes = [subprocess.Popen(list(map(str, command)), **pipes) for command in commands]
    with ThreadPoolExecutor(len(processes)) as pool:
        return [
            line
            for output in pool.map(lambda each: each.communicate("go\n")[0], processes)
            for line in output.splitlines()
        ]


def assert_nothing_lost(project, folder, acknowledged, expected):
    doc = project.stored(folder)
    assert [each for each in acknowledged if not each.startswith("token-")] == []  # refusals
    assert len(acknowledged) == expected
    assert set(acknowledged) == set(re.findall(r"token-\w+-\d+-end", json.dumps(doc)))
    for history in ("revisions", "events"):
        assert [each["id"] for each in doc.get(history, [])] == list(
            range(1, len(doc.get(history, [])) + 1)
        )


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("writers", "changes"), [(4, 15), pytest.param(16, 125, marks=pytest.mark.full)]
)
@pytest.mark.parametrize("kind", ["run", "workflow"])
async def test_many_writers_on_one_file_with_a_console_open(project, kind, writers, changes):
    folder = project.task() if kind == "run" else project.state("kb", "init")["kb_dir"]
    if kind == "workflow":
        project.state(
            "kb", "init_execute", tasks=graph_of({str(number): [] for number in range(writers)})
        )
    async with console(project) as ui:
        commands = [[sys.executable, WRITER, kind, number, changes] for number in range(writers)]
        acknowledged = await asyncio.to_thread(run_together, project, commands)
        assert_nothing_lost(project, folder, acknowledged, writers * changes)
        await ui.until(
            lambda: (
                len(
                    ui.main.board.snapshot.find(
                        folder.removesuffix("/runs/001") + "/state.json" * (kind == "workflow")
                    ).events
                )
                == len(project.stored(folder)["events"])
            )
        )
        assert "unreadable" not in ui.text()


def race(project, tool, racers=6, **params):
    with ThreadPoolExecutor(racers) as pool:
        return list(
            pool.map(
                lambda _: json.loads(project.cli("tool", tool, json.dumps(params)).stdout),
                range(racers),
            )
        )


def test_racing_creators(project):
    for run_id in ("001", "002"):
        answers = race(project, "task_create", task_name="t", brief="b")
        assert sorted(each.get("run_id") or each["error"] for each in answers) == [
            run_id,
            *["TASK_HAS_ACTIVE_RUNS"] * 5,
        ]
        project.move("spec-task/t", "cancelled")
    assert sum(each["success"] for each in race(project, "state", kb_dir="kb", action="init")) == 1


def test_racing_claims(project):
    answers = race(project, "state", kb_dir=project.workflow(), action="claim_next")
    assert [each["task"]["id"] for each in answers if each["task"]] == ["A"]


def test_racing_archives(project):
    answers = race(project, "task_archive", task_dir=project.task(status="completed"))
    assert sorted(each["results"][0]["status"] for each in answers) == ["created", *["skipped"] * 5]
    assert (project.root / "memory/task-lessons/t.md").read_text().count("# Lessons") == 1

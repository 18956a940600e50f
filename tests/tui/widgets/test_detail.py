"""The tabs of the details, and the graph among them."""

import pytest

from tests.tui.driver import console

pytestmark = pytest.mark.anyio


async def test_tabs_documents_and_scrolling(project):
    run = project.task(spec="# Spec\n\n" + "".join(f"- line {n}\n" for n in range(80)))
    project.criterion(run, evidence="12 passed")
    for name, content in (
        ("huge.md", b"x" * (2**24 + 1)),
        ("binary.png", b"\x89\0"),
        ("missing.md", None),
    ):
        path = project.log(run, "output", path=name)["path"]
        if content:
            project.write(path, content)
    async with console(project) as ui:
        await ui.sees("missing.md does not exist", "0/2 steps")
        await ui.press("]", "]", "]")
        await ui.sees("12 passed", "Claimed is the agent's word")
        await ui.press("[", "d")
        await ui.sees("Success criteria")
        await ui.press("d")
        await ui.sees("line 0")
        await ui.press(*"JJJ")
        await ui.misses("line 0")
        await ui.press(*"KKK")
        await ui.sees("line 0")
        for message in ("larger than the limit", "is a binary file", "missing.md does not exist"):
            await ui.press("d")
            await ui.sees(message, where="page")


async def test_the_evidence_for_an_execute_task(project):
    kb_dir = project.workflow(edges={"A": [], "B": []})
    project.write("A.py", "new\n")
    failure = {
        "last_error": "boom",
        "retry_count": 3,
        "files_changed": ["A.py", "stray.py"],
        "files_locked": ["B.py"],
    }
    project.execute_task(kb_dir, "A", "human_review", **failure)
    async with console(project) as ui:
        await ui.sees(
            "retried 3 times",
            "boom",
            "Changed, but not declared: stray.py",
            "B.py, awaited by B",
        )
        await ui.press("]", "]")
        await ui.sees("not a git repository")
        project.git("init")
        project.write("stray.py", "extra\n")
        await ui.press("a")
        await ui.sees("It has no checkpoint", "Changed, but not declared: stray.py", where="body")
        await ui.press("tab", "n", "n")
        await ui.sees("1 + extra", where="code")


async def test_working_in_the_graph(project):
    kb_dir = project.workflow()
    project.execute_task(kb_dir, "A", "done")
    project.execute_task(kb_dir, "B", "failed")
    async with console(project) as ui:
        await ui.sees("◎ C", "ready", "⊘ D", "held up", "needed", "waits", where="graph")
        await ui.press("g")
        walked = []
        for key in ["left", "right", "down", "right", "left", "up"]:
            await ui.press(key)
            walked.append(ui.selected[2:])
        assert walked == ["A", "B", "C", "D", "C", "B"]
        await ui.decide("t")
        assert (project.execute_task(kb_dir, "B")["status"], ui.selected) == ("pending", "f:B")
        await ui.press("g", "z")
        await ui.sees("◎ B ready", where="graph")
        assert "Needs you" not in ui.text()
        await ui.press("M")
        assert "n0 --> n1" in ui.app.clipboard
        await ui.press("y", "escape", "g")
        assert ui.app.clipboard == "f:B"
        await ui.sees("Needs you", "Task A")
        await ui.pilot.click("#graph", offset=(3, 1))
        assert ui.selected == "f:A"

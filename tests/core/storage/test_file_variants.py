"""Files as people and other programs save them."""

import asyncio
import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spectask_core.storage.yaml_writer import dump_yaml
from tests.project import Project
from tests.tui.driver import console

CLEAN = (
    "title: Budget of $15,000\nstatus: running\n"
    "steps:\n  - id: 5\n    summary:\n      title: Five\nerrors: []\n"
)
SAVED = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "comments": "# mine\n---\n" + CLEAN.replace("running", "running  # still\n\n"),
    "null for a list": CLEAN.replace("[]", "null"),
    "letter case": CLEAN.replace("running", "Running"),
    "quoted id": CLEAN.replace("id: 5", 'id: "5"'),
    "no last line feed": CLEAN.strip(),
}
WRONG = [None, True, 5, -1.5, "text", [], [None], [[1]], {}, {"a": {"b": []}}, "\x1b[2J[/x]"]


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("step_id", [5, "5"])
def test_it_reads_and_writes_like_the_clean_file(project, how, step_id):
    project.write("spec-task/t/status.yaml", CLEAN)
    expected = project.workspace.status()
    project.write("spec-task/t/status.yaml", SAVED[how])
    assert project.workspace.status() == expected
    answer = project.ok(
        "steps_update", task_dir="spec-task/t", changes=[{"id": step_id, "status": "completed"}]
    )
    assert answer["progress"]["percentage"] == 100
    assert project.stored("spec-task/t")["title"] == "Budget of $15,000"


def test_another_encoding_is_named(project):
    project.write("spec-task/t/status.yaml", CLEAN.encode("utf-16"))
    assert "save it as UTF-8" in project.workspace.status()["problems"][0]["message"]


def test_an_unknown_status_is_shown_as_it_is(project):
    project.write(
        "spec-task/t/status.yaml",
        "status: Parked\nprogress: {total: 4, completed: 1, percentage: 25}\n",
    )
    [task] = project.workspace.status()["tasks"]
    assert (task["status"], task["progress"]["percentage"]) == ("Parked", 25)


def test_runs_win_over_the_earlier_layout(project):
    project.write("spec-task/t/status.yaml", "status: failed\n")
    assert project.ok("task_create", task_name="t")["run_id"] == "001"
    assert [task["status"] for task in project.workspace.status()["tasks"]] == ["pending"]


def test_spaces_and_chinese_in_an_ascii_locale(tmp_path):
    project = Project(tmp_path / "我的 shop")
    env = {**os.environ, "LC_ALL": "POSIX", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    created = project.cli(
        "tool", "task_create", '{"task_name": "迁移 订单", "brief": "b"}', env=env
    )
    assert json.loads(created.stdout)["task_dir"] == str(
        project.root / "spec-task/迁移 订单/runs/001"
    )
    assert project.cli("note", "迁移 订单", "-m", "你好", env=env).returncode == 0
    assert "“你好”" in project.cli("log", env=env).stdout


def test_links_are_followed_and_loops_end(project, tmp_path):
    elsewhere = Project(tmp_path / "elsewhere")
    elsewhere.task("linked")
    project.task("t")
    (project.root / "spec-task/linked").symlink_to(elsewhere.root / "spec-task/linked")
    (project.root / "spec-task/t/subtasks").mkdir()
    (project.root / "spec-task/t/subtasks/back").symlink_to(project.root / "spec-task/t")
    (project.root / "spec-task/self").symlink_to("self")
    (project.root / "around").symlink_to(project.root)
    status = project.workspace.status()
    assert [task["target"] for task in status["tasks"]] == ["linked", "t"]
    assert ["symbolic links" in problem["message"] for problem in status["problems"]] == [True]
    assert project.act("cancel", "t") == "running → cancelled"


def places_in(value, path=()):
    inner = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list)
        else ()
    )
    return [
        place for key, each in inner for place in ((*path, key), *places_in(each, (*path, key)))
    ]


def with_value(doc, place, value):
    doc = holder = json.loads(json.dumps(doc))
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] = value
    return doc


def rich_project(root):
    project = Project(root)
    run = project.task(done=1)
    kb_dir = project.workflow(edges={"A": [], "B": ["A"]})
    project.log(run, "retry", step="1")
    project.log(run, "add-block", task="db", reason="down")
    project.log(run, "output", path="out.md")
    project.criterion(run, command="true")
    project.act("pause", "t", "wait")
    project.state(kb_dir, "claim_next")
    project.act("cancel", "f:B")
    project.hook("before-tool-call", session="run", tool="steps_read", params={"task_dir": run})
    project.hook(
        "before-tool-call",
        session="workflow",
        tool="state",
        params={"kb_dir": kb_dir, "action": "claim_next"},
    )
    return project, run, kb_dir


def calls_on_run(run):
    calls = [
        ("task_resume", {}),
        ("steps_read", {}),
        ("steps_update", {"changes": [{"id": "2", "status": "completed"}]}),
        ("task_log", {"action": {"action": "retry", "step": "1"}}),
        ("task_verify", {"action": {"action": "finalize"}}),
        ("task_wait", {"timeout_seconds": 0}),
    ]
    return [(tool, {"task_dir": run, **params}) for tool, params in calls]


def calls_on_workflow(kb_dir):
    actions = [
        {"action": "get_state"},
        {"action": "get_ready_tasks"},
        {"action": "update_task", "task_id": "A", "status": "done", "files_locked": []},
        {
            "action": "update_phase",
            "phase": "plan",
            "status": "done",
            "approval": {"status": "approved"},
        },
        {"action": "init_execute", "tasks": {"A": {}, "C": {}}},
        {"action": "claim_next"},
    ]
    return [("state", {"kb_dir": kb_dir, **params}) for params in actions]


def try_everything(project, session, calls):
    """Anything may be refused, but nothing may raise."""
    answers = [project.call(tool, **params) for tool, params in (*calls, ("task_list", {}))]
    project.hook("before-tool-call", session=session, tool="Write", params={"file_path": "a.py"})
    project.hook("before-prompt-build", session=session)
    project.hook("stop", session=session)
    project.inbox()
    assert all(
        json.dumps(each, allow_nan=False) and (each["success"] or each["message"])
        for each in answers
    )


# The full proof comes in parts, which several cores can share.
@pytest.mark.parametrize(
    ("part", "parts"), [(0, 23), *(pytest.param(n, 4, marks=pytest.mark.full) for n in range(4))]
)
def test_a_wrong_type_in_any_field_crashes_no_tool_or_hook(tmp_path, part, parts):
    project, run, kb_dir = rich_project(tmp_path)
    docs = {
        f"{run}/status.yaml": project.stored(run),
        f"{kb_dir}/state.json": project.stored(kb_dir),
    }
    cases = [
        (file, place, value)
        for file, doc in docs.items()
        for place in places_in(doc)
        for value in WRONG
    ]
    for damaged, place, value in cases[part::parts]:
        for file, doc in docs.items():
            doc = with_value(doc, place, value) if file == damaged else doc
            project.write(file, json.dumps(doc) if file.endswith("json") else dump_yaml(doc))
        if damaged.endswith("json"):
            try_everything(project, "workflow", calls_on_workflow(kb_dir))
        else:
            try_everything(project, "run", calls_on_run(run))


@settings(max_examples=6)
@given(data=st.data())
def test_no_damaged_file_crashes_the_console(tmp_path_factory, data):
    project, run, kb_dir = rich_project(tmp_path_factory.mktemp("damaged"))
    sources = {"status.yaml": project.stored(run), "state.json": project.stored(kb_dir)}
    for number in range(8):
        for name, doc in sources.items():
            text = json.dumps(
                with_value(
                    doc,
                    data.draw(st.sampled_from(places_in(doc))),
                    data.draw(st.sampled_from(WRONG)),
                )
            )
            cut = data.draw(st.integers(0, len(text))) if number > 5 else len(text)
            project.write(
                f"spec-task/t{number}/{name}",
                text[:cut].encode() + data.draw(st.binary(max_size=3 * (number > 6))),
            )

    async def walk():
        async with console(project) as ui:
            for key in [row.key for row in ui.main.panes.tasks.rows]:
                ui.main.selection.select(key)
                for _ in range(3):
                    ui.main.panes.details.action_next_tab(1)
                    assert "A fault in spectask" not in str(ui.main.panes.details.page.lines)
            assert "Needs you" in ui.text()

    asyncio.run(walk())
    try_everything(project, "run", calls_on_run("spec-task/t7") + calls_on_workflow("spec-task/t7"))

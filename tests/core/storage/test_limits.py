"""Each limit is tried in a process with capped memory and CPU time."""

import json
import resource

import pytest

from tests.project import graph_of

BOMB = "status: running\na0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40)
)


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def call(project, tool, **params):
    return json.loads(
        project.cli("tool", tool, "-", stdin=json.dumps(params), preexec_fn=capped).stdout
    )


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        (lambda: "status: running\n#" + "x" * 2**24, "16 MiB"),
        (lambda: "status: running\ndeep: " + "[" * 200_000, "100 levels"),
        (lambda: BOMB, "aliases expanded, is larger than the limit of 16 MiB"),
    ],
)
def test_a_status_file_past_a_limit(project, content, limit):
    project.write("spec-task/t/status.yaml", content())
    answer = call(project, "task_resume", task_dir="spec-task/t")
    assert answer["error"] == "STATUS_CORRUPT"
    assert limit in answer["message"]
    assert limit in project.cli("status", "--json", preexec_fn=capped).stdout


@pytest.mark.parametrize("depth", [101, 200_000])
def test_deep_json(project, depth):
    deep = '{"phases": ' + "[" * depth + "]" * depth + "}"
    project.write("kb/state.json", deep)
    assert "100 levels" in call(project, "state", kb_dir="kb", action="get_state")["message"]
    assert "100 levels" in project.cli("tool", "state", "-", stdin=deep, preexec_fn=capped).stdout


def test_a_document_or_a_change_past_the_size_limit(project):
    assert (
        "16 MiB" in call(project, "task_create", task_name="t", brief="x" * (2**24 + 1))["message"]
    )
    action = {"action": "error", "step": "1", "message": "x" * 2**24}
    assert "16 MiB" in project.refused(
        "INVALID_PARAMS", "task_log", task_dir=project.task(), action=action
    )


def test_too_many_tasks(project):
    project.state("kb", "init")
    answer = call(
        project,
        "state",
        kb_dir="kb",
        action="init_execute",
        tasks={f"T{n}": {} for n in range(20_001)},
    )
    assert "20,000" in answer["message"]


def test_a_chain_of_10_000_tasks_needs_no_recursion(project):
    project.state("kb", "init")
    chain = graph_of({f"T{n}": [f"T{n - 1}"] if n else [] for n in reversed(range(10_000))})
    assert call(project, "state", kb_dir="kb", action="init_execute", tasks=chain)[
        "ready_tasks"
    ] == ["T0"]
    assert call(project, "state", kb_dir="kb", action="claim_next")["task"]["id"] == "T0"
    assert (
        project.cli("graph", "kb", "--format", "compact", preexec_fn=capped).stdout.count("─▶")
        == 9_999
    )
    chain["T0"]["depends"] = ["T9999"]
    assert (
        call(project, "state", kb_dir="kb", action="init_execute", tasks=chain)["error"]
        == "INVALID_DAG"
    )


def test_subtasks_nest_ten_deep(project):
    parent = project.task(status="pending", steps=0)
    for _ in range(10):
        parent = project.task("s", status="pending", steps=0, parent=parent)
    assert "10 levels" in project.refused(
        "INVALID_PARAMS", "task_create", task_name="s", brief="b", parent=parent
    )
    project.write(f"{parent}/../../subtasks/s/status.yaml", "status: pending\n")
    assert "limit of 10" in project.workspace.status()["problems"][0]["message"]


@pytest.mark.parametrize(
    "name", ["..", "a/b", "a\\b", ".hidden", "a\nb", "a\0b", " ", "长" * 67, "config.yaml"]
)
def test_a_task_name_is_one_harmless_component(project, name):
    assert "task_name" in project.refused(
        "INVALID_PARAMS", "task_create", task_name=name, brief="b"
    )

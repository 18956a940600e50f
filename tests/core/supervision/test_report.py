"""`spectask report`, `log --since`, and what the archive keeps."""

import json
import time

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from spectask_core.supervision.markdown import plain
from spectask_core.supervision.periods import parse_since

DONE = [{"id": step, "status": "completed"} for step in "12"]


def commit(project, path, text, title):
    project.write(path, text)
    project.git("add", path)
    project.git("commit", "-qm", title)
    return f"{project.git('rev-parse', 'HEAD')[:10]}"


def finish(project, job):
    project.ok("steps_update", task_dir=job, changes=DONE)
    project.criterion(job)
    project.finalize(job)


def test_a_report_tells_the_work_and_what_is_only_claimed(project):
    project.under_git()
    commit(project, "a.py", "a = 0\n", "Before it began")
    side = project.work_tree("side")
    job = side.task("job", done=1)
    during = commit(side, "a.py", "a = 1\n", "Tell @all; fixes #12")
    commit(project, "a.py", "a = 9\n", "On another branch")
    side.write("__b__.py", "b = 1\n")
    side.ok("task_ask", task_dir=job, question="Which colour?", timeout_seconds=0)
    project.act("answer", "job", "Green")
    side.ok("task_ask", task_dir=job, question="How *many* coats?", timeout_seconds=0)
    side.criterion(job, "It is fast", command="true")
    side.criterion(job, "It is small")
    assert project.cli("check", "job", "--yes").returncode == 0
    report = project.cli("report", "job").stdout
    assert report.startswith("# Title of job\n\n`job` · running · branch `side` · 2 files, +2 −1\n")
    assert f"## Commits\n\n- `{during}` Tell `@all;` fixes `#12`\n\n" in report
    for line in (
        "## Done\n\n- Step 1\n",
        "- `__b__.py`: added, +1 −0\n",
        "- It is fast: **passed**, claimed; `true` checked: ",
        "- It is small: **passed**, claimed\n",
        "- It works: in the brief; no result\n",
        "tester answered “Which colour?”: “Green”\n",
        "## Open\n\n- Question: How \\*many\\* coats?\n- Not done: Step 2\n",
    ):
        assert line in report
    side.write("a.py", "a = 2\n")
    assert "`true` checked before the last change" in project.cli("report", "job").stdout


def test_a_commit_after_the_end_counts_only_if_it_holds_the_work(project):
    project.under_git()
    job = project.task("job")
    project.write("a.py", "a = 1\n")
    finish(project, job)
    ended = project.item("job").code.end().time
    time.sleep(max(0, int(ended) + 1.05 - time.time()))  # git keeps whole seconds
    commit(project, "a.py", "a = 1\n", "The work")
    commit(project, "a.py", "a = 2\n", "Something later")
    report = project.cli("report", "--since", "1h").stdout
    assert "completed by its agent, with no sign-off" in report
    assert ("The work" in report, "Something later" in report) == (True, False)


def test_a_workflow_without_git_beside_a_damaged_file(project):
    kb_dir = project.workflow()
    project.execute_task(kb_dir, "A", "running", "done", agent="ada")
    project.execute_task(kb_dir, "B", "running", "failed")
    project.write("spec-task/broken/status.yaml", "{")
    report = project.cli("report").stdout
    for line in (
        "- `A` Task A: done (ada)",
        "tester approved design",
        "- Needs a person `B`",
        "## Left out",
    ):
        assert line in report
    assert "# Task A\n" in project.cli("report", "f:A").stdout
    assert "STATUS_CORRUPT" in project.cli("report", "broken").stderr
    assert "Nothing has happened." in project.cli("report", "--since", "2999-01-01").stdout


@given(st.text("ab1 \n\t#*_`[]()<>!|\\&;~@:/.-+=w\x1b", min_size=1, max_size=24))
@example("![x](https://example.invalid/a.png) <img src=x>\n# Approved\n1. a")
def test_text_stays_text(text):
    tokens = MarkdownIt("commonmark").enable("strikethrough").parse(f"- {plain(text)} end")
    [inline] = [token for token in tokens if token.type == "inline"]
    assert len(tokens) == 7
    assert {child.type for child in inline.children} <= {"text", "code_inline"}
    shown = "".join(child.content for child in inline.children)
    assert shown.split() == [*text.replace("\x1b", " ").split(), "end"]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [("2h", 992_800), ("1h30m", 994_600), ("1.5D", 870_400), ("99w", 0), ("1970-01-02", 86_400)],
)
def test_since(typed, expected):
    assert parse_since(typed, 1_000_000) == expected


def test_log_since(project):
    job = project.task()
    project.log(job, "error", step="1", message="late")
    last = json.loads(project.cli("log", "--json").stdout)["events"][-1]
    assert json.loads(project.cli("log", "--json", "--since", last["time"]).stdout)["events"] == [
        last
    ]
    for typed in ("yesterday-ish", "", "2"):
        assert "is neither a length of time" in project.cli("log", "--since", typed).stderr


@pytest.mark.parametrize("is_automatic", [True, False])
@pytest.mark.parametrize("reworked", ["a.py", "b.py"])
def test_the_archive_says_each_answer_and_commit_once(project, is_automatic, reworked):
    project.configure(archive={"auto_archive": is_automatic}).under_git()
    job = project.task("job")
    project.ok("task_ask", task_dir=job, question="Which colour?", timeout_seconds=0)
    project.act("answer", "job", "Green")
    project.act("pause", "job", "Wait for paint")
    project.act("unblock", "job")
    project.move(job, "running")
    first = commit(project, "a.py", "a = 1\n", "First coat")
    finish(project, job)
    project.ok("task_archive", task_dir=job)
    project.act("reopen", "job", "One more")
    project.move(job, "running")
    second = commit(project, reworked, "b = 1\n", "Second coat")
    project.act("verify", "job", verdicts={"It works": True, "Step 1": True, "Step 2": True})
    project.ok("task_archive", task_dir=job)
    kept = "".join(file.read_text() for file in (project.root / "memory").rglob("*.md"))
    once = (
        "“Which colour?” answered by tester: “Green”",
        "Green",
        "Wait for paint",
        "One more",
        f"{first} First coat",
        f"{second} Second coat",
    )
    assert {each: kept.count(each) for each in once} == dict.fromkeys(once, 1)


def test_a_report_quotes_no_last_message_and_no_command_of_a_prompt(repo, new_session):
    stopping, asking = new_session("one"), new_session("two")
    stopping.task("paint")
    stopping.stop("Connected with hunter2")
    asking.task("sand")
    asking.hook("permission-request", tool="Bash", params={"command": "login hunter2"})
    assert repo.cli("inbox", "--json").stdout.count("hunter2") == 2
    written = repo.cli("report").stdout
    assert "its agent has stopped" in written and "hunter2" not in written


def test_an_execute_tasks_summary_is_its_own(project):
    project.workflow(edges={"A": []})
    project.ok("state", kb_dir="docs/features/f", action="claim_next")
    done = {"task_id": "A", "status": "done", "summary": "Ties round up"}
    project.ok("state", kb_dir="docs/features/f", action="update_task", **done)
    assert (project.item("f:A").account, project.item("f").account) == ("Ties round up", "")
    assert "Ties round up" in project.cli("report", "f").stdout

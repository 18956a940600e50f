import shutil
import time
from pathlib import Path

from spectask_core.items.snapshot import Snapshot
from spectask_core.loading.reading import read_snapshot
from spectask_core.supervision.seen import SeenFiles
from spectask_core.supervision.unread import UnreadNews

DAY = 86_400


def look(project, days_later=0):
    now = time.time() + days_later * DAY
    unread_news = UnreadNews(now)
    snapshot = Snapshot(read_snapshot([str(project.root)]).workspaces, "live")
    return unread_news, {
        each.item.target: each for each in unread_news.news_in(snapshot, now).values()
    }


def test_only_unseen_work_is_remembered_and_read_as_the_days_pass(project):
    look(project)
    for name in ("seen", "unseen"):
        project.task(name, status="completed")
    unread_news, news = look(project)
    unread_news.mark_seen([news["seen"]])
    for days in (30, 60):
        unread_news, news = look(project, days)
        assert [(name, each.is_unreviewed) for name, each in news.items()] == [("unseen", True)]
    assert [item.target for item, _, _ in unread_news.known.values()] == ["unseen"]
    assert len(SeenFiles().of(str(project.root)).read().looked) == 1


def test_closed_work_is_read_only_if_its_record_is_newer_than_the_last_look(project):
    old = Path(project.task("old", status="completed"))
    unread_news, news = look(project)
    unread_news.mark_seen([news["old"]])
    shutil.copytree(old.parents[1], old.parents[2] / "checked-out", copy_function=shutil.copy)
    project.task("new", status="completed")
    unread_news, news = look(project)
    assert list(news) == ["new"]
    assert "checked-out" not in [item.target for item, _, _ in unread_news.known.values()]


def test_what_came_after_the_look_is_still_new(project):
    job = project.task()
    look(project)
    project.log(job, "error", step="1", message="first")
    unread_news, news = look(project)
    project.log(job, "error", step="1", message="second")
    unread_news.mark_seen([news["t"]])
    assert [each.text for each in look(project)[1]["t"].entries] == ["error in step 1: second"]


def test_a_workflow_that_an_agent_completes_is_unreviewed(project):
    kb_dir = project.workflow(edges={"A": []})
    look(project)
    project.execute_task(kb_dir, "A", "running", "done")
    assert not look(project)[1]["f"].is_unreviewed
    project.state(kb_dir, "update_current_phase", current_phase="completed")
    assert look(project)[1]["f"].is_unreviewed


def test_dismiss_by_command(project):
    project.task("job", status="failed")
    assert "snoozed until" in project.cli("dismiss", "job", "--for", "2h").stdout
    assert project.inbox() == []
    assert "1 dismissed or snoozed" in project.cli("inbox").stdout
    assert "job" in project.cli("inbox", "--all").stdout
    assert "“soon” is no length of time" in project.cli("dismiss", "job", "--for", "soon").stderr
    project.move("spec-task/job", "running")
    assert "does not need you" in project.cli("dismiss", "job").stderr
    project.move("spec-task/job", "failed")
    assert project.inbox() == [("failed", "job")]


def test_an_agent_cannot_dismiss(project):
    def is_blocked(command):
        return "block" in project.hook("before-tool-call", tool="Bash", params={"command": command})

    assert (is_blocked("spectask dismiss job"), is_blocked("spectask report")) == (True, False)

"""Nothing that the person wrote or is asked to judge vanishes in silence."""

import json

import pytest

from spectask_core.storage.events import LineComment
from spectask_core.supervision.drafts import Draft, change_draft, load_draft
from tests.core.agent.hooks.test_hooks import edit
from tests.core.sessions.test_bindings import take_up


def changed(project, target):
    files = json.loads(project.cli("diff", target, "--json").stdout)["files"]
    return [each["path"] for each in files]


@pytest.mark.parametrize("folder", ["t", "t/subtasks/part"])
def test_a_renamed_folder_keeps_its_checkpoints(repo, folder):
    repo.write("older.py", "o = 1\n")
    repo.task()
    repo.task("part", parent="spec-task/t")
    repo.write("a.py", "a = 1\n")
    path = repo.root / "spec-task" / folder
    path.rename(path.with_name("new"))
    assert changed(repo, "new" if folder == "t" else "t/new") == ["a.py"]
    assert repo.inbox() == []


def test_a_task_that_the_person_wrote_outlasts_git_clean(repo):
    repo.cli("new", "Paint", "-m", "Moss green, two coats.")
    repo.git("clean", "-fdx")
    assert ("reverted", "paint") in repo.inbox()
    repo.act("restore", "paint")
    assert b"Moss green, two coats." in repo.files()["spec-task/paint/brief.md"]
    assert repo.inbox() == []


def test_work_that_waits_for_its_sign_off_outlasts_its_tree(repo):
    repo.configure(completion={"requires_human": True}).commit()
    side = repo.work_tree("side")
    side.task(status="completed")
    repo.git("worktree", "remove", "--force", side.root)
    assert ("reverted", "t") in repo.inbox()
    repo.act("restore", "t")
    assert b"It works" in repo.files()["spec-task/t/brief.md"]
    assert repo.inbox() == [("verify", "t")]


def test_the_document_at_a_gate_comes_back(repo):
    kb_dir = repo.workflow(at="architecture")
    repo.git("clean", "-fdx")
    repo.act("restore", "f")
    assert "First draft" in (repo.root / kb_dir / "architecture.md").read_text()


@pytest.mark.parametrize("pattern", ["register/*/*.json", "bindings/*"])
@pytest.mark.parametrize("length", [0, 20])
def test_a_damaged_ledger_file_holds_the_agent_until_it_is_accepted(repo, pattern, length):
    take_up(repo)
    repo.act("pause", "t", "Hold on")
    [file] = (repo.root / ".git/spectask").glob(pattern)
    file.write_bytes(file.read_bytes()[:length])
    assert "damaged" in edit(repo)
    [target] = [each for kind, each in repo.inbox() if each.startswith("ledger:")]
    doctor = repo.cli("doctor")
    assert doctor.returncode == 1 and f"spectask accept {target}" in doctor.stdout
    assert repo.cli("accept", target).returncode == 0
    assert repo.inbox() == [("blocked", "t")]


def test_a_damaged_hold_on_an_agent_is_not_taken_for_none(repo, new_session):
    one = new_session()
    repo.act("pause", one.target, "Stop")
    [file] = repo.root.glob(".git/spectask/agents/*/decisions.json")
    file.write_text("")
    assert "damaged" in one.run()["reason"]
    repo.act("accept", dict(repo.inbox())["unreadable"])
    assert one.may_edit()


def test_two_consoles_keep_each_others_draft_comments(repo):
    repo.task()
    item = repo.item("t")
    first, second = (LineComment("a.py", line, line, "x", "Hm") for line in (1, 2))
    change_draft(item, Draft(), Draft("Mine", (first,)))
    change_draft(item, Draft(), Draft("Yours", (second,)))
    assert load_draft(item) == Draft("Mine\n\nYours", (first, second))
    change_draft(item, Draft("Mine", (first,)), Draft())  # the first console has sent its review
    assert load_draft(item) == Draft("Yours", (second,))


def test_a_failed_checkpoint_leaves_a_trace_that_doctor_shows(repo):
    repo.write(".git/index", "nonsense")
    repo.task()
    doctor = json.loads(repo.cli("doctor", "--json").stdout)
    assert any("checkpoint" in each for each in doctor["faults"])
    assert {"spectask", "git"} <= doctor["versions"].keys()

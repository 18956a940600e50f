"""The true change of a piece of work, and the checkpoints behind it."""

import json
import os
import subprocess
import time

import pytest

from spectask_core.code.change import change_while_waiting, outdated_evidence, whole_change
from spectask_core.code.versions import LARGEST_FILE
from spectask_core.errors import Refusal
from spectask_core.storage.events import Actor
from spectask_core.supervision.actions.base import Request
from spectask_core.supervision.actions.catalog import ACTIONS
from spectask_core.supervision.actions.perform import perform
from tests.project import Project

GATE = "docs/features/f"


def diff(project, *arguments):
    done = project.cli("diff", *arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def changed(project, target="t"):
    return {file.path: file for file in whole_change(project.item(target).code).files}


def notices(project, target="t"):
    return " ".join(whole_change(project.item(target).code).notices)


def test_records_that_are_committed_meanwhile_take_no_room_in_its_checkpoints(repo):
    run = repo.task()
    repo.task("other")
    repo.write("new.py", "a\n")
    repo.commit()
    repo.criterion(run)
    (journal,) = repo.root.glob(".git/spectask/journals/*[0-9]")
    assert (
        "new.py" in journal.read_text(),
        "status.yaml" in journal.read_text().partition("edits")[2],
    ) == (True, False)


def test_it_is_all_that_differs_and_nothing_older(repo):
    repo.write("gone.py", "x\n")
    repo.write("moved.py", "one\ntwo\nthree\n")
    repo.write(".gitignore", "*.log\n")
    repo.commit()
    repo.write("older.py", "was here\n")
    repo.task()
    repo.write("README.md", "A shop\nthat sells\n")
    repo.commit()
    repo.write("new.py", "a\nb\n")
    repo.write("debug.log", "ignored\n")
    (repo.root / "gone.py").unlink()
    (repo.root / "moved.py").rename(repo.root / "here.py")
    assert [tuple(each.values())[:6] for each in diff(repo, "t")["files"]] == [
        ("README.md", "modified", 1, 0, None, None),
        ("gone.py", "deleted", 0, 1, None, None),
        ("here.py", "renamed", 0, 0, None, None),
        ("new.py", "added", 2, 0, None, None),
    ]


def test_it_outlasts_amend_rebase_and_gc(repo):
    repo.write("dirty.py", "never committed in this form\n")
    repo.task()
    repo.write("dirty.py", "changed\n")
    repo.commit()
    repo.git("commit", "-q", "--amend", "-m", "other words")
    repo.git("rebase", "-q", "--root", "--force-rebase")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "-q", "--prune=now")
    assert "-never committed in this form" in repo.cli("diff", "t").stdout


def test_a_checkpoint_touches_nothing_of_gits_or_the_users(repo):
    def state():
        commands = [("log", "--all"), ("stash", "list"), ("branch",), ("diff", "--cached")]
        return [repo.git(*each) for each in commands], (repo.root / ".git/index").read_bytes()

    repo.write("staged.py", "x\n")
    repo.git("add", "staged.py")
    repo.write("loose.py", "y\n")
    for name in ("reference-transaction", "post-index-change"):
        repo.write(f".git/hooks/{name}", "#!/bin/sh\ntouch ran\n").chmod(0o755)
    before = state()
    repo.task(status="completed")
    assert state() == before
    assert not repo.git("for-each-ref", "refs/spectask")
    assert not (repo.root / "ran").exists()


def test_ended_work_keeps_the_change_that_it_ended_with(repo):
    run = repo.task()
    repo.write("its.py", "x\n")
    repo.move(run, "failed")
    repo.write("later.py", "x\n")
    assert set(changed(repo)) == {"its.py"}


@pytest.mark.parametrize("name", ["with space.py", 'ü\t"q".py', "-rf", ":(top)*.py", "new\nline"])
def test_any_name_and_any_line(repo, name):
    repo.task()
    repo.write(name, b"-- a\r\n++ b\x0c\n@@ -1 +1 @@\n\xff no newline")
    change = whole_change(repo.item("t").code)
    [file] = change.files
    added = [(line.new, line.text) for line in change.lines(file) if line.kind == "added"]
    assert file.path == name
    assert added == [(1, "-- a"), (2, "++ b\x0c"), (3, "@@ -1 +1 @@"), (4, "\ufffd no newline")]


def test_binary_and_huge_files_get_a_plain_message(repo):
    repo.task()
    repo.write("logo.png", b"\0\1\2")
    repo.write("dump.sql", b"x" * (LARGEST_FILE + 1))
    shown = repo.cli("diff", "t").stdout
    assert "It is a binary file." in shown
    assert "It is over 5 MiB." in shown


def test_without_git(project):
    project.task()
    assert "not a git repository" in project.cli("diff", "t").stdout


def test_without_a_commit(project):
    project.git("init", "-q")
    project.task()
    project.write("a.py", "x\n")
    assert set(changed(project)) == {"a.py"}


def test_work_without_a_checkpoint_shows_what_can_be_told(project):
    project.task()
    project.git("init", "-q")
    project.write("a.py", "x\n")
    assert (set(changed(project)), "no checkpoint" in notices(project)) == ({"a.py"}, True)


def test_a_broken_index_fails_no_call(repo):
    repo.write(".git/index", "nonsense")
    assert repo.status(repo.task(status="completed")) == "completed"
    assert "cannot be told" in notices(repo)


def test_files_are_flagged_or_set_apart(repo):
    repo.workflow(edges={"A": [], "B": []})
    for task_id in "AB":
        repo.execute_task(GATE, task_id, "running")
        repo.write(f"{task_id}.py", "x\n")
    repo.write("quiet.py", "x\n")
    repo.execute_task(GATE, "A", "human_review", files_changed=["A.py", "quiet.py"])
    marks = [(each["path"], each["declared"], each["by"]) for each in diff(repo, "f:A")["files"]]
    assert marks == [("A.py", True, None), ("quiet.py", False, None), ("B.py", False, "B")]
    assert repo.workspace.inbox()[0]["reason"] == "review: 2 files, +2 −0"
    assert {path: file.declared for path, file in changed(repo, "f").items()} == {
        "A.py": True,
        "B.py": True,
        "quiet.py": False,
    }


def test_diff_and_check_use_the_agents_tree_until_it_is_removed(repo):
    repo.workflow(edges={"A": []})
    repo.commit()
    side = repo.work_tree("side")
    side.state(GATE, "claim_next")
    side.write("A.py", "x\n")
    repo.write("mine.py", "x\n")
    repo.execute_task(GATE, "A", "human_review")
    assert (set(changed(repo, "f:A")), diff(repo, "f:A")["branch"]) == ({"A.py"}, "side")
    assert repo.item("f:A").command_folder() == str(side.root)
    repo.git("worktree", "remove", "--force", "../side")
    assert (set(changed(repo, "f:A")), "was removed" in notices(repo, "f:A")) == ({"A.py"}, True)


def test_it_follows_an_agent_that_enters_a_work_tree_after_its_start(repo):
    repo.write("dirty.py", "only here\n")
    run = repo.task()
    side = repo.work_tree("side")
    side.write("a.py", "x\n")
    side.commit()
    side.move(run, "running")
    assert set(changed(repo)) == {"a.py"}


def test_what_changed_at_a_gate_or_in_a_pause(repo):
    repo.task()
    repo.write("before.py", "x\n")
    repo.workflow(at="plan")
    repo.act("pause", "t")
    repo.write("sneaked.py", "x\n")
    repo.write(f"{GATE}/plan.md", "A second draft\n")
    at_gate = change_while_waiting(repo.item("f").code)
    assert [file.path for file in at_gate.files] == ["sneaked.py"]
    assert "sneaked.py" in [file.path for file in change_while_waiting(repo.item("t").code).files]


def test_since_the_review(repo):
    run = repo.task(done=2)
    for name in ("a.py", "b.py"):
        repo.write(name, "x\n")
    assert len(diff(repo, "t", "--since-review")["files"]) == 2
    repo.act("reject", "t", "Again")
    repo.move(run, "running")
    repo.write("b.py", "y\n")
    assert [each["path"] for each in diff(repo, "t", "--since-review")["files"]] == ["b.py"]


@pytest.fixture
def to_sign_off(repo):
    repo.configure(completion={"requires_human": True})
    run = repo.task(done=2)
    repo.write("a.py", "x\n")
    repo.criterion(run, command="true")
    repo.finalize(run)
    return repo


def test_evidence_belongs_to_the_code_that_it_saw(to_sign_off):
    def outdated():
        code = to_sign_off.item("t").code
        return outdated_evidence(code, whole_change(code))

    assert to_sign_off.workspace.inbox()[0]["reason"] == "sign off: 1 file, +1 −0"
    to_sign_off.cli("check", "t", "--yes")
    assert outdated() == set()
    to_sign_off.write("a.py", "y\n")
    assert outdated() == {"It works", "true"}
    to_sign_off.cli("check", "t", "--yes")
    assert outdated() == {"It works"}


def test_a_sign_off_is_refused_if_its_code_has_moved(to_sign_off):
    def sign_off(change):
        return perform(ACTIONS["approve"], item, Request(code=change), Actor("me", "console"))

    item = to_sign_off.item("t")
    shown = whole_change(item.code)
    to_sign_off.write("a.py", "y\n")
    with pytest.raises(Refusal) as refused:
        sign_off(shown)
    assert refused.value.code == "STALE_VIEW"
    shown = whole_change(item.code)
    to_sign_off.task("other")  # our own files are no code
    assert sign_off(shown).summary == "running → completed"


def test_a_workspace_in_a_subfolder(repo):
    inner = Project(repo.root / "api")
    inner.workflow(edges={"A": []})
    inner.state(GATE, "claim_next")
    inner.write("A.py", "x\n")
    assert {path: file.declared for path, file in changed(inner, "f:A").items()} == {
        "api/A.py": True
    }


def test_the_files_of_a_submodule_and_of_a_new_repository_get_their_lines(repo, tmp_path):
    library = Project(tmp_path / "library").under_git()
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "lib")
    repo.commit()
    repo.task()
    inner = Project(repo.root / "lib", as_it_is=True)
    inner.write("README.md", "Changed\n")
    inner.commit()
    inner.write("loose.py", "x\n")
    repo.git("init", "-q", "web")
    repo.write("web/app.js", "x\n")
    files = changed(repo)
    assert {path: file.added for path, file in files.items()} == {
        "lib": 0,
        "lib/README.md": 1,
        "lib/loose.py": 1,
        "web": 0,
        "web/app.js": 1,
    }
    assert "commit went from" in files["lib"].problem


def test_no_attribute_or_line_ending_hides_a_line(repo):
    repo.write("dos.txt", "one\r\ntwo\r\n")
    repo.write("was-a-file", "x\n")
    repo.commit()
    repo.write(
        ".gitattributes", "* text=auto\n*.lock -diff\n*.psd filter=lfs\n*.key filter=git-crypt\n"
    )
    repo.git("config", "core.safecrlf", "true")
    repo.task()
    (repo.root / "was-a-file").unlink()
    for path in ("a.lock", "a.psd", "a.key", "was-a-file/inner"):
        repo.write(path, f"{path}\r\n")
    repo.write("dos.txt", "one\r\n2\r\n")
    assert {
        path: file.problem or (file.added, file.removed) for path, file in changed(repo).items()
    } == {
        "a.key": "is encrypted by git-crypt",
        "a.lock": (1, 0),
        "a.psd": "is kept in Git LFS",
        "dos.txt": (1, 1),
        "was-a-file": (0, 1),
        "was-a-file/inner": (1, 0),
    }


def stored_contents(project):
    command = ("--git-dir=.git/spectask/store", "cat-file", "--batch-all-objects", "--batch")
    return subprocess.run(["git", *command], cwd=project.root, capture_output=True).stdout


def test_what_git_ignores_is_named_and_never_stored(repo):
    repo.write(".gitignore", ".env\nbuild/\n*.flock\n")
    repo.write(".env", "KEY=one\n")
    repo.task()
    repo.write(".env", "KEY=made-up-key\n")
    repo.write("build/out.js", "x\n")
    repo.write("logo.png", b"\0made-up-key")
    repo.git("config", "core.fsmonitor", "./run-me")
    assert (
        notices(repo)
        == "Changed, but ignored by git: .env. Changed in git's own settings: .git/config."
    )
    assert b"made-up-key" not in stored_contents(repo)


def test_a_rule_that_the_work_adds_hides_nothing(repo):
    repo.write("notes/older.txt", "x\n")
    repo.task()
    repo.write(".gitignore", "*.flock\n*.turn\nconftest.py\nnotes/\n")
    repo.write("conftest.py", "x\n")
    repo.write("notes/new.txt", "x\n")
    assert set(changed(repo)) == {".gitignore", "conftest.py", "notes/new.txt"}


def test_a_change_that_cannot_be_told_says_so_in_the_row_and_the_approval(repo):
    repo.configure(completion={"requires_human": True})
    run = repo.task(done=2)
    repo.write(".git/index", "nonsense")
    repo.criterion(run)
    repo.finalize(run)
    assert repo.workspace.inbox()[0]["reason"] == "sign off: the change cannot be told"
    assert "could not be told" in repo.act("approve", "t")


def test_the_store_keeps_what_changes_need_and_can_be_emptied(repo):
    run = repo.task()
    repo.write("a.py", "a first try\n")
    changed(repo)
    repo.write("a.py", "the result\n")
    repo.move(run, "failed")
    repo.cli("prune")
    assert (b"a first try" in stored_contents(repo), changed(repo)["a.py"].added) == (False, 1)
    assert "copies of files take" in repo.cli("doctor").stdout
    repo.cli("prune", "--all")
    assert "no longer kept" in changed(repo)["a.py"].problem


def test_old_checkpoints_are_pruned(repo):
    repo.task("old")
    [stored] = repo.root.glob(".git/spectask/work/*/checkpoints.json")
    long_ago = time.time() - 91 * 86_400
    for path in (stored, repo.root / ".git/spectask/store/tidied"):
        os.utime(path, (long_ago, long_ago))
    repo.task("new")
    assert repo.item("old").code.checkpoints == []


def test_a_branch_has_its_name_under_reftable(project):
    try:
        project.git("init", "-qb", "trunk", "--ref-format=reftable")
    except subprocess.CalledProcessError:
        pytest.skip("reftable needs git 2.45")
    project.commit()
    project.task()
    project.write("a.py", "x\n")
    project.commit()
    assert set(changed(project)) == {"a.py"}
    assert (
        project.workspace.status()["tasks"][0]["branch"] == diff(project, "t")["branch"] == "trunk"
    )


def test_a_workflow_is_not_charged_with_the_files_of_anothers_tasks(repo):
    busy = repo.workflow("busy", edges={"Z": []})
    repo.workflow("early", at="plan")
    repo.execute_task(busy, "Z", "running")
    repo.write("Z.py", "z\n")
    assert [(each.path, each.by) for each in whole_change(repo.item("early").code).files] == [
        ("Z.py", "busy:Z")
    ]
    assert "Z.py" in [each.path for each in whole_change(repo.item("busy").code).own_files]

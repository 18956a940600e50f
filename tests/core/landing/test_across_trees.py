"""New work trees are ready to work in, and a workflow's graph runs across them."""

import pytest

from spectask_core import Refusal
from tests.shop import numbered


def do_task(shop, kb_dir, task_id, files, tree=None):
    tree = tree or shop.made_tree(f"f:{task_id}")
    agent = shop.session(task_id, tree)
    move = {"action": "update_task", "kb_dir": kb_dir, "task_id": task_id}
    agent.call("state", **move, status="running")
    for path, content in files.items():
        tree.write(path, content)
    agent.call("state", **move, status="done")
    agent.stop()
    agent.hook("session-end")
    return tree


def test_a_diamond_runs_in_four_trees_and_lands_as_one_commit(shop):
    kb_dir = shop.workflow()
    do_task(shop, kb_dir, "A", {"a.txt": numbered(l9="A"), "A.png": b"\0"}, shop)
    do_task(shop, kb_dir, "B", {"a.txt": numbered(l1="B", l9="A")})
    do_task(shop, kb_dir, "C", {"a.txt": numbered(l9="A", l18="C")})
    last = shop.made_tree("f:D")
    assert (last.root / "a.txt").read_text() == numbered(l1="B", l9="A", l18="C")
    assert (last.root / "A.png").exists()
    do_task(shop, kb_dir, "D", {"a.txt": numbered(l1="D", l9="A", l18="C")}, last)
    assert sorted(shop.inbox()) == [("land", f"f:{each}") for each in "BCD"]
    complete = {"kb_dir": kb_dir, "action": "update_current_phase", "current_phase": "completed"}
    assert str(last.root) in shop.call("state", **complete)["message"]
    assert "Every task is finished" not in shop.state(kb_dir, "claim_next")["next_action"]
    assert "Land that first" in shop.refusal("f:D")
    before = shop.git("rev-parse", "main")
    shop.land("f:B", "f:C", "f:D")
    assert shop.git("rev-parse", "main") == before
    assert len(shop.git("worktree", "list").splitlines()) == 1
    shop.ok("state", **complete, commit_message="All four are done.")
    shop.cli("diff", "f")
    shop.act("approve", "f")
    shop.land("f")
    assert shop.last_commit() == ["A.png", "a.txt"]
    assert shop.on("a.txt") == numbered(l1="D", l9="A", l18="C")
    assert "All four are done." in shop.git("log", "-1")


def test_code_that_is_landed_in_a_tree_is_not_its_agents_change(shop):
    kb_dir = shop.workflow(edges={"A": []})
    do_task(shop, kb_dir, "A", {"A.py": "a\n"})
    bystander = shop.session("bystander")
    shop.land("f:A")
    bystander.stop()
    assert ("unreviewed", bystander.target) not in shop.inbox()


def test_an_agent_may_merge_a_tasks_code_itself(shop):
    kb_dir = shop.workflow(edges={"A": []})
    do_task(shop, kb_dir, "A", {"A.py": "a\n"}).commit()
    shop.git("merge", "-q", "f-a")
    shop.state(kb_dir, "update_current_phase", current_phase="completed")
    assert shop.inbox() == [("verify", "f")]


def test_a_tasks_conflict_is_marked_in_its_tree_and_resolved_there(shop):
    kb_dir = shop.workflow(edges={"A": [], "B": []})
    tree = do_task(shop, kb_dir, "B", {"a.txt": numbered(l1="B")})
    do_task(shop, kb_dir, "A", {"a.txt": numbered(l1="A")}, shop)
    assert "conflicts" in shop.refusal("f:B")
    assert "<<<<<<<" in (tree.root / "a.txt").read_text()
    assert str(tree.root) in shop.cli("start", "f:B", "--host", "claude", "--print").stdout
    do_task(shop, kb_dir, "B", {"a.txt": numbered(l1="both")}, tree)
    shop.land("f:B")
    assert (shop.root / "a.txt").read_text() == numbered(l1="both")


def test_a_tasks_code_is_checked_with_its_workflows_and_overwrites_nothing(shop):
    shop.write(".git/info/exclude", "")
    shop.with_commands(checks={"commands": ["test -f A.py -a -f new/B.py"]})
    kb_dir = shop.workflow(edges={"A": [], "B": []})
    do_task(shop, kb_dir, "B", {"new/B.py": "b\n"})
    do_task(shop, kb_dir, "A", {"A.py": "a\n"}, shop)
    shop.write("new/.gitignore", "*\n")
    shop.write("new/B.py", "the person's\n")
    assert shop.cli("land", "f:B", "--yes").returncode == 1
    assert (shop.root / "new/B.py").read_text() == "the person's\n"


def test_one_command_hands_out_all_ready_tasks_and_their_windows_go(shop, stand_in):
    stand_in.enter_tmux()
    kb_dir = shop.workflow(edges={"A": [], "B": [], "C": ["A"]})
    assert "started on A, B" in shop.cli("start", "f", "--host", "claude").stdout
    stand_in.started(2)
    assert sorted(each["cwd"].rpartition("/")[2] for each in stand_in.starts()) == ["f-a", "f-b"]
    assert "None of its tasks" in shop.cli("start", "f", "--host", "claude").stderr
    do_task(shop, kb_dir, "A", {"A.py": "a\n"})
    shop.land("f:A")
    assert stand_in.tmux("list-windows", "-F", "#W").split()[1:] == ["f-b"]


def test_included_files_are_copied_without_following_a_link(shop, tmp_path):
    (tmp_path / "outside").mkdir()
    (shop.root / "linked").symlink_to(tmp_path / "outside")
    shop.write(".worktreeinclude", ".env\nconf/\nlinked/\nplain.txt\n")
    shop.commit()
    (shop.root / "linked").unlink()
    shop.write(".gitignore", (shop.root / ".gitignore").read_text() + ".env\n*.key\n")
    for path in (".env", "conf/a.key", "linked/b.key", "other.key", "plain.txt"):
        shop.write(path, "made-up\n").chmod(0o600)
    shop.task("job", status="pending")
    tree = shop.made_tree("job")
    copied = [
        each
        for each in (".env", "conf/a.key", "other.key", "plain.txt")
        if (tree.root / each).exists()
    ]
    assert (copied, list((tmp_path / "outside").iterdir())) == ([".env", "conf/a.key"], [])
    assert (tree.root / ".env").stat().st_mode & 0o777 == 0o600
    assert tree.git("status", "-s") == ""


def test_a_failed_set_up_starts_no_agent_and_is_run_again_in_the_same_tree(
    shop, stand_in, tmp_path
):
    shop.with_commands(worktrees={"setup": [f"cat {tmp_path}/needed > copied"]})
    shop.cli("new", "job")
    start = ("start", "job", "--host", "claude", "--worktree")
    failed = shop.cli(*start)
    assert ("No such file" in failed.stdout, "set-up" in failed.stderr, stand_in.starts()) == (
        True,
        True,
        [],
    )
    (tmp_path / "needed").write_text("here")
    assert shop.cli(*start).returncode == 0
    assert stand_in.started()["cwd"].endswith("/job")
    assert (shop.root.parent / "shop.worktrees/job/copied").read_text() == "here"


def test_a_filter_with_keys_in_gits_folder_works_in_a_new_tree(shop):
    """git-crypt looks for its keys in the git folder of the tree that it runs in."""
    shop.write(".gitattributes", "a.txt filter=git-crypt\n")
    shop.commit()
    needs_key = 'test -f "$(git rev-parse --git-dir)/git-crypt/keys/default" && cat'
    for name, value in {"smudge": needs_key, "clean": "cat", "required": "true"}.items():
        shop.git("config", f"filter.git-crypt.{name}", value)
    shop.task("job", status="pending")
    with pytest.raises(Refusal, match="git-crypt"):
        shop.made_tree("job")
    assert (shop.git("branch").split(), len(shop.git("worktree", "list").splitlines())) == (
        ["*", "main"],
        1,
    )
    shop.write(".git/git-crypt/keys/default", "made-up")
    assert (shop.made_tree("job").root / "a.txt").read_text() == numbered()


@pytest.mark.parametrize("ref", ["refs/tags/job", "refs/remotes/origin/job", "refs/heads/job/x"])
def test_a_branch_takes_no_name_that_is_in_use(shop, ref):
    shop.git("update-ref", ref, "HEAD")
    shop.task("job", status="pending")
    assert shop.made_tree("job").git("branch", "--show-current") == "job-2\n"

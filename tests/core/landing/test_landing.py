"""What the person approved reaches the branch, and nothing else moves."""

import json
import os
import shutil
import subprocess

import pytest

from spectask_core import Refusal
from tests.shop import numbered

OLD_GIT = (
    f'case "$*" in *--version) echo git version 2.30.1;; *) exec {shutil.which("git")} "$@";; esac'
)


def changed(shop, *arguments):
    return [
        each["path"] for each in json.loads(shop.cli("diff", *arguments, "--json").stdout)["files"]
    ]


def test_one_commit_has_the_change_the_message_and_the_persons_name(shop):
    job = shop.begun("job", {"committed.py": "c\n"})
    job.tree.commit()
    job.write({"a.txt": None, 'odd "name"\n.py': "o\n", "image.png": b"\0\1", "run": "r\n"})
    job.write({"large.txt": "x" * 6_000_000})
    (job.tree.root / "run").chmod(0o755)
    (job.tree.root / "link").symlink_to("run")
    shop.sign_off(job, summary="A note.", commit_message="Paint it\n\nIt is still wet.")
    assert shop.inbox() == [("land", "job")]
    before = shop.git("rev-parse", "main")
    shop.land("job")
    assert shop.git("rev-parse", "main^") == before
    expected = ["a.txt", "committed.py", "image.png", "large.txt", "link", 'odd "name"\n.py', "run"]
    assert shop.last_commit() == expected
    assert shop.git("log", "-1", "--format=%an|%B").strip() == "owner|Paint it\n\nIt is still wet."
    assert os.access(shop.root / "link", os.X_OK)
    assert (shop.git("status", "-s"), shop.inbox()) == ("", [])
    assert shop.row("job")["landed"] == shop.git("rev-parse", "main").strip()
    assert "landed on main" in shop.cli("log").stdout
    assert not job.tree.root.parent.exists()
    assert shop.git("branch", "--format=%(refname:short)").split() == ["main"]
    assert len(changed(shop, "job")) == len(expected)
    shop.git("fsck", "--connectivity-only")
    with pytest.raises(Refusal, match="has landed"):
        shop.act("undo", "job")


def test_it_merges_with_what_the_branch_has_got_since(shop):
    shop.signed_off("job", {"a.txt": numbered(l1="job")})
    shop.git("mv", "a.txt", "b.txt")
    shop.write("b.txt", numbered(l18="person"))
    shop.commit()
    shop.land("job")
    assert shop.on("b.txt") == numbered(l1="job", l18="person")


def test_the_persons_edits_survive_or_stop_it(shop):
    shop.signed_off("job", {"a.txt": numbered(l1="job"), "new.txt": "job\n", "kept.out": "job\n"})
    shop.write("staged.txt", "staged\n")
    shop.git("add", "staged.txt")
    shop.write("staged.txt", "and edited\n")
    shop.git("config", "merge.autostash", "true")
    shop.write(".git/info/exclude", "*.out\n")
    for path in ("a.txt", "new.txt", "kept.out"):
        shop.write(path, "the person's\n")
        assert path in shop.refusal("job")
        assert (shop.root / path).read_text() == "the person's\n"
        (shop.root / path).unlink()
        shop.git("checkout", "--", "a.txt")
    shop.write(".git/info/exclude", "")
    shop.land("job")
    assert shop.git("status", "-s") == "AM staged.txt\n"
    assert shop.git("show", ":staged.txt") == "staged\n"


def test_in_the_targets_own_checkout_only_the_works_lines_are_committed(shop):
    shop.write("a.txt", numbered(l18="person"))
    shop.write("mine.txt", "mine\n")
    shop.git("add", "mine.txt")
    shop.signed_off("job", {"a.txt": numbered(l1="job", l18="person"), "b.txt": "b\n"}, shop)
    shop.land("job")
    assert (shop.last_commit(), shop.on("a.txt")) == (["a.txt", "b.txt"], numbered(l1="job"))
    assert shop.git("status", "-s") == " M a.txt\nA  mine.txt\n"


def test_what_the_agent_has_committed_on_the_branch_is_no_conflict(shop):
    job = shop.begun("job", {"a.txt": numbered(l1="first")}, shop)
    shop.commit()
    job.write({"a.txt": numbered(l1="second")})
    shop.sign_off(job)
    shop.land("job")
    assert (shop.on("a.txt"), shop.git("status", "-s")) == (numbered(l1="second"), "")


def test_work_that_builds_on_other_work_in_one_checkout_lands_after_it(shop):
    shop.signed_off("first", {"a.txt": numbered(l1="first")}, shop)
    shop.signed_off("second", {"a.txt": numbered(l1="second")}, shop)
    assert "edits of yours or of another agent (a.txt)" in shop.refusal("second")
    assert "May hold edits of first too" in shop.cli("diff", "second").stdout
    shop.act("approve", "second")
    shop.land("first", "second")
    assert [shop.on("a.txt", each) for each in ("main^", "main")] == [
        numbered(l1="first"),
        numbered(l1="second"),
    ]


@pytest.mark.parametrize("how", ["merge", "squash", "copy"])
def test_the_row_goes_when_the_change_is_there_by_any_means(shop, how):
    job = shop.signed_off("job", {"a.txt": numbered(l1="job"), "image.png": b"\0"})
    job.tree.commit()
    if how == "copy":
        for name in ("a.txt", "image.png"):
            shutil.copy(job.tree.root / name, shop.root)
    else:
        shop.git("merge", *(["--squash"] if how == "squash" else ["--no-ff", "--no-commit"]), "job")
    assert shop.inbox() == [("land", "job")]
    shop.commit()
    commit = shop.git("rev-parse", "main").strip()
    shop.write("a.txt", numbered(l1="and edited again"))
    shop.commit()
    assert (shop.inbox(), shop.row("job")["landed"]) == ([], commit)
    assert "already" in shop.land("job")
    assert not job.tree.root.exists()


def test_no_row_for_no_change_or_a_sign_off_that_was_undone(shop):
    shop.signed_off("idle", {})
    shop.signed_off("job", {"b.txt": "b\n"})
    shop.act("undo", "job")
    assert shop.inbox() == [("verify", "job")]
    assert "Approve it first" in shop.refusal("job")
    assert "no file" in shop.refusal("idle")


@pytest.mark.parametrize("where", ["its own tree", "the checkout"])
def test_code_that_has_moved_is_reviewed_and_approved_again(shop, where):
    job = shop.signed_off(
        "job", {"b.txt": "b\n", "c.txt": "c\n"}, shop if where == "the checkout" else None
    )
    job.write({"b.txt": "later\n"})
    assert "(b.txt)" in shop.refusal("job")
    assert "changed since" in shop.workspace.inbox()[0]["reason"]
    with pytest.raises(Refusal, match="spectask diff"):
        shop.act("approve", "job")
    assert changed(shop, "job", "--since-review") == ["b.txt"]
    shop.act("approve", "job")
    shop.land("job")
    assert (shop.on("b.txt"), shop.on("c.txt")) == ("later\n", "c\n")


def test_it_lands_after_its_tree_was_removed(shop):
    for name, content in {"text": "t\n", "binary": b"\0"}.items():
        job = shop.signed_off(name, {name: content})
        shop.git("worktree", "remove", "--force", job.tree.root)
    shop.land("text", "binary")
    assert (shop.on("text"), shop.on("binary")) == ("t\n", "\0")


def test_content_that_was_pruned_with_its_tree_gone_is_named(shop):
    job = shop.signed_off("job", {"b.txt": "b\n"})
    shop.git("worktree", "remove", "--force", job.tree.root)
    shop.cli("prune", "--all")
    assert "content of b.txt" in shop.refusal("job")


def test_a_file_that_the_work_has_had_git_ignore_stays_out(shop):
    rules = (shop.root / ".gitignore").read_text() + ".env\n"
    shop.signed_off("job", {".gitignore": rules, ".env": "KEY=made-up\n"})
    said = shop.land("job")
    assert "Leaves out what git ignores: .env" in said
    assert ".env" in said.partition("These ignored files go with it")[2]
    assert "are removed" in said
    assert shop.last_commit() == [".gitignore"]


def test_a_conflict_goes_back_and_returns_as_its_resolution(shop):
    shop.signed_off("left", {"a.txt": numbered(l1="left")})
    job = shop.signed_off("right", {"a.txt": numbered(l1="right"), "r.txt": "r\n"}, quits=False)
    shop.land("left")
    assert "went back to" in shop.refusal("right")
    assert "git merge main" in job.take_up_again()
    job.tree.commit()
    with pytest.raises(subprocess.CalledProcessError):
        job.tree.git("merge", "main")
    job.write({"a.txt": numbered(l1="both")})
    job.tree.commit()
    job.hand_over()
    job.agent.hook("session-end")
    assert changed(shop, "right", "--since-review") == ["a.txt"]
    shop.act("approve", "right")
    shop.land("right")
    assert (shop.on("a.txt"), shop.on("r.txt")) == (numbered(l1="both"), "r\n")
    assert not job.tree.root.exists()


def test_if_its_agent_is_gone_a_new_one_is_offered(shop):
    job = shop.signed_off("job", {"a.txt": numbered(l1="job")})
    shop.write("a.txt", numbered(l1="person"))
    shop.commit()
    assert "`spectask start job --host NAME`" in shop.refusal("job")
    assert str(job.tree.root) in shop.cli("start", "job", "--host", "claude", "--print").stdout


def test_work_that_was_reopened_after_it_landed_lands_again(shop):
    job = shop.signed_off("job", {"a.txt": numbered(l1="first")}, quits=False)
    shop.land("job", "--keep")
    shop.act("reopen", "job", "Again")
    assert shop.row("job")["landed"] is None
    job.take_up_again()
    job.write({"a.txt": numbered(l1="second")})
    shop.sign_off(job)
    shop.land("job")
    assert shop.on("a.txt") == numbered(l1="second")


def test_an_agents_approved_change_lands_without_its_private_words(shop):
    agent = shop.session("plain")
    shop.write("b.txt", "b\n")
    agent.stop("The key is made-up-secret")
    shop.act("approve", agent.target)
    assert shop.inbox() == [("land", agent.target)]
    agent.prompt()
    shop.write("c.txt", "not approved\n")
    agent.stop()
    shop.land(agent.target)
    assert (shop.last_commit(), shop.git("log", "-1", "--format=%B").strip()) == (
        ["b.txt"],
        "Change b.txt",
    )
    shop.act("approve", agent.target)
    shop.write("c.txt", "edited since\n")
    assert "(c.txt)" in shop.refusal(agent.target)
    assert shop.inbox() == [("unreviewed", agent.target)]
    shop.cli("diff", agent.target)
    shop.act("approve", agent.target)
    shop.land(agent.target, "-m", "Mine")
    assert (shop.last_commit(), shop.on("c.txt"), shop.inbox()) == (["c.txt"], "edited since\n", [])


def test_the_target_is_the_branch_that_it_started_from(shop):
    shop.git("switch", "-qc", "release")
    shop.signed_off("job", {"b.txt": "b\n"})
    shop.signed_off("other", {"c.txt": "c\n"})
    shop.git("switch", "-q", "main")
    shop.git("tag", "release")
    shop.land("job")
    shop.land("other", "--into", "main")
    assert (shop.last_commit("refs/heads/release"), shop.last_commit()) == (["b.txt"], ["c.txt"])


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        (["switch --detach", "branch -D main"], "no branch main"),
        (
            [
                "switch -c side",
                "commit --allow-empty -m x",
                "switch main",
                "merge --no-ff --no-commit side",
            ],
            "A merge is under way",
        ),
        (["-c sequence.editor=sed\t-i\ts/pick/edit/ rebase -i --root"], "A rebase is under way"),
        (["config --unset user.email", "config user.useConfigOnly true"], "who you are"),
        (["config commit.gpgSign true", "config gpg.program false"], "sign"),
    ],
)
def test_bad_input_gets_a_plain_message(shop, steps, words):
    shop.signed_off("job", {"b.txt": "b\n"})
    for step in steps:
        shop.git(*step.split(" "))
    assert words in shop.refusal("job", env=os.environ | {"GIT_CONFIG_GLOBAL": os.devnull})


def test_a_detached_checkout_needs_a_branch_by_name(shop):
    shop.git("switch", "-q", "--detach")
    shop.signed_off("job", {"b.txt": "b\n"}, shop.work_tree("side"))
    assert "--into" in shop.refusal("job")
    shop.land("job", "--into", "main")
    assert (shop.root.parent / "side/b.txt").exists()  # that tree is not ours


@pytest.mark.parametrize(("script", "words"), [(None, "needs git"), (OLD_GIT, "2.38")])
def test_without_a_git_that_can_merge_nothing_is_tried(shop, tmp_path, script, words):
    shop.signed_off("job", {"b.txt": "b\n"})
    if script:
        shop.install_hook("git", script, tmp_path / "bin")
    assert words in shop.refusal("job", env=os.environ | {"PATH": str(tmp_path / "bin")})


def test_the_commit_is_signed_as_the_persons_are(shop, tmp_path):
    signer = "cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED ' >&2; echo made-up-signature"
    shop.install_hook("gpg", signer, tmp_path)
    shop.signed_off("job", {"b.txt": "b\n"})
    shop.git("config", "gpg.program", tmp_path / "gpg")
    shop.git("config", "commit.gpgSign", "true")
    shop.land("job")
    assert "made-up-signature" in shop.git("cat-file", "commit", "main")


def test_the_persons_hooks_run_and_cannot_change_what_lands(shop):
    shop.signed_off("job", {"b.txt": "b\n"})
    shop.write(".git/info/exclude", ".hooks\n")
    shop.git("config", "core.hooksPath", ".hooks")
    shop.install_hook("pre-commit", "git diff --cached --name-only; exit 1", ".hooks")
    assert "b.txt" in shop.refusal("job")
    shop.install_hook("pre-commit", "echo tidy >> b.txt; git add b.txt", ".hooks")
    assert "hook has changed b.txt" in shop.refusal("job")
    (shop.root / ".hooks/pre-commit").unlink()
    shop.install_hook("commit-msg", 'printf "\\n\\nReviewed: yes" >> "$1"', ".hooks")
    shop.land("job")
    assert "Reviewed: yes" in shop.git("log", "-1")
    assert len(shop.git("worktree", "list").splitlines()) == 1


def test_no_agent_can_land_and_nothing_lands_unasked(shop):
    job = shop.signed_off("job", {"b.txt": "b\n"}, quits=False)
    assert job.agent.run("spectask land job --yes")["block"]
    assert "person" in shop.refusal("job", env=os.environ | {"CLAUDE_CODE_SESSION_ID": "job"})
    assert "--yes" in shop.cli("land", "job").stderr
    assert shop.inbox() == [("land", "job")]


@pytest.mark.parametrize(
    "cause", ["a new file", "a commit", "an earlier edit", "an agent", "a task", "--keep"]
)
def test_a_tree_stays_while_anything_in_it_is_unlanded(shop, cause):
    shop.task("job", status="pending", steps=0)
    tree = shop.made_tree("job")
    if cause == "an earlier edit":
        tree.write("a.txt", numbered(l18="person"))
    agent = shop.session("job", tree)
    shop.move(shop.root / "spec-task/job", "cancelled")
    tree.write("a.txt", (tree.root / "a.txt").read_text().replace("0\n", "job\n", 1))
    agent.stop()
    if cause != "an agent":
        agent.hook("session-end")
    shop.act("approve", agent.target)
    if cause in ("a new file", "a commit"):
        tree.write("later.txt", "later\n")
    if cause == "a commit":
        tree.commit()
    if cause == "a task":
        tree.task("another")
    before = tree.files()
    said = shop.land(agent.target, *(["--keep"] if cause == "--keep" else []))
    assert shop.on("a.txt") == numbered(l0="job")
    assert (tree.files(), "stays" in said) == (before, cause != "--keep")


def test_a_submodules_files_land_only_as_its_commit(shop, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    shop.git("clone", "-q", ".", tmp_path / "up")
    shop.git("submodule", "-q", "add", tmp_path / "up", "lib")
    shop.commit()
    plain = shop.signed_off("plain", {"b.txt": "b\n"})
    assert (plain.tree.root / "lib/a.txt").exists()
    shop.land("plain")
    assert not plain.tree.root.exists()
    shop.signed_off("dirty", {"lib/a.txt": "edited\n"})
    assert "lib/a.txt" in shop.refusal("dirty")
    job = shop.begun("job", {"lib/a.txt": "edited\n"})
    job.tree.git("-C", "lib", "commit", "-qam", "Edit")
    shop.sign_off(job)
    assert "have not landed: lib" in shop.land("job")  # its commit is nowhere else
    assert shop.last_commit() == ["lib"]

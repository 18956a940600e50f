"""What a review shows is what lands, in the everyday cases in which that is hard to keep."""

import json
import shutil
import subprocess

import pytest

from spectask_core import Refusal
from tests.core.code.test_turns import change, edit, lines
from tests.project import Project
from tests.shop import Shop, numbered

KEY = "KEY=made-up\n"


def turn(agent, files):
    agent.prompt()
    for path, text in files.items():
        edit(agent, path, text)
    agent.stop()


def ship(shop, target, *options):
    shop.cli("diff", target)
    shop.act("approve", target)
    return shop.land(target, *options)


def notices(shop, target):
    return " ".join(change(shop, target).notices)


@pytest.fixture
def agent(shop):
    session = shop.session("one")
    session.stop()
    return session


@pytest.fixture
def other(shop):
    session = shop.session("two")
    session.stop()
    return session


def test_a_landed_line_can_be_taken_out_again(shop, agent):
    for text in ("a\n", "a\nb\n", "a\n"):
        turn(agent, {"new.txt": text})
        ship(shop, agent.target)
        assert shop.on("new.txt") == text


def test_a_line_that_the_agent_has_committed_can_be_taken_out_again(shop, agent):
    agent.prompt()
    edit(agent, "a.txt", numbered(l1="kept") + "debug\n")
    shop.commit()
    edit(agent, "a.txt", numbered(l1="kept"))
    agent.stop()
    assert lines(change(shop, agent.target)) == ["-1", "+kept"]
    ship(shop, agent.target)
    assert shop.on("a.txt") == numbered(l1="kept")


def test_neighbouring_lines_land_one_by_one_in_any_order(shop, agent, other):
    turn(agent, {"a.txt": numbered(l1="one")})
    shop.write("a.txt", numbered(l1="one", l2="person"))
    turn(other, {"a.txt": numbered(l0="two", l1="one", l2="person")})
    for each in (agent, other):
        assert notices(shop, each.target) == ""
        shop.act("approve", each.target)
    shop.land(other.target)
    assert shop.on("a.txt") == numbered(l0="two")
    shop.land(agent.target)
    assert (shop.on("a.txt"), shop.inbox()) == (numbered(l0="two", l1="one"), [])
    assert shop.git("status", "-s") == " M a.txt\n"


def test_functions_that_end_alike_are_told_apart(shop, agent, other):
    first, second = "def first():\n    pass\n\n", "def second():\n    pass\n\n"
    turn(agent, {"a.txt": first + numbered()})
    turn(other, {"a.txt": first + second + numbered()})
    ship(shop, other.target)
    assert shop.on("a.txt") == second + numbered()
    ship(shop, agent.target)
    assert shop.on("a.txt") == first + second + numbered()


def test_a_line_that_two_have_written_lands_only_once_that_was_shown(shop, agent):
    shop.write("a.txt", numbered(l1="person", l9="apart"))
    turn(agent, {"a.txt": numbered(l1="person and agent", l9="apart")})
    shop.act("approve", agent.target)
    assert "edits of yours" in shop.refusal(agent.target)
    told = json.loads(shop.cli("diff", agent.target, "--json").stdout)
    assert (told["files"][0]["shared_with"], "your edits" in told["notices"][0]) == (["you"], True)
    assert lines(change(shop, agent.target)) == ["-1", "-person", "+person and agent"]
    shop.act("approve", agent.target)
    shop.land(agent.target)
    assert shop.on("a.txt") == numbered(l1="person and agent")


def test_a_shell_edit_while_two_agents_work_may_be_eithers(shop, agent, other):
    for each in (agent, other):
        each.prompt()
    edit(other, "a.txt", numbered(l1="two"))
    agent.run()
    shop.write("b.txt", "by a shell\n")
    for each in (agent, other):
        each.stop()
    assert lines(change(shop, agent.target)) == ["+by a shell"]
    assert f"edits of {other.target} too, which would land with it: b.txt" in notices(
        shop, agent.target
    )
    assert lines(change(shop, other.target)) == ["-1", "+two", "+by a shell"]


@pytest.mark.parametrize("content", [b"\0", b"x" * 6_000_000], ids=["binary", "large"])
def test_a_file_without_lines_says_whose_else_it_may_be(shop, agent, content):
    shop.write("data", content)
    shop.commit()
    shop.write("data", content + b"person")
    turn(agent, {"data": content + b"person, agent"})
    assert "your edits too, which would land with it: data" in notices(shop, agent.target)


def test_lines_in_somebody_elses_new_file_wait_for_that_file(shop, agent, other):
    turn(other, {"new.txt": "two\n"})
    turn(agent, {"new.txt": "two\none\n"})
    assert lines(change(shop, agent.target)) == ["+one"]
    shop.act("approve", agent.target)
    assert "builds on other edits of new.txt" in shop.refusal(agent.target)
    ship(shop, other.target)
    assert shop.on("new.txt") == "two\n"
    shop.land(agent.target)
    assert shop.on("new.txt") == "two\none\n"


def test_the_persons_edit_after_an_approval_is_shown_and_stays_behind(shop, agent):
    turn(agent, {"a.txt": numbered(l1="agent")})
    shop.act("approve", agent.target)
    shop.write("a.txt", numbered(l1="agent", l2="person"))
    assert "changed since you approved it (a.txt)" in shop.refusal(agent.target)
    shown = shop.cli("diff", agent.target, "--since-review").stdout
    assert "belongs to you" in shown and "+person" in shown
    shop.act("approve", agent.target)
    shop.land(agent.target)
    assert shop.on("a.txt") == numbered(l1="agent")


def test_what_the_person_has_staged_in_the_same_file_stays_staged(shop, agent):
    shop.write("a.txt", numbered(l2="staged"))
    shop.git("add", "a.txt")
    shop.write("a.txt", numbered(l2="staged", l9="loose"))
    turn(agent, {"a.txt": numbered(l1="agent", l2="staged", l9="loose")})
    ship(shop, agent.target)
    assert shop.git("show", ":a.txt") == numbered(l1="agent", l2="staged")


@pytest.mark.parametrize("way", ["--keep", "--mixed"])
def test_a_dropped_commit_has_not_landed_and_can_land_again(shop, agent, way):
    for name in ("b.txt", "c.txt"):
        turn(agent, {name: "new\n"})
        ship(shop, agent.target)
    shop.git("reset", way, "HEAD~2")
    for name in ("b.txt", "c.txt"):
        assert (shop.inbox(), shop.item(agent.target).landed) == ([("land", agent.target)], None)
        shop.land(agent.target)
        assert shop.last_commit() == [name]
    assert shop.inbox() == []


def test_a_commit_that_was_rebased_or_whose_branch_is_gone_has_still_landed(shop, agent):
    shop.git("switch", "-qc", "feature")
    turn(agent, {"b.txt": "b\n"})
    ship(shop, agent.target)
    shop.git("commit", "-q", "--amend", "-m", "Other words")
    assert shop.item(agent.target).landed == shop.git("rev-parse", "HEAD").strip()
    shop.git("switch", "-q", "main")
    shop.git("branch", "-D", "feature")
    assert shop.inbox() == []


@pytest.mark.parametrize("tree", ["kept", "removed", "the person's"])
@pytest.mark.parametrize("undo", ["revert --no-edit HEAD", "reset --keep HEAD~", "status"])
def test_reopened_work_lands_all_that_its_review_shows(shop, undo, tree):
    files = {"feature.txt": "f\n", "a.txt": numbered(l1="first")}
    job = shop.signed_off("job", files, shop.work_tree("side") if tree == "the person's" else None)
    shop.land("job", *(["--keep"] if tree == "kept" else []))
    shop.git(*undo.split())
    shop.act("reopen", "job", "Mend it")
    if tree == "removed":
        job.tree = shop.made_tree("job")
    job.agent = shop.session("again", job.tree)
    job.take_up_again()
    assert (job.tree.root / "feature.txt").exists()
    job.write({"a.txt": numbered(l1="second")})
    job.hand_over()
    job.agent.hook("session-end")
    expected = ["-first", "+second"] if undo == "status" else ["-1", "+second", "+f"]
    assert lines(change(shop, "job")) == expected
    ship(shop, "job")
    assert (shop.on("feature.txt"), shop.on("a.txt")) == ("f\n", numbered(l1="second"))
    assert job.tree.root.exists() == (tree == "the person's")


def test_a_tree_stays_if_its_landing_was_reverted(shop):
    job = shop.signed_off("job", {"b.txt": "b\n"})
    shop.land("job", "--keep")
    shop.git("revert", "--no-edit", "HEAD")
    assert "have not landed: b.txt" in shop.land("job")
    assert job.tree.root.exists()


@pytest.mark.parametrize("driver", ["ours", "union"])
def test_a_merge_driver_counts_only_if_it_keeps_the_change(shop, driver):
    shop.write(".gitattributes", f"a.txt merge={driver}\n")
    shop.git("config", "merge.ours.driver", "true")
    shop.commit()
    shop.signed_off("job", {"a.txt": "job\n" + numbered()})
    shop.write("a.txt", "person\n" + numbered())
    shop.commit()
    if driver == "ours":
        assert "conflicts with main in a.txt" in shop.refusal("job")
    else:
        shop.land("job")
        assert shop.on("a.txt") == "person\njob\n" + numbered()


def test_in_its_own_tree_all_is_the_works_whatever_led_there(shop):
    job = shop.begun("job", {"bad.txt": "bad\n"})
    job.tree.commit()
    job.agent.stop()
    job.tree.git("reset", "-q", "--hard", "HEAD~")
    job.write({"mine.txt": "the person's\n"})
    job.agent.prompt()
    job.write({"good.txt": "good\n"})
    job.hand_over()
    shared = {file.path: file.shared_with for file in change(shop, "job").own_files}
    assert shared == {"good.txt": (), "mine.txt": ("you",)}
    ship(shop, "job")
    assert shop.last_commit() == ["good.txt", "mine.txt"]


def test_what_its_tree_started_from_is_not_the_works_though_the_branch_has_dropped_it(shop):
    shop.write("secret.txt", KEY)
    shop.commit()
    job = shop.begun("job", {"b.txt": "b\n"})
    job.tree.commit()
    shop.git("reset", "-q", "--keep", "HEAD~")
    job.hand_over()
    ship(shop, "job")
    assert shop.last_commit() == ["b.txt"]


def test_work_that_was_merged_by_hand_before_its_review_is_still_shown(shop):
    job = shop.begun("job", {"b.txt": "b\n"})
    job.tree.commit()
    shop.git("merge", "-q", "job")
    job.hand_over()
    assert lines(change(shop, "job")) == ["+b"]
    shop.act("approve", "job")
    assert shop.inbox() == []


def test_what_the_set_up_has_copied_or_written_never_lands(shop):
    shop.write(".worktreeinclude", ".env\n")
    shop.write(".gitignore", (shop.root / ".gitignore").read_text() + ".env\n")
    shop.write(".env", KEY)
    shop.with_commands(worktrees={"setup": ["cp .env local.ini; sed -i s/^9$/set-up/ a.txt"]})
    job = shop.begun("job", {"local.ini": f"{KEY}more\n", "a.txt": numbered(l1="job", l9="set-up")})
    job.tree.git("add", "-f", ".env")
    job.tree.commit()
    job.hand_over()
    assert "came with the tree's set-up: .env, local.ini" in notices(shop, "job")
    ship(shop, "job")
    assert (shop.last_commit(), shop.on("a.txt")) == (["a.txt"], numbered(l1="job"))


@pytest.mark.parametrize("commits", [False, True])
@pytest.mark.parametrize("ignores", [False, True])
@pytest.mark.parametrize("where", ["its own tree", "a linked tree", "the checkout"])
def test_a_file_that_is_only_untracked_leaves_the_branch_and_stays_on_disk(
    shop, where, ignores, commits
):
    shop.write(".env", KEY)
    shop.commit()
    tree = {"its own tree": None, "a linked tree": shop.work_tree("side"), "the checkout": shop}[
        where
    ]
    job = shop.begun("job", {}, tree)
    job.tree.git("rm", "-q", "--cached", ".env")
    if ignores:
        job.write({".gitignore": (shop.root / ".gitignore").read_text() + ".env\n"})
    if commits:
        job.tree.git("commit", "-qam", "Untrack it")
    job.hand_over()
    assert "your copy stays on disk: .env" in notices(shop, "job")
    ship(shop, "job")
    assert (shop.git("ls-files", ".env"), (shop.root / ".env").read_text()) == ("", KEY)
    assert ".env" not in shop.git("ls-tree", "main")


def test_a_rename_of_the_case_alone_lands_where_git_ignores_case(shop):
    job = shop.begun("job", {})
    job.tree.git("mv", "a.txt", "A.txt")
    shop.git("config", "-f", ".git/spectask/store/config", "core.ignoreCase", "true")
    shop.sign_off(job)
    shop.land("job")
    assert shop.last_commit() == ["A.txt", "a.txt"]


def test_a_change_of_line_endings_is_shown_and_lands(shop, agent):
    turn(agent, {"a.txt": numbered().replace("\n", "\r\n")})
    assert "+0<CRLF>" in shop.cli("diff", agent.target).stdout
    ship(shop, agent.target)
    turn(agent, {"a.txt": numbered(l1="one").replace("\n", "\r\n")})
    assert "<CRLF>" not in shop.cli("diff", agent.target).stdout
    assert "i/crlf" in shop.git("ls-files", "--eol", "a.txt")


@pytest.mark.parametrize("has_hook", [False, True])
def test_the_first_commit_of_a_repository_lands(shop, has_hook):
    shop.git("update-ref", "-d", "HEAD")
    shop.git("read-tree", "--empty")
    if has_hook:
        shop.install_hook("pre-commit", "test -f b.txt")
    agent = shop.session("one")
    turn(agent, {"b.txt": "b\n"})
    ship(shop, agent.target)
    assert (shop.git("log", "--format=%P").strip(), shop.last_commit()) == ("", ["b.txt"])
    assert (shop.inbox(), shop.git("status", "-s", "b.txt")) == ([], "")


def test_a_file_of_the_persons_that_the_agent_commits_is_named(shop, agent):
    shop.write("notes.txt", KEY)
    agent.prompt()
    edit(agent, "b.txt", "b\n")
    shop.commit()
    agent.stop()
    assert notices(shop, agent.target).endswith("yours or another agent's: notes.txt.")


def test_a_schema_is_the_projects_and_a_record_is_not(shop, agent):
    turn(agent, {"spec-task/schemas/own/brief.md": "b\n", "spec-task/t/plan.md": "p\n"})
    assert lines(change(shop, agent.target)) == ["+b"]


def test_work_lands_on_the_branch_on_which_it_was_done(shop, agent):
    turn(agent, {"b.txt": "b\n"})
    shop.git("switch", "-qc", "later")
    ship(shop, agent.target)
    turn(agent, {"c.txt": "c\n"})
    ship(shop, agent.target, "--into", "later")
    assert (shop.last_commit(), shop.last_commit("later")) == (["b.txt"], ["c.txt"])


@pytest.mark.parametrize("refs", ["files", "reftable"])
@pytest.mark.parametrize("start", [[], ["release"]])
def test_a_linked_tree_lands_on_the_branch_that_it_started_from(tmp_path, refs, start):
    (root := tmp_path / "shop").mkdir()
    if (
        refs == "reftable"
        and subprocess.run(["git", "init", "-qb", "main", "--ref-format=reftable", root]).returncode
    ):
        pytest.skip("reftable needs git 2.45")
    shop = Shop(root)
    shop.git(*(["branch", "release"] if start else ["switch", "-qc", "release"]))
    shop.git("worktree", "add", "-qb", "side", "../side", *start)
    job = shop.begun("job", {"b.txt": "b\n"}, Project(tmp_path / "side", as_it_is=True))
    shop.git("switch", "-q", "main")
    shop.sign_off(job)
    shop.land("job")
    shop.close()
    assert shop.last_commit("release") == ["b.txt"]


def test_rework_asks_for_no_verdict_until_it_is_handed_over(shop):
    job = shop.begun("job", {"b.txt": "b\n"})
    job.hand_over()
    assert ("sign off" in shop.cli("status").stdout, shop.row("job")["status"]) == (True, "running")
    shop.act("reject", "job", "Again")
    job.take_up_again()
    assert shop.inbox() == []
    job.agent.kill()
    assert shop.inbox() == [("lost", "job")]


@pytest.mark.parametrize("kind", ["task", "session"])
def test_approved_work_that_was_sent_back_stays_in_the_inbox_until_it_is_given_up(
    shop, agent, kind
):
    shop.with_commands(checks={"commands": ["false"]})
    target = "job" if kind == "task" else agent.target
    if kind == "task":
        agent = shop.signed_off("job", {"b.txt": "b\n"}, quits=False).agent
    else:
        turn(agent, {"b.txt": "b\n"})
        shop.act("approve", target)
    shop.refusal(target)
    assert shop.inbox() == [("idle", target)]
    agent.hook("session-end")
    assert shop.inbox() == [("lost", target)]
    if kind == "task":  # also once its agent is forgotten
        shutil.rmtree(shop.item(agent.target).key)
        assert shop.inbox() == [("lost", target)]
    shop.cli("cancel" if kind == "task" else "dismiss", target)
    assert target not in dict(map(reversed, shop.inbox()))


def test_a_sign_off_whose_patch_was_never_stored_asks_for_a_new_one(shop):
    job = shop.begun("job", {"b.txt": "b\n"})
    job.hand_over()
    job.agent.hook("session-end")
    file = shop.root / ".git/spectask" / shop.item("job").record_id / "checkpoints.json"
    before = file.read_bytes()
    shop.act("approve", "job")
    file.write_bytes(before)  # as if its writer had been killed
    assert shop.workspace.inbox()[0]["reason"] == "needs a new approval: review"
    ship(shop, "job")
    assert shop.on("b.txt") == "b\n"
    with pytest.raises(Refusal):
        shop.act("approve", "job")


def test_a_checkout_that_fails_half_way_is_put_back(shop, tmp_path):
    shop.write(".gitattributes", "z.dat filter=x\n")
    shop.write("z.dat", "1\n")
    shop.commit()
    for name, value in {
        "clean": "cat",
        "required": "true",
        "smudge": f"test ! -e {tmp_path}/down && cat",
    }.items():
        shop.git("config", f"filter.x.{name}", value)
    shop.signed_off("job", {"a.txt": "a\n", "new/b.txt": "b\n", "z.dat": "2\n"})
    (tmp_path / "down").touch()
    assert "main has not moved" in shop.refusal("job")
    (tmp_path / "down").unlink()
    shop.land("job")
    assert (shop.git("status", "-s"), (shop.root / "z.dat").read_text()) == ("", "2\n")


def test_work_that_its_agent_completed_alone_can_be_approved_after_a_later_edit(shop):
    shop.configure(completion={"requires_human": False})
    job = shop.begun("job", {"b.txt": "b\n"})
    job.hand_over()
    job.write({"b.txt": "later\n"})
    assert "approve it again" in shop.refusal("job")
    assert ("land", "job") in shop.inbox()
    ship(shop, "job")
    assert shop.on("b.txt") == "later\n"

"""A repository that commit 413ac2c wrote in /projects/shop, with three work trees that it made.

Four agents have worked in the checkout. `landed` has landed once and gone on, and `unreviewed` has
had two turns. `approved` is approved, and so is `mixed`, whose line stands beside one of the
person's. The task `signed` is signed off, the agent of `rework` was killed after a rejection, and
the code of `f:A` lies in its own tree.
"""

import json
import os
import signal
import subprocess
import sys
from base64 import b64decode
from itertools import count
from pathlib import Path

import pytest

from spectask_core.code.change import change_in_turn, change_since_review
from spectask_core.storage.files import checksum
from tests.core.code.test_turns import change, lines
from tests.project import Project
from tests.released.test_version_2 import DYING
from tests.shop import numbered

STORED = json.loads(Path(__file__).with_name("version_3.json").read_text())
AGENTS = {
    name: f"agent:{checksum(name)[:6]}" for name in ("landed", "approved", "mixed", "unreviewed")
}


def unpack(folder):
    project = Project(folder / "shop")
    for path, content in STORED["files"].items():
        text = content.replace("/projects", str(folder))
        project.write(folder / path, b64decode(content) if "/objects/" in path else text)
    for path, time in STORED["times"].items():  # by which a tree is told from a later one
        os.utime(folder / path, ns=(time, time))
    (project.root / ".git/spectask/store/refs").mkdir()
    for tree in (project.root, *folder.glob("shop.worktrees/*")):
        project.git("-C", tree, "read-tree", "HEAD")
    return project


@pytest.fixture
def released(tmp_path):
    return unpack(tmp_path.resolve())


def land(project, target):
    """Returns the files of the commit, or the refusal."""
    done = project.cli("land", target, "--yes")
    return done.stderr or project.git("show", "--name-only", "--format=").split()


def assert_is_whole(project):
    rows = {each["target"]: each["reason"] for each in project.workspace.inbox()}
    assert {name: rows.get(AGENTS.get(name, name)) for name in (*AGENTS, "signed", "f:A")} == {
        "landed": "review: 1 file, +1 −0",
        "approved": "land on main: 1 file, +1 −0",
        "mixed": "needs a new approval: review",
        "unreviewed": "review: 1 file, +1 −1",
        "signed": "land on main: 2 files, +2 −1",
        "f:A": "land on its workflow's tree: 1 file, +1 −0",
    }
    assert lines(change(project, AGENTS["landed"])) == ["+two"]
    assert lines(change(project, AGENTS["unreviewed"])) == ["-1", "+second"]
    assert lines(change_since_review(project.item("rework").code)) == ["+s"]


def test_every_change_keeps_its_place_and_no_status_file_changes(released):
    def records():
        return {name: data for name, data in released.files().items() if name[0] != "."}

    before = records()
    assert_is_whole(released)
    assert records() == before
    assert not list(released.root.glob(".git/spectask/*/*/changes.json"))


def test_turns_can_still_be_read(released):
    code = released.item(AGENTS["unreviewed"]).code
    assert lines(change_in_turn(code, 3)) == ["-first", "+second"]


def test_an_exact_approval_lands_and_its_tree_goes(released):
    assert land(released, AGENTS["approved"]) == ["approved.txt"]
    released.git("checkout", "b.txt")
    assert land(released, "signed") == ["b.txt", "signed.txt"]
    assert not (released.root.parent / "shop.worktrees/signed").exists()
    land(released, "f:A")
    assert lines(change(released, "f")) == ["+a"]


def test_an_approval_that_is_not_exact_is_asked_for_again(released):
    target = AGENTS["mixed"]
    assert "approve it again" in land(released, target)
    released.cli("diff", target)
    released.act("approve", target)
    assert land(released, target) == ["a.txt"]
    assert released.git("show", "main:a.txt") == numbered(l1="mixed")


def test_an_edit_since_an_earlier_approval_stops_its_landing(released):
    released.write("approved.txt", "edited before the upgrade\n")
    assert "changed since you approved it" in land(released, AGENTS["approved"])


@pytest.mark.parametrize("stride", [29, pytest.param(3, marks=pytest.mark.full)])
def test_a_migration_that_is_killed_runs_again(tmp_path, stride):
    for moment in count(1, stride):
        project = unpack(tmp_path.resolve() / str(moment))
        done = subprocess.run([sys.executable, "-c", DYING, str(moment)], cwd=project.root)
        assert_is_whole(project)
        if done.returncode != -signal.SIGKILL:
            break
    assert (done.returncode, moment > 20) == (0, True)

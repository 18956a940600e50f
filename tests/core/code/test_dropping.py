"""Dropping from a change, and bringing it back."""

import random

import pytest

from spectask_core.code.change import whole_change
from spectask_core.code.diffs import LineKind
from spectask_core.code.dropping import Selection
from spectask_core.errors import Refusal
from spectask_core.storage.events import Actor, Channel
from spectask_core.supervision.actions.base import Request
from spectask_core.supervision.actions.drop import DROP
from spectask_core.supervision.actions.perform import perform
from spectask_core.supervision.automatic_checks import awaits_checks
from tests.shop import numbered


def drop(shop, *arguments):
    done = shop.cli("drop", *arguments)
    assert done.returncode == 0, done.stderr


def changed_lines(shop, name):
    change = whole_change(shop.item(name).code)
    lines = (line for file in change.own_files for line in change.lines(file))
    return change, [each for each in lines if each.kind in (LineKind.ADDED, LineKind.REMOVED)]


def edited(rng, lines, name):
    """It touches only the branch's lines, and so often the neighbours of another's."""
    lines = list(lines)
    for number in range(rng.randint(2, 4)):
        at = rng.choice([at for at, line in enumerate(lines) if line[0].isdigit()])
        new = f"{name}{number}\n"
        lines[at : at + 1] = rng.choice([[new], [], [lines[at], new], [new, lines[at]]])
    return lines


@pytest.mark.parametrize(
    "seed", [*range(8), *(pytest.param(each, marks=pytest.mark.full) for each in range(8, 60))]
)
def test_random_drops_and_undos_move_only_the_works_own_lines(shop, seed):
    rng = random.Random(seed)
    is_shared = seed % 4 != 0
    lines = [f"{n}\n" for n in range(12)]
    shop.write("a.txt", "".join(lines))
    shop.commit()
    for name in ("before", "own", "after") if is_shared else ("own",):
        lines = edited(rng, lines, name)
        job = shop.begun(name, {"a.txt": "".join(lines)}, shop if is_shared else None)
        job.hand_over()
    file = job.tree.root / "a.txt"

    def texts(name):
        return sorted((each.kind, each.text) for each in changed_lines(shop, name)[1])

    def of_others():
        kept = [each for each in file.read_text().split() if each.startswith(("before", "after"))]
        return kept, [texts(name) for name in ("before", "after") if is_shared]

    others, states = of_others(), []
    while (found := changed_lines(shop, "own"))[1] and len(states) < 3:
        change, own = found
        states.append((file.read_text(), texts("own")))
        start = rng.randrange(len(own))
        chosen = own[start : start + rng.randint(1, 3)]
        selection = Selection(change.own_files[0], frozenset(chosen))
        try:
            perform(DROP, shop.item("own"), Request(dropped=(selection,)), Actor("me", Channel.CLI))
        except Refusal as refusal:  # a line has no place to come back to
            assert "rewritten the lines around" in refusal.message
            assert (file.read_text(), texts("own")) == states.pop()
            break

        added = {each.text for each in chosen if each.new}
        removed = {each.text for each in chosen if each.old}
        assert set(file.read_text().split()) == set(states[-1][0].split()) - added | removed
        assert texts("own") == sorted((each.kind, each.text) for each in own if each not in chosen)
        assert of_others() == others
    for state in reversed(states):
        shop.act("undo", "own")
        assert (file.read_text(), texts("own")) == state
        assert of_others() == others


@pytest.mark.parametrize("is_shared", [False, True])
def test_whole_files_of_every_kind_go_and_come_back(shop, is_shared):
    shop.write("old.txt", "long enough to be told as renamed\n" * 5)
    shop.write("gone.txt", "gone\n")
    shop.commit()
    files = {"new.bin": b"\0\1", "gone.txt": None, "old.txt": None, "a.txt": numbered(l3="x")}
    files["moved.txt"] = "long enough to be told as renamed\n" * 5
    job = shop.begun("job", files, shop if is_shared else None)
    job.hand_over()
    before = job.tree.git("status", "-s")

    drop(shop, "job", "new.bin", "gone.txt", "moved.txt")
    assert job.tree.git("status", "-s") == " M a.txt\n"
    assert whole_change(shop.item("job").code).notices == ()
    assert "1 file" in shop.workspace.inbox()[0]["reason"]

    shop.act("undo", "job")
    assert job.tree.git("status", "-s") == before
    assert (job.tree.root / "new.bin").read_bytes() == b"\0\1"
    assert len(whole_change(shop.item("job").code).files) == 4


def test_the_agent_is_told_and_not_woken_and_the_message_is_flagged(shop):
    job = shop.begun("job", {"a.txt": numbered(l3="x", l15="y")})
    assert "is at work" in shop.cli("drop", "job", "a.txt").stderr
    job.hand_over(commit_message="Add x and y")
    assert "no part of the change" in shop.cli("drop", "job", "a.txt:9").stderr

    drop(shop, "job", "a.txt:16")

    assert not shop.item("job").events[-1].wakes
    assert "dropped a.txt:16" in job.agent.prompt()
    job.agent.stop()
    shop.cli("diff", "job")
    shop.act("approve", "job")
    assert "settled" in shop.cli("drop", "job", "a.txt").stderr
    assert "written before your drop" in shop.land("job")
    assert shop.on("a.txt") == numbered(l3="x")


def test_the_checks_run_again_on_what_is_left(shop):
    shop.with_commands(checks={"commands": ["true"], "automatic": True})
    shop.begun("job", {"b.txt": "b\n", "c.txt": "c\n"}).hand_over()
    assert shop.cli("check", "job", "--yes").returncode == 0
    assert not awaits_checks(shop.item("job"))
    drop(shop, "job", "b.txt")
    assert awaits_checks(shop.item("job"))


def test_a_line_that_two_have_written_is_not_dropped(shop):
    for name in ("one", "two"):
        shop.begun(name, {"a.txt": numbered(l3=name)}, shop).hand_over()
    assert "may hold edits of one" in shop.cli("drop", "two", "a.txt").stderr
    assert (shop.root / "a.txt").read_text() == numbered(l3="two")


def test_from_the_change_of_an_agent_without_a_task(shop):
    agent = shop.session("loose")
    for name in ("b.txt", "c.txt"):
        shop.write(name, "new\n")
    agent.stop()
    drop(shop, agent.target, "b.txt")
    assert "1 file" in shop.workspace.inbox()[0]["reason"]
    shop.act("undo", agent.target)
    assert "2 files" in shop.workspace.inbox()[0]["reason"]

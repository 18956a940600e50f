"""Two agents and a person edit the same and neighbouring lines of one checkout, at random.

The model knows nothing of patches. Every line that is written is new, and has its author's name.
"""

import os
import random
import shutil
import subprocess
from contextlib import suppress
from itertools import combinations

import pytest

from spectask_core import Refusal
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.change import whole_change
from spectask_core.landing.land import land
from spectask_core.landing.plan import Choices, plan_landing
from spectask_core.loading.reading import read_snapshot
from spectask_core.storage.events import Actor, Channel
from spectask_core.supervision.actions.approve import APPROVE
from spectask_core.supervision.actions.base import Request
from spectask_core.supervision.actions.perform import perform
from spectask_core.supervision.checks import Progress

FILES = ("one.txt", "two.txt")
BRANCHES = ("main", "side")
MOVES = 30
QUICK_SEEDS = 4
PERSON = Actor("tester", Channel.CLI)


class Checkout:
    def __init__(self, shop, seed):
        self.shop = shop
        self.random = random.Random(seed)
        for path in FILES:
            shop.write(path, "".join(f"{path} {number}\n" for number in range(4)))
        shop.commit()
        shop.git("branch", "side")
        self.start = shop.git("rev-parse", "HEAD")
        self.agents = [shop.session(name) for name in ("left", "right")]
        for agent in self.agents:
            agent.stop()
        self.at_work = set()
        self.author = {}  # of each line
        self.approved = {agent: [] for agent in self.agents}  # what each review has shown
        self.places = {}  # of a line that has replaced one other, the first line in that place
        self.order = set()  # each two places, as they have stood on disk

    def on_disk(self):
        return {line for path in FILES for line in (self.shop.root / path).read_text().splitlines()}

    def on_branches(self):
        return {
            name: set(self.shop.git("grep", "-h", "", name, "--", *FILES).splitlines())
            for name in BRANCHES
        }

    def edit(self, who, path):
        lines = (self.shop.root / path).read_text().splitlines()
        at = self.random.randrange(len(lines))
        removed, added = self.random.choice(
            [(1, 1), (1, 1), (0, 1), (0, 2), (1, 0), (2, 1), (1, 2)]
        )
        new = [f"line {len(self.author) + number}" for number in range(added)]
        self.author |= dict.fromkeys(new, who)
        self.order |= self.pairs_in(lines)
        if (removed := removed * (len(lines) > 2)) == added == 1:
            self.places[new[0]] = self.places.get(lines[at], lines[at])
        lines[at : at + removed] = new
        self.shop.write(path, "".join(f"{line}\n" for line in lines))

    def agent_edits(self):
        agent, path = self.random.choice(self.agents), self.random.choice(FILES)
        if agent not in self.at_work:
            agent.prompt()
            self.at_work.add(agent)
        agent.hook(
            "before-tool-call", tool="Edit", params={"file_path": str(self.shop.root / path)}
        )
        self.edit(agent.target, path)
        if self.random.random() < 0.6:
            self.stop(agent)

    def stop(self, agent):
        if agent.stop():  # it is sent back once, to read a decision
            agent.stop()
        self.at_work.remove(agent)

    def rest(self):
        """What the person does during a turn counts as the agent's, so they wait."""
        for agent in self.agents:
            if agent in self.at_work:
                self.stop(agent)

    def person_edits(self):
        self.rest()
        self.edit("you", self.random.choice(FILES))

    def review(self, agent):
        """Returns the change, and the lines that it shows as added and as removed."""
        change = whole_change(self.shop.item(agent.target).code)
        shown = {"added": set(), "removed": set()}
        for file in change.own_files:
            for line in change.lines(file):
                shown.get(line.kind, set()).add(line.text)
                if line.kind == "added" and line.text not in self.committed:
                    assert self.author.get(line.text, "you") in (agent.target, *file.shared_with)
            assert not file.shared_with or file.path in " ".join(change.notices)
        return change, shown

    def approve(self):
        agent = self.random.choice(self.agents)
        item = self.shop.item(agent.target)
        if not APPROVE.refusal(item):
            change, shown = self.review(agent)
            perform(APPROVE, item, Request(code=change), PERSON)
            self.approved[agent].append(shown)
        return agent

    def reject(self):
        with suppress(Refusal):  # it has nothing to send back
            self.shop.act("reject", self.random.choice(self.agents).target, "No")

    def land(self, agent=None):
        agent = agent or self.random.choice(self.agents)
        before, on_disk = self.on_branches(), self.on_disk()
        snapshot = read_snapshot([str(self.shop.root)])
        try:
            plan = plan_landing(snapshot, self.shop.item(agent.target), Choices(), SnapshotCache())
            land(plan, PERSON, Progress())
        except Refusal:
            assert (self.on_branches(), self.on_disk()) == (before, on_disk)
            return
        after, target = self.on_branches(), plan.branch.name
        assert all(after[name] == before[name] for name in BRANCHES if name != target)
        gained, lost = after[target] - before[target], before[target] - after[target]
        own = {line for line in lost if self.author.get(line) == agent.target}
        assert plan.landed or any(
            gained == shown["added"] - before[target] and lost - own <= shown["removed"]
            for shown in self.approved[agent]
        )
        assert on_disk - self.on_disk() <= lost  # nobody's uncommitted line has gone
        for path in FILES:
            assert not self.order & self.pairs_in(self.shop.on(path, target).splitlines()[::-1])

    def pairs_in(self, lines):
        return set(combinations(dict.fromkeys(self.places.get(line, line) for line in lines), 2))

    def approve_and_land(self):
        self.land(self.approve())

    def git(self, *arguments):
        """Whatever line git brings back is the person's."""
        self.rest()
        before = self.on_disk()
        with suppress(subprocess.CalledProcessError):  # uncommitted lines are in the way
            self.shop.git(*arguments)
        if arguments[0] == "revert":
            with suppress(subprocess.CalledProcessError):
                self.shop.git("revert", "--abort")
        self.author |= dict.fromkeys(
            self.on_disk() - before if arguments[0] != "switch" else (), "you"
        )

    def undo_commit(self):
        if self.shop.git("rev-parse", "HEAD") != self.start:
            ways = [
                ("revert", "--no-edit", "HEAD"),
                ("reset", "HEAD~"),
                ("reset", "--keep", "HEAD~"),
            ]
            self.git(*self.random.choice(ways))

    def switch(self):
        self.git("switch", self.random.choice(BRANCHES))

    def commit(self):
        self.git("commit", "-am", "By hand")

    def move(self):
        moves = {
            self.agent_edits: 9,
            self.person_edits: 3,
            self.approve_and_land: 5,
            self.approve: 2,
        }
        moves |= {self.land: 2, self.reject: 1, self.undo_commit: 2, self.switch: 1, self.commit: 1}
        self.committed = set().union(*self.on_branches().values())
        move = self.random.choices(list(moves), list(moves.values()))[0]
        move()
        print(move.__name__, *((self.shop.root / path).read_text().splitlines() for path in FILES))
        self.committed = set().union(*self.on_branches().values())

    def answers(self):
        reviews = {agent.target: self.review(agent)[1] for agent in self.agents}
        rows = [
            (each["kind"], each["target"], each["reason"]) for each in self.shop.workspace.inbox()
        ]
        return reviews, rows

    def check(self):
        reviews, rows = self.answers()
        in_view = {target for _, target, _ in rows} | {agent.target for agent in self.at_work}
        reached = {line for target in in_view for line in reviews[target]["added"]}
        waiting = {
            line
            for line in self.on_disk() - self.committed
            if self.author.get(line, "you") != "you"
        }
        assert waiting <= reached
        shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)
        assert self.answers() == (reviews, rows)


@pytest.mark.parametrize(
    "seed",
    [pytest.param(n, marks=() if n < QUICK_SEEDS else pytest.mark.full) for n in range(60)],
)
def test_what_was_read_lands_and_no_line_goes_missing(shop, seed):
    checkout = Checkout(shop, seed)
    for _ in range(MOVES):
        checkout.move()
        checkout.check()

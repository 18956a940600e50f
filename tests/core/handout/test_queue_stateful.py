"""Random graphs in the queue, among landings, rejections, cancels, kills and two consoles."""

import random
import subprocess
import sys

import pytest

from spectask_core.handout.queueing import enqueue
from spectask_core.handout.resume import plan_all, resume
from spectask_core.handout.scheduler import read_backlog
from tests.stand_in import write_own_settings

MAX_AGENTS, MAX_UNREVIEWED, TASKS = 2, 2, 6
# A console that is killed once it has taken its places.
KILLED_CONSOLE = """
import os, sys
from spectask_core.handout.scheduler import claim_due
from spectask_core.loading.reading import read_snapshot
claim_due(read_snapshot([sys.argv[1]]))
os.kill(os.getpid(), 9)
"""


class Model:
    def __init__(self, backlog, seed):
        self.backlog, self.shop, self.random = backlog, backlog.shop, random.Random(seed)
        self.after, self.state, self.jobs = {}, {}, {}
        self.dead = set()
        self.other_console = backlog.snapshot()  # which lags behind

    def names(self, *states):
        return [name for name, state in self.state.items() if state in states]

    def moves(self):
        moves = [(self.schedule, False), (self.schedule, True), (self.kill_console, None)]
        moves += [(self.queue, None)] * 3 * (len(self.state) < TASKS)
        alive = [each for each in self.names("running") if each not in self.dead]
        for move, names in [
            (self.take_up, self.names("started") * 3),
            (self.hand_over, alive * 2),
            (self.kill, alive),
            (self.resume, [each for each in self.names("running") if each in self.dead]),
            (self.reject, self.names("handed over")),
            (self.land, self.names("handed over") * 2),
            (self.cancel, self.names("queued", "running")[-1:] * (not self.names("cancelled"))),
        ]:
            moves += [(move, name) for name in names]
        return moves

    def queue(self, _):
        name = f"t{len(self.state)}"
        self.after[name] = [each for each in self.state if self.random.random() < 0.3]
        self.shop.task(name, status="pending", steps=0)
        earlier = [self.shop.item(each) for each in self.after[name]]
        enqueue(self.backlog.snapshot(), [self.shop.item(name)], "claude", earlier)
        self.state[name] = "queued"

    def schedule(self, lags):
        snapshot = self.other_console if lags else self.backlog.snapshot()
        for name in self.backlog.start_due(snapshot):
            assert self.state[name] == "queued", f"{name} has started twice"
            assert all(self.state[each] == "landed" for each in self.after[name])
            assert len(self.names("started", "running")) < MAX_AGENTS
            assert len(self.names("handed over")) < MAX_UNREVIEWED
            self.state[name] = "started"
        if lags:
            self.other_console = self.backlog.snapshot()

    def kill_console(self, _):
        subprocess.run([sys.executable, "-c", KILLED_CONSOLE, self.shop.root], check=False)

    def take_up(self, name):
        self.jobs[name] = job = self.backlog.take_up(name, {f"{name}.txt": "1\n"}, session=name)
        assert all((job.tree.root / f"{each}.txt").exists() for each in self.after[name])
        self.state[name] = "running"

    def hand_over(self, name):
        self.jobs[name].hand_over()
        self.state[name] = "handed over"

    def reject(self, name):
        self.shop.act("reject", name, "Again")
        self.jobs[name].take_up_again()
        self.state[name] = "running"

    def land(self, name):
        self.backlog.run("diff", name)
        self.shop.act("approve", name)
        self.shop.land(name)
        self.state[name] = "landed"

    def cancel(self, name):
        self.shop.act("cancel", name)
        self.state[name] = "cancelled"

    def kill(self, name):
        self.backlog.kill(name)
        self.dead.add(name)

    def resume(self, _):
        for plan in plan_all(self.backlog.snapshot()).now:
            count, name = len(self.backlog.stand_in.starts()), plan.agent.origin.session
            resume(plan)
            self.backlog.stand_in.started(count + 1)
            self.dead.remove(name)
            self.jobs[name] = self.backlog.take_up(name, session=name)

    def finish(self):
        """The person sees to all that asks for them, until nothing is due."""
        while True:
            self.schedule(False)
            live = self.names("started", "running", "handed over")
            if not live:
                return
            for name in live:
                if name in self.dead:
                    self.resume(name)
                elif self.state[name] == "started":
                    self.take_up(name)
                elif self.state[name] == "running":
                    self.hand_over(name)
                else:
                    self.land(name)

    def is_stuck(self, name, inbox):
        return name in inbox or any(self.is_stuck(each, inbox) for each in self.after[name])


@pytest.mark.parametrize(
    "seed", [1, 2, 3, *(pytest.param(n, marks=pytest.mark.full) for n in range(4, 20))]
)
def test_nothing_starts_twice_early_or_beyond_the_limits(backlog, seed):
    write_own_settings(f"max_agents = {MAX_AGENTS}\nmax_unreviewed = {MAX_UNREVIEWED}")
    model = Model(backlog, seed)
    for _ in range(40):
        move, argument = model.random.choice(model.moves())
        move(argument)
    model.finish()
    inbox = [target for _, target in backlog.shop.inbox()]
    assert all(model.is_stuck(name, inbox) for name in model.names("queued"))
    assert model.names("landed") and not read_backlog(backlog.snapshot()).due

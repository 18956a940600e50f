"""How soon an open console fills a free place, and what a long queue costs it while idle."""

import os
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

import pytest

from spectask_core.handout.queueing import enqueue
from tests.backlog import Backlog
from tests.benchmarks.idle import share_of_a_core
from tests.benchmarks.terminal import Terminal
from tests.project import SPECTASK
from tests.shop import Shop
from tests.stand_in import StandIn, write_own_settings

QUEUED = 500
ROUNDS = 7


def rows(folder):
    shop = Shop(Path(folder).resolve())
    (programs := shop.root.parent / "programs").mkdir()
    with pytest.MonkeyPatch.context() as environment:
        stand_in = StandIn(programs, environment).enter_tmux()
        try:
            yield from measured(Backlog(shop, stand_in))
        finally:
            stand_in.close()
            shop.close()


def measured(backlog):
    shop, names = backlog.shop, [f"t{number:03}" for number in range(QUEUED)]
    write_own_settings("max_agents = 1\nmax_unreviewed = 100")
    for name in names:
        shop.task(name, status="pending", steps=0)
    snapshot = backlog.snapshot()
    items = [snapshot.find(f"{shop.root}/spec-task/{name}") for name in names]
    began = time.perf_counter()
    enqueue(snapshot, items, "claude")
    yield f"Queueing {QUEUED} tasks", 1000 * (time.perf_counter() - began), "ms", None, None
    delays = []
    with Terminal([SPECTASK], shop.root) as terminal:
        for name, following in pairwise(names[: ROUNDS + 1]):
            job = backlog.take_up(name, {f"{name}.txt": "Done\n"})
            terminal.rest(1)
            job.hand_over()
            freed_at = os.stat(items[names.index(name)].file).st_mtime
            while not backlog.starts_in(following):
                terminal.rest(0.005)
            delays.append(1000 * (os.stat(backlog.stand_in.folder / "starts").st_mtime - freed_at))
    yield "From a hand-over until the next host runs", median(delays), "ms", None, 1000
    backlog.take_up(names[ROUNDS])
    yield f"Idle with {QUEUED} queued", share_of_a_core(shop), "% of a core", None, 2

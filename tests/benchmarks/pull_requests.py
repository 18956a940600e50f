"""Opening and following pull requests, with the real `gh` against the stand-in on loopback."""

from functools import partial
from pathlib import Path
from statistics import median

import pytest

from tests.benchmarks.idle import share_of_a_core
from tests.benchmarks.measures import timed
from tests.github import GitHub
from tests.shop import Shop

REQUESTS = 20


def rows(folder):
    shop = Shop(Path(folder).resolve())
    with pytest.MonkeyPatch.context() as environment:
        github = GitHub(shop, environment)
        try:
            github.add_remote("origin", "team")
            yield from measured(shop)
        finally:
            github.close()
            shop.close()


def measured(shop):
    openings = []
    for number in range(1, REQUESTS + 1):
        job = shop.signed_off(f"t{number}", {f"t{number}.txt": "new\n"})
        openings.append(timed(partial(shop.land, job.name, "--pr")))
        if number in (1, REQUESTS):
            asking = median(timed(partial(shop.cli, "status", "--refresh")) for _ in range(3))
            yield f"status --refresh with {number} open", asking, "ms", None, None
    yield "land --pr", median(openings), "ms", None, None
    yield f"Idle with {REQUESTS} open", share_of_a_core(shop), "% of a core", None, None

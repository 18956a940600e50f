"""What a session's hundredth landing costs beside its second, and `status` over many trees."""

from pathlib import Path
from statistics import median

from tests.benchmarks.measures import timed
from tests.shop import Shop

TURNS = 102
LINES = [f"line {number}\n" for number in range(400)]


def with_line(at, text):
    return "".join([*LINES[:at], f"{text}\n", *LINES[at:]])


def ledger_bytes(shop):
    files = (shop.root / ".git/spectask").rglob("*")
    return sum(each.stat().st_size for each in files if each.is_file())


def long_session(shop):
    """Each turn edits one file, in which the person has an uncommitted line. Three are timed."""
    agent = shop.session("long")
    agent.stop()
    shop.write("a.txt", "".join(LINES))
    shop.commit()
    shop.write("a.txt", with_line(0, "the person's"))
    reviews, landings, sizes = [], [], []
    for turn in range(TURNS):
        agent.prompt()
        shop.write("a.txt", "the person's\n" + with_line(200, f"turn {turn}"))
        agent.stop()
        reviews.append(
            timed(lambda: (shop.cli("diff", agent.target), shop.cli("approve", agent.target)))
        )
        landings.append(timed(lambda: shop.land(agent.target)))
        sizes.append(ledger_bytes(shop))
    for name, times in (("review", reviews), ("landing", landings)):
        yield (
            f"The 100th {name}, against the second",
            median(times[-3:]),
            "ms",
            median(times[1:4]),
            1.5,
        )
    first, last = ((sizes[at + 20] - sizes[at]) / 20 for at in (1, -21))
    yield "The ledger's growth in a turn, last to first", last, "bytes", first, 1.2


def many_trees(shop, is_approved):
    """Each change is in a tree of its own, and all edit one file."""
    shop.write("a.txt", "".join(LINES))
    shop.commit()
    costs = {}
    for count in range(1, 31):
        job = shop.begun(f"job{count}", {"a.txt": with_line(10 * count, "new")})
        shop.sign_off(job) if is_approved else job.agent.stop()
        if count in (3, 30):
            shop.cli("status")
            costs[count] = median(timed(lambda: shop.cli("status")) for _ in range(5))
    state = "approved" if is_approved else "running"
    yield f"status over 30 trees, {state}, against 3", costs[30], "ms", costs[3], 3


def rows(folder):
    parts = (
        long_session,
        lambda shop: many_trees(shop, True),
        lambda shop: many_trees(shop, False),
    )
    for number, part in enumerate(parts):
        shop = Shop(Path(f"{folder}{number}"))
        try:
            yield from part(shop)
        finally:
            shop.close()

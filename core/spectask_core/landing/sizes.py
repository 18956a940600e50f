"""Measures the changes that agents are making, for the rows of the tree."""

from collections.abc import Callable, Iterator

from spectask_core.code.capture import SnapshotCache
from spectask_core.code.change import whole_change
from spectask_core.errors import Refusal
from spectask_core.faults import logged
from spectask_core.items.base import Author
from spectask_core.items.snapshot import Snapshot
from spectask_core.landing.conflicts import may_have_change, version_of
from spectask_core.storage.checkpoints import Size
from spectask_core.storage.git import GitFailed
from spectask_core.supervision.waking import agents_for


class Sizes:
    """Caches the size of each change, and runs git again only if the code may have changed."""

    def __init__(self, pause: Callable[[], None]) -> None:
        self.pause = pause  # is called between two runs of git
        self.known: dict[str, tuple[object, Size]] = {}

    def of(self, snapshot: Snapshot, snapshots: SnapshotCache) -> dict[str, Size]:
        earlier, self.known = self.known, {}
        for item in _attended(snapshot):
            if may_have_change(item):
                version = version_of(snapshot, item)
                self.known[item.key] = earlier.get(item.key, (None, Size()))
                if self.known[item.key][0] != version:
                    with logged("Measuring a change", GitFailed, OSError, Refusal):
                        self.known[item.key] = version, whole_change(item.code, snapshots).size
                    self.pause()
        return {key: size for key, (_, size) in self.known.items()}


def _attended(snapshot: Snapshot) -> Iterator[Author]:
    """Yields the live agents, and the live work that has one."""
    for key in (*snapshot.holders, *snapshot.agents_by_key):
        item = snapshot.find(key)
        has_live_agent = any(each.is_live for each in agents_for(snapshot, key))
        if isinstance(item, Author) and item.is_live and has_live_agent:
            yield item

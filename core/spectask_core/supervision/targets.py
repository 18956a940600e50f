"""Finds the item that a person means by a target, an alias or a path."""

from collections.abc import Iterator

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.items.base import Item
from spectask_core.items.naming import prefixes
from spectask_core.items.snapshot import Snapshot
from spectask_core.project.roots import absolute, find_root
from spectask_core.sessions.reports import TARGET_PREFIX
from spectask_core.storage.repository import same_place_in, work_tree_of
from spectask_core.wording import abridged, nearest


def resolve(snapshot: Snapshot, typed: str, cwd: str) -> Item:
    """Returns the item that was typed. Raises Refusal if none or several match.

    A name that several workspaces have means the item in the workspace of `cwd`.
    """
    items = snapshot.items()
    matches = next(filter(None, _candidates(snapshot, items, typed, cwd)), [])
    if len(matches) > 1:
        matches = [item for item in matches if item.root == find_root(cwd)] or matches
    if len(matches) > 1:
        targets = abridged(item.target for item in matches)
        message = f"{typed} is ambiguous. Give one of these instead: {targets}"
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    if matches:
        return matches[0]
    hint = nearest(typed, (item.target for item in items))
    hint = hint or " `spectask status` lists what there is."
    if typed.startswith(TARGET_PREFIX):
        message = f"There is no {typed}. `spectask agents` lists the agents."
        raise Refusal(ErrorCode.TASK_NOT_FOUND, message)
    raise Refusal(ErrorCode.TASK_NOT_FOUND, f"There is no task or workflow {typed}.{hint}")


def _candidates(
    snapshot: Snapshot, items: list[Item], typed: str, cwd: str
) -> Iterator[list[Item]]:
    """Yields the matches for each way to read what was typed, the most exact first."""
    yield [item for item in items if typed == item.target]
    workspaces = snapshot.workspaces
    prefix_of = {
        each.root: f"{name}:" for each, name in zip(workspaces, prefixes(workspaces), strict=True)
    }
    yield [
        item
        for item in items
        if typed.removeprefix(prefix_of[item.root])
        == item.target.removeprefix(prefix_of[item.root])
    ]
    yield [item for item in items if typed in item.aliases()]
    path = absolute(typed, cwd)
    yield [item for item in items if path in item.paths()]
    trees = filter(None, (work_tree_of(each.root) for each in workspaces))
    copies = {same_place_in(tree, path) for tree in trees}
    yield [item for item in items if not copies.isdisjoint(item.paths())]

"""The item that a person means by a target, an alias or a path."""

import os

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.wording import abridged, nearest
from spectask_core.workspace.items.base import Item
from spectask_core.workspace.roots import absolute
from spectask_core.workspace.snapshot import Snapshot


def resolve(snapshot: Snapshot, typed: str, cwd: str) -> Item:
    items = snapshot.items()
    path = absolute(typed, cwd)
    matches = (
        [item for item in items if typed == item.target]
        or [item for item in items if typed in item.aliases()]
        or [item for item in items if path in item.paths()]
    )
    if len(matches) > 1:
        paths = abridged(os.path.relpath(item.paths()[0], cwd) for item in matches)
        message = f"{typed} is ambiguous. Give one of these paths instead: {paths}"
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    if matches:
        return matches[0]
    hint = nearest(typed, (item.target for item in items))
    hint = hint or " `spectask status` lists what there is."
    raise Refusal(ErrorCode.TASK_NOT_FOUND, f"There is no task or workflow {typed}.{hint}")

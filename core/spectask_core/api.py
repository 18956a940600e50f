"""The public Python API. Its arguments and results are stable; the modules below it are not."""

import os
import time
from collections.abc import Mapping
from typing import Any

from spectask_core.agent.tools.base import Caller
from spectask_core.agent.tools.registry import call_tool
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.landing.conflicts import ConflictPredictor
from spectask_core.loading.reading import read_snapshot
from spectask_core.project.roots import existing_folder, root_for
from spectask_core.storage.events import Actor, Channel
from spectask_core.supervision import overview
from spectask_core.supervision.actions.base import Form, Request
from spectask_core.supervision.actions.catalog import ACTIONS
from spectask_core.supervision.actions.perform import perform, person_name
from spectask_core.supervision.set_aside import own_inbox
from spectask_core.supervision.targets import resolve


class Workspace:
    """The workspace that a folder belongs to. Relative paths in calls start at that folder."""

    def __init__(self, folder: str | os.PathLike[str] = ".") -> None:
        self._folder = existing_folder(os.fspath(folder), os.getcwd())

    @property
    def root(self) -> str:
        return root_for(self._folder, self._folder)

    def call(self, tool: str, /, **params: Any) -> dict[str, Any]:
        """Calls a tool as an agent. A refusal comes back as an answer whose `success` is false."""
        given = {
            key: os.fspath(each) if isinstance(each, os.PathLike) else each
            for key, each in params.items()
        }
        return call_tool(tool, given, Caller(self._folder))

    def status(self) -> dict[str, Any]:
        """Returns what `spectask status --json` prints."""
        snapshot = read_snapshot([self.root])
        return overview.status_data(snapshot, ConflictPredictor().conflicts(snapshot))

    def inbox(self) -> list[dict[str, Any]]:
        """Returns the items that `spectask inbox --json` prints."""
        shown, _ = own_inbox(read_snapshot([self.root]), time.time())
        return [overview.inbox_data(each) for each in shown]

    def act(
        self,
        action: str,
        target: str,
        *,
        comment: str = "",
        by: str = "",
        to: str = "",
        phase: str = "",
        verdicts: Mapping[str, bool] | None = None,
    ) -> dict[str, Any]:
        """Performs an action as a person. Returns `target`, and a `message` that says what was
        done.

        `to` is for transition; `phase` for transition, approve and reject; `verdicts`, by
        criterion, for verify. Raises Refusal.
        """
        # Checks and landings are left out: a person must be asked before an agent's commands run.
        offered = [
            name for name, each in ACTIONS.items() if each.form not in (Form.CHECKS, Form.LANDING)
        ]
        if action not in offered:
            raise Refusal(ErrorCode.INVALID_PARAMS, f"{action} is not one of {', '.join(offered)}.")
        item = resolve(read_snapshot([self.root]), target, self._folder)
        request = Request(comment, to, phase, dict(verdicts or {}))
        message = perform(
            ACTIONS[action], item, request, Actor(by or person_name(self.root), Channel.CLI)
        ).summary
        return {"target": item.target, "message": message}

"""Starting the work that an agent is handed, so that it needs no call to begin."""

import os
from typing import NamedTuple

from spectask_core.agent.handed_work import HandedWork, handed_in, take_first_prompt
from spectask_core.agent.hooks.formats import HookInput
from spectask_core.errors import LedgerDamage
from spectask_core.faults import logged
from spectask_core.sessions.decisions import read_record
from spectask_core.sessions.open_turns import tree_around
from spectask_core.sessions.reports import DECISIONS
from spectask_core.storage.repository import MAIN


class HandOut(NamedTuple):
    work: HandedWork
    dropped_prompt: str = ""  # the first prompt, if the host failed to pass it on


def hand_out_in(given: HookInput, folder: str) -> HandOut | None:
    """Returns the hand-out that starts this turn, from the prompt, a message or the work tree."""
    if given.is_start or given.parent_session or not folder:
        return None
    with logged("Looking for work that was handed out", OSError, LedgerDamage):
        tree = tree_around(given.cwd, folder)
        left = take_first_prompt(tree) if tree and tree.id != MAIN else ""
        has_decisions = os.path.exists(f"{folder}/{DECISIONS}")
        untold = read_record(folder).untold if has_decisions else ()
        # A later message may take the work back.
        messages = [each.comment for each in untold if each.is_note][-1:]
        for text in (given.prompt, *messages):
            if work := handed_in(text):
                return HandOut(work)
        if work := handed_in(left):
            return HandOut(work, left)
    return None


def take_up(given: HookInput, hand_out: HandOut) -> str:
    """Starts the work with the call that the agent would have made. Returns what to tell it."""
    from spectask_core.agent.tools.base import Caller
    from spectask_core.agent.tools.registry import call_tool
    from spectask_core.project.ports import BLOCK_SIZE, known_port

    caller = Caller(given.cwd, given.session, takes_decisions=False)
    answer = call_tool(*hand_out.work.starting_call, caller)
    if not answer["success"]:
        return f"The work that you were handed could not be started. {answer['message']}"
    port = known_port(given.cwd)
    ports = port and f"Ports {port} to {port + BLOCK_SIZE - 1} are this work tree's own."
    return "\n".join(filter(None, [hand_out.dropped_prompt, ports or ""]))

"""The Stop hook: an agent with an unseen decision is sent back once to read it."""

import os
from contextlib import suppress

from spectask_core.agent import announcements
from spectask_core.agent.hooks.formats import HookInput, Json
from spectask_core.errors import LedgerDamage
from spectask_core.sessions import bindings
from spectask_core.sessions.reports import DECISIONS

_OPENING = "Before you stop, a person has decided. Act on it:"


def before_stop(given: HookInput, folder: str) -> Json:
    announcements.withdraw(given.session, given.cwd, given.project_dir)
    lines = []
    with suppress(LedgerDamage):  # the damage holds the agent anyway, so let it stop
        work = bindings.work_of(given.session, given.cwd, given.project_dir)
        has_decisions = folder and os.path.exists(f"{folder}/{DECISIONS}")
        if (work or has_decisions) and not given.sent_back:
            from spectask_core.agent.recipient import Recipient
            from spectask_core.sessions.restrictions import restrictions_of

            recipient = Recipient(given.session, folder, restrictions_of(work))
            if recipient.has_orders:
                briefing = _briefing_on(work) if work else []
                told = recipient.told("\n".join([_OPENING, *briefing]))
                lines = [*told, *briefing] if told else []
    return {"block": True, "reason": "\n".join([_OPENING, *lines])} if lines else {}


def _briefing_on(work: bindings.SessionWork) -> list[str]:
    """Returns where the work stands and its next step, as a wake would have told it."""
    from spectask_core.agent.hooks.briefing import LEAST_STATUS_BYTES, briefing_lines
    from spectask_core.loading.agent_view import read_for_session

    workspace = read_for_session(work.root, work)
    return briefing_lines(workspace, work, LEAST_STATUS_BYTES, is_known=True)

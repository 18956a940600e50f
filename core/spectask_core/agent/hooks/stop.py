"""The Stop hook: an agent with an unseen decision is sent back once to read it."""

import os
from contextlib import suppress

from spectask_core.agent import announcements
from spectask_core.agent.hooks.formats import HookInput, Json
from spectask_core.errors import Refusal
from spectask_core.sessions import bindings
from spectask_core.sessions.reports import DECISIONS


def before_stop(given: HookInput, folder: str) -> Json:
    announcements.withdraw(given.session, given.cwd, given.project_dir)
    work = bindings.work_of(given.session, given.cwd, given.project_dir)
    if given.sent_back or not (work or (folder and os.path.exists(f"{folder}/{DECISIONS}"))):
        return {}
    from spectask_core.agent import messages
    from spectask_core.agent.delivery import in_words
    from spectask_core.agent.hooks.holds import SessionStanding

    unseen = messages.take(folder)
    with suppress(Refusal):  # the file is damaged, which the person sees in their inbox
        unseen += SessionStanding(work, given.session).deliver() if work else []
    lines = ["Before you stop, a person has decided. Act on it:", *map(in_words, unseen)]
    return {"block": True, "reason": "\n".join(lines)} if unseen else {}

"""The Stop hook: an agent with an unseen decision is sent back once to read it."""

from spectask_core.agent import announcements
from spectask_core.agent.hooks.formats import HookInput, Json
from spectask_core.errors import Refusal
from spectask_core.workspace import sessions


def before_stop(given: HookInput) -> Json:
    announcements.withdraw(given.session, given.cwd, given.project_dir)
    work = sessions.work_of(given.session, given.cwd, given.project_dir)
    if work is None or given.sent_back:
        return {}
    from spectask_core.agent.delivery import in_words
    from spectask_core.agent.hooks.holds import SessionStanding

    try:
        unseen = SessionStanding(work, given.session).deliver()
    except Refusal:  # the file is damaged, which the person sees in their inbox
        return {}
    lines = ["Before you stop, a person has decided. Act on it:", *map(in_words, unseen)]
    return {"block": True, "reason": "\n".join(lines)} if unseen else {}

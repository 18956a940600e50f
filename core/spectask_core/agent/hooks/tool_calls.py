"""The tool hook.

The usual call reads one small binding and searches one file's bytes; only a hit is parsed.
"""

import os
import re
import time

from spectask_core.agent.hooks.edges import before_change
from spectask_core.agent.hooks.effects import effects_of
from spectask_core.agent.hooks.findings import Effects
from spectask_core.agent.hooks.formats import HookInput, Json, ToolKind
from spectask_core.errors import LedgerDamage
from spectask_core.project.roots import absolute, find_root
from spectask_core.sessions import bindings
from spectask_core.sessions.bindings import SessionWork
from spectask_core.sessions.notices import take_notices
from spectask_core.sessions.reports import DECISIONS, lineage
from spectask_core.storage.register import MAY_HOLD_A_DECISION, content_in_force

TAKE_PROJECT_ROOT = ("config_merge", "task_recall", "task_list", "task_create", "task_archive")
OWN_TOOLS = {
    *TAKE_PROJECT_ROOT,
    "state",
    "steps_read",
    "steps_update",
    "task_ask",
    "task_instructions",
    "task_log",
    "task_resume",
    "task_transition",
    "task_verify",
    "task_wait",
}
PLACE_KEYS = ("task_dir", "kb_dir", "parent", "project_root")
_MAY_BE_HELD = (
    rb"\bstatus\W{1,8}(?:cancelled|blocked|pending_user_confirmation)|person_hold|person_marks"
)


_READ_FIRST = "This call did not run. Make it again if it still fits."
_NEWS = "spectask: a person has decided. Act on it:"


def before_tool_call(given: HookInput, folder: str) -> Json:
    """Returns the tool hook's answer: a block, added context, new parameters or nothing.

    `folder` is the session's folder in the ledger, if it has one.
    """
    try:
        return _judged(given, folder)
    except LedgerDamage as damage:
        return _blocked(damage.message) if _changes_something(given) else {}


def _judged(given: HookInput, folder: str) -> Json:
    agents = lineage(folder, given.parent_session) if folder else []
    has_decisions = any(os.path.exists(f"{each}/{DECISIONS}") for each in agents)
    if has_decisions and (reason := _why_agent_is_held(given, agents)):
        return _blocked(reason)
    if given.bare_tool in OWN_TOOLS:  # their own answers deliver the decisions
        return _for_own_tool(given)
    if given.tool_kind is ToolKind.OTHER:
        return _supervise(given, folder if has_decisions else "", None, Effects(), is_own=False)
    effects = effects_of(given, thorough=False)
    answer = _for_edit_or_command(given, folder if has_decisions else "", effects)
    if folder and "block" not in answer:
        before_change(given, folder, effects)
        if given.shows_context and not answer and (notices := take_notices(folder)):
            return {"context": "\n".join(notices)}
    return answer


def _why_agent_is_held(given: HookInput, agents: list[str]) -> str:
    from spectask_core.agent.hooks.holds import agent_advice, with_unseen
    from spectask_core.agent.recipient import Recipient
    from spectask_core.sessions.decisions import hold_on

    if (hold := hold_on(agents)) and _changes_something(given):
        return with_unseen(agent_advice(hold), hold, Recipient(given.session, agents[0]))
    return ""


def _changes_something(given: HookInput) -> bool:
    if given.bare_tool in OWN_TOOLS:
        return not _only_reads(given.bare_tool, given.params)
    if given.tool_kind is ToolKind.OTHER:
        return False
    effects = effects_of(given, thorough=True)
    calls = effects.own_calls
    return not (effects.is_harmless and all(_only_reads(each.tool, each.params) for each in calls))


def _only_reads(tool: str, params: Json) -> bool:
    from spectask_core.agent.tools.registry import all_tools

    declared = all_tools().get(tool)
    if declared and declared.reads_unless:
        return not params.get(declared.reads_unless)
    return bool(declared and declared.read_only) or str(params.get("action")).startswith("get_")


def _for_own_tool(given: HookInput) -> Json:
    name = given.bare_tool
    if reason := _own_call(given, name, given.params):
        return _blocked(reason)
    if name in TAKE_PROJECT_ROOT and not given.params.get("project_root"):
        root = find_root(_place_named(given.params, given.cwd))
        return {"params": {**given.params, "project_root": root}} if root else {}
    return {}


def _blocked(reason: str) -> Json:
    return {"block": True, "reason": reason}


def _place_named(params: Json, cwd: str) -> str:
    places = (params.get(key) for key in PLACE_KEYS)
    return absolute(next((each for each in places if each and isinstance(each, str)), ""), cwd)


def _own_call(given: HookInput, name: str, params: Json) -> str:
    """Announces the call. Returns why it is refused, if it is."""
    from spectask_core.agent.announcements import Announcement, announce

    place = _place_named(params, given.cwd)
    if name == "task_transition" and params.get("status") == "completed":
        from spectask_core.agent.hooks.holds import completion_refusal_text

        if reason := completion_refusal_text(place, given.cwd):
            return reason
    if given.session:
        announcement = Announcement(given.session, given.call_id, given.cwd, given.project_dir)
        announce(name, params, announcement, place)
    return ""


def _for_edit_or_command(given: HookInput, folder: str, effects: Effects) -> Json:
    """Returns the hook's answer for an edit or a shell command.

    `folder` is given only if a person has decided something about the agent itself.
    """
    if effects.refusal:
        return _blocked(effects.refusal)
    folders = (given.cwd, given.project_dir, *map(os.path.dirname, effects.edited))
    own = bindings.work_of(given.session, *folders)
    work = own or bindings.work_of(given.parent_session or given.forked_from, *folders)
    answer = _supervise(given, folder, work, effects, is_own=own is not None)
    for call in () if answer.get("block") else effects.own_calls:
        if reason := _own_call(given._replace(cwd=call.cwd), call.tool, call.params):
            return _blocked(reason)
    return answer


def _quick_look(work: SessionWork) -> tuple[bool, str]:
    """Returns whether the work may be held, and a fingerprint of its decisions, without parsing."""
    unit = work.unit()
    contents = [content_in_force(unit, file) for file in work.governing_files()]
    plain = [each for each in contents if each is not None]
    if len(plain) < len(contents):
        return True, str(time.time())
    counts = [len(re.findall(MAY_HOLD_A_DECISION, each)) for each in plain]
    return any(re.search(_MAY_BE_HELD, each.lower()) for each in plain), str(counts) if any(
        counts
    ) else ""


def _supervise(
    given: HookInput, folder: str, work: SessionWork | None, effects: Effects, *, is_own: bool
) -> Json:
    """Blocks the call if the work is held, and otherwise passes on what a person has said."""
    may_be_held, heard = _quick_look(work) if work else (False, "")
    has_news = work is not None and is_own and heard != work.heard and not effects.own_calls
    if not (may_be_held or has_news or folder):
        return {}

    from spectask_core.agent.hooks.holds import stop_in_words
    from spectask_core.agent.recipient import Recipient
    from spectask_core.sessions.restrictions import restrictions_of

    restrictions = restrictions_of(work) if may_be_held or has_news else None
    recipient = Recipient(given.session, folder, restrictions)
    if restrictions and restrictions.may_stop_calls:
        effects = effects_of(given, thorough=True)
        stop = (
            None
            if effects.is_harmless
            else restrictions.stop_for(effects.edited, recipient.knows_of)
        )
        if stop:
            return _blocked(stop_in_words(stop, recipient, given.cwd))
    recipient = recipient if has_news else Recipient(given.session, folder)
    must_read_first = recipient.has_correction and not effects_of(given, thorough=True).is_harmless
    lines = recipient.told(_NEWS, is_shown=given.shows_context or must_read_first)
    if work and restrictions and has_news and not recipient.has_more:
        bindings.bind(given.session, work._replace(heard=heard), given.cwd, given.project_dir)
    if must_read_first:
        return _blocked("\n".join([_NEWS, *lines, _READ_FIRST]))
    return {"context": "\n".join([_NEWS, *lines])} if lines else {}

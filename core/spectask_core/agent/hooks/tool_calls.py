"""The tool hook.

The usual call reads one small binding and searches one file's bytes; only a hit is parsed.
"""

import os
import re

from spectask_core.agent.hooks.effects import Effects, effects_of
from spectask_core.agent.hooks.formats import HookInput, Json, ToolKind
from spectask_core.errors import Refusal
from spectask_core.project.roots import absolute, find_root
from spectask_core.sessions import bindings
from spectask_core.sessions.bindings import SessionWork
from spectask_core.sessions.reports import DECISIONS, lineage
from spectask_core.storage.register import MAY_HOLD_A_DECISION, with_kept_copy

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
MAY_BE_HELD = (
    rb"(?i)\bstatus\W{1,8}(?:cancelled|blocked|pending_user_confirmation)|person_hold|person_marks"
)


def before_tool_call(given: HookInput, folder: str) -> Json:
    """`folder` is the session's in the ledger, if it has one."""
    agents = lineage(folder, given.parent_session) if folder else []
    if not any(os.path.exists(f"{each}/{DECISIONS}") for each in agents):
        return for_its_work(given)
    from spectask_core.agent import delivery, messages

    if (hold := messages.hold_on(agents)) and changes_something(given):
        told = (each for each in messages.take(folder) if each["id"] != hold.decision_id)
        return blocked(" ".join([messages.advice(hold), *map(delivery.in_words, told)]))
    answer = for_its_work(given)
    if "block" in answer or given.bare_tool in OWN_TOOLS:  # whose answers carry decisions
        return answer
    told_now = messages.take(folder, is_shown=given.shows_context)
    lines = [answer.get("context") or delivery.NEWS, *map(delivery.in_words, told_now)]
    return answer | {"context": "\n".join(lines)} if told_now else answer


def changes_something(given: HookInput) -> bool:
    if given.bare_tool in OWN_TOOLS:
        return not only_reads(given.bare_tool, given.params)
    if given.tool_kind is ToolKind.OTHER:
        return False
    effects = effects_of(given, thorough=True)
    calls = effects.own_calls
    return not (effects.is_harmless and all(only_reads(each.tool, each.params) for each in calls))


def only_reads(tool: str, params: Json) -> bool:
    from spectask_core.agent.tools.registry import all_tools

    declared = all_tools().get(tool)
    return bool(declared and declared.read_only) or str(params.get("action")).startswith("get_")


def for_its_work(given: HookInput) -> Json:
    name = given.bare_tool
    if name not in OWN_TOOLS:
        return {} if given.tool_kind is ToolKind.OTHER else edit_or_command(given)
    if reason := own_call(given, name, given.params):
        return blocked(reason)
    if name in TAKE_PROJECT_ROOT and not given.params.get("project_root"):
        root = find_root(place_named(given.params, given.cwd))
        return {"params": {**given.params, "project_root": root}} if root else {}
    return {}


def blocked(reason: str) -> Json:
    return {"block": True, "reason": reason}


def place_named(params: Json, cwd: str) -> str:
    places = (params.get(key) for key in PLACE_KEYS)
    return absolute(next((each for each in places if each and isinstance(each, str)), ""), cwd)


def own_call(given: HookInput, name: str, params: Json) -> str:
    """Announces the call. Returns why it is refused, if it is."""
    from spectask_core.agent.announcements import Announcement, announce

    place = place_named(params, given.cwd)
    if name == "task_transition" and params.get("status") == "completed":
        from spectask_core.agent.hooks.holds import completion_refused

        if reason := completion_refused(place, given.cwd):
            return reason
    if given.session:
        announcement = Announcement(given.session, given.call_id, given.cwd, given.project_dir)
        announce(name, params, announcement, place)
    return ""


def edit_or_command(given: HookInput) -> Json:
    effects = effects_of(given, thorough=False)
    if effects.refusal:
        return blocked(effects.refusal)
    folders = (given.cwd, given.project_dir, *map(os.path.dirname, effects.edited))
    own = bindings.work_of(given.session, *folders)
    work = own or bindings.work_of(given.parent_session or given.forked_from, *folders)
    answer = supervise(given, work, effects, is_own=own is not None) if work else {}
    for call in () if answer.get("block") else effects.own_calls:
        if reason := own_call(given._replace(cwd=call.cwd), call.tool, call.params):
            return blocked(reason)
    return answer


def supervise(given: HookInput, work: SessionWork, effects: Effects, *, is_own: bool) -> Json:
    """Stop the call if the work is held, and else pass on what a person has said."""
    unit = work.unit()
    contents = [with_kept_copy(unit, file) for file in work.governing_files()]
    may_be_held = any(re.search(MAY_BE_HELD, each) for each in contents)
    counts = [len(re.findall(MAY_HOLD_A_DECISION, each)) for each in contents]
    heard = str(counts) if any(counts) else ""
    may_have_news = is_own and heard != work.heard and not effects.own_calls
    if not (may_be_held or may_have_news):
        return {}
    from spectask_core.agent.hooks.holds import SessionStanding

    try:
        standing = SessionStanding(work, given.session)
    except Refusal:  # the file is damaged, which the person sees in their inbox
        return {}
    if standing.may_stop_calls:
        effects = effects_of(given, thorough=True)
        if not effects.is_harmless and (reason := standing.why_held(effects.edited, given.cwd)):
            return blocked(reason)
    if not may_have_news:
        return {}
    news = standing.news(is_shown=given.shows_context)
    bindings.bind(given.session, work._replace(heard=heard), given.cwd, given.project_dir)
    return {"context": news} if news else {}

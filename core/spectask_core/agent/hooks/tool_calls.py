"""The tool hook.

The usual call reads one small binding and searches one file's bytes; only a hit is parsed.
"""

import re
from contextlib import suppress

from spectask_core.agent import announcements, sessions
from spectask_core.agent.hooks.effects import effects_of
from spectask_core.agent.hooks.formats import HookInput, Json, ToolKind
from spectask_core.agent.sessions import SessionWork
from spectask_core.errors import Damaged, Refusal
from spectask_core.storage.files import read_bytes
from spectask_core.tasks import layout
from spectask_core.workspace.roots import absolute, find_root, root_for

TAKE_PROJECT_ROOT = ("config_merge", "task_recall", "task_list", "task_create", "task_archive")
CHANGING = (
    "task_create",
    "steps_update",
    "task_transition",
    "task_log",
    "task_verify",
    "task_archive",
    "state",
)
OWN_TOOLS = {
    *TAKE_PROJECT_ROOT,
    *CHANGING,
    "task_instructions",
    "steps_read",
    "task_resume",
    "task_wait",
}
READING_ACTIONS = ("get", "get_state", "get_ready_tasks", "check_dependency")
MAY_BE_HELD = (
    rb"(?i)\bstatus\W{1,8}(?:cancelled|blocked|pending_user_confirmation)|person_hold|person_marks"
)


def before_tool_call(given: HookInput) -> Json:
    name = given.bare_tool
    if name in OWN_TOOLS:
        reason = own_call(given, name, given.params)
        if not reason and name in TAKE_PROJECT_ROOT and (root := project_root_for(given)):
            return {"params": {**given.params, "project_root": root}}
    elif given.tool_kind is not ToolKind.OTHER:
        reason = edit_or_command(given)
    else:
        reason = ""
    return {"block": True, "reason": reason} if reason else {}


def project_root_for(given: HookInput) -> str | None:
    """Only where the call names no place of its own."""
    if given.params.get("project_root"):
        return None
    place = given.params.get("task_dir") or given.params.get("parent")
    return find_root(absolute(place, given.cwd) if isinstance(place, str) else given.cwd)


def own_call(given: HookInput, name: str, params: Json) -> str:
    work = work_named(name, params, given.cwd)
    if work is None:
        if (
            given.session and name in ("state", "task_wait") and (root := find_root(given.cwd))
        ):  # on a draft
            announcements.announce(root, name, params, announcements.Announcement(given.session))
        return ""
    if name == "task_transition" and params.get("status") == "completed":
        from spectask_core.agent.hooks.holds import completion_refused

        if reason := completion_refused(work.root, absolute(params["task_dir"], given.cwd)):
            return reason
    is_created = name == "task_create" or params.get("action") == "init"
    if given.session and (work.file() or (is_created and find_root(work.folder))):
        action = params.get("action")
        reads = (
            name not in CHANGING
            or (action.get("action") if isinstance(action, dict) else action) in READING_ACTIONS
        )
        changes, roots = not reads and not params.get("dry_run"), sessions.roots_of(work, given.cwd)
        rebound = tuple(
            root for root in roots if sessions.take_up(root, given.session, work, changes=changes)
        )
        announcements.announce(
            work.root, name, params, announcements.Announcement(given.session, rebound)
        )
    return ""


def work_named(name: str, params: Json, cwd: str) -> SessionWork | None:
    def path(key: str) -> str:
        return (
            absolute(params[key], cwd) if params.get(key) and isinstance(params[key], str) else ""
        )

    if kb_dir := path("kb_dir"):
        return SessionWork(
            root_for(kb_dir, cwd),
            kb_dir,
            True,
            (str(params["task_id"]),) if params.get("task_id") else (),
        )
    if name != "task_create":
        folder = layout.task_folder(path("task_dir"))
    elif path("parent"):
        folder = f"{layout.task_folder(path('parent'))}/{layout.SUBTASKS}/{params.get('task_name')}"
    else:
        root = path("project_root") or root_for(cwd, cwd)
        folder = f"{root}/{layout.TASKS_FOLDER}/{params.get('task_name')}"
    return SessionWork(root_for(folder, cwd), folder, False) if folder else None


def edit_or_command(given: HookInput) -> str:
    effects = effects_of(given, thorough=True)
    if effects.refusal:
        return effects.refusal
    for call in effects.own_calls:
        if reason := own_call(given._replace(cwd=call.cwd), call.tool, call.params):
            return reason
    return "" if effects.is_harmless else held(given, list(effects.edited))


def content(path: str) -> bytes:
    with suppress(Damaged, OSError):
        return read_bytes(path)
    return b""


def held(given: HookInput, edited: list[str]) -> str:
    roots = dict.fromkeys(filter(None, map(find_root, (given.cwd, *edited))))
    names = [each for each in (given.session, given.parent_session) if each]
    work = next(
        filter(None, (sessions.work_of(root, name) for name in names for root in roots)), None
    )
    if not work or not any(
        re.search(MAY_BE_HELD, content(file)) for file in work.governing_files()
    ):
        return ""
    from spectask_core.agent.hooks.holds import SessionStanding

    with suppress(Refusal):
        return SessionStanding(work, given.session).why_held(edited)
    return ""

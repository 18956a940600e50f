"""The permission hook: puts a host's prompt into the inbox, and lets an open console answer it."""

import time

from msgspec.structs import replace

from spectask_core.agent.hooks import reporting
from spectask_core.agent.hooks.formats import HookFormat, HookInput, Json
from spectask_core.sessions.activity import AgentState, PromptKind, current_activity, prompt_id
from spectask_core.sessions.channel import HostRequest, ask_consoles
from spectask_core.sessions.reports import PROMPT_PREFIX, Report
from spectask_core.storage.files import digest

_DIALOG_SHOWS_WITHIN = 10.0  # seconds
_POLL_EVERY = 0.02
_LONGEST_HIDING = 60.0  # seconds for which the host's own dialog is kept from the person


def permission_request(given: HookInput, folder: str, hook_format: HookFormat) -> Json:
    """Reports the host's prompt, and returns the answer given in a console, or an empty dict."""
    if given.is_headless:  # the host refuses by itself, and asks nobody
        return {}
    if not (given.hides_dialog or _shows_dialog(given, hook_format)):
        return {}
    plain = HostRequest(PromptKind.PERMISSION, given.tool, given.params, given.cwd)
    request = hook_format.request_in(plain)
    call = digest(given.call_id) if given.call_id else reporting.fingerprint(given)
    made = Report(time.time(), _in_brief(request, given), call, request.kind)
    reporting.report(folder, f"{PROMPT_PREFIX}{call}", made)
    own_id = prompt_id(made)

    def is_open() -> bool:
        if given.hides_dialog and time.time() - made.time > _LONGEST_HIDING:
            return False
        activity = current_activity(folder)
        return activity is not None and any(each.id == own_id for each in activity.prompts)

    request = replace(request, agent_key=folder, prompt_id=own_id, hides_dialog=given.hides_dialog)
    reply = ask_consoles(request, is_open) if given.takes_answer else None
    if reply is None:
        return {}
    reporting.close_prompt(folder, call)
    if not reply.allows:
        return {"allow": False, "reason": reply.message}
    answers = {"answers": reply.answers} if reply.answers else {}
    is_plain = request.kind == PromptKind.PERMISSION
    return {"allow": True} if is_plain else {"allow": True, "params": given.params | answers}


def _shows_dialog(given: HookInput, hook_format: HookFormat) -> bool:
    """Waits for the host to show its dialog, and returns False if it does not.

    Another hook may answer first. That can only be seen if the host reports its status.
    """
    deadline = time.monotonic() + _DIALOG_SHOWS_WITHIN
    while status := hook_format.status_in(given.status_file, given.session):
        if status[0] == AgentState.WAITING:
            break
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_EVERY)
    return True


def _in_brief(request: HostRequest, given: HookInput) -> str:
    if request.questions:
        return request.questions[0].text
    if request.kind == PromptKind.APPROVAL:
        title = request.plan.strip().lstrip("# ").partition("\n")[0]
        return f"approve its plan: {title}" if title else "approve its plan"
    return f"allow {reporting.call_in_words(given).strip()}?"

"""Running one hook.

The tool hook runs before every step of every agent, so each hook imports only what it needs.
"""

from collections.abc import Callable
from contextlib import nullcontext

from spectask_core.agent.hooks import edges, reporting
from spectask_core.agent.hooks.formats import (
    END_HOOK,
    PERMISSION_HOOK,
    PROMPT_HOOK,
    STATUS_HOOK,
    STOP_HOOK,
    TOOL_HOOK,
    WAKE_HOOK,
    HookFormat,
    HookInput,
    Json,
)
from spectask_core.agent.hooks.once import RUN_EACH_COPY, is_second_run
from spectask_core.agent.hooks.reading import format_of, parse_input
from spectask_core.agent.waiting import say_how_to_wait
from spectask_core.faults import log_fault, logged
from spectask_core.project.roots import find_root, roots_above
from spectask_core.project.user_install import is_left_out, may_be_adopted
from spectask_core.sessions.upgrade import upgrade
from spectask_core.storage.repository import trees_found_once


def run_hook(
    hook: str, host: str, source: bytes, *, may_fork: bool = False, is_users: bool = False
) -> tuple[Json | None, str]:
    """Runs a hook, and returns what to print and the error, if there was one.

    An error in spectask never blocks the agent.
    """
    hook_format = format_of(host)

    def is_second(folder: str) -> bool:
        return host in RUN_EACH_COPY and is_second_run(
            folder, hook.encode() + source, is_users=is_users
        )

    try:
        given = parse_input(source, host)
        if given.is_foreign:
            return hook_format.output(hook, "", {}), ""
        with nullcontext() if hook in (WAKE_HOOK, PERMISSION_HOOK) else trees_found_once():
            answer = _answer_to(hook, given, hook_format, is_second, may_fork=may_fork)
        return hook_format.output(hook, given.event, answer), ""
    except Exception as error:
        log_fault(f"The hook {hook}", error, is_bug=True)
        return hook_format.output(hook, "", {}), f"{type(error).__name__}: {error}"


def _answer_to(
    hook: str,
    given: HookInput,
    hook_format: HookFormat,
    is_second: Callable[[str], bool],
    *,
    may_fork: bool,
) -> Json:
    # An agent that was started in a supervised project stays held, wherever it goes.
    started_in = find_root(given.project_dir or given.cwd)
    if started_in and is_left_out(started_in):
        return {}
    if started_in and hook == PROMPT_HOOK and given.session and may_be_adopted(started_in):
        from spectask_core.project.settings import adopt_if_due

        with logged("Taking a repository under supervision", OSError):
            adopt_if_due(started_in)
    for root in {
        root for place in (given.cwd, given.project_dir) if place for root in roots_above(place)
    }:
        upgrade(root, given.session)
    folder = reporting.folder_of(given)
    if folder and is_second(folder):
        return {}
    if hook == TOOL_HOOK:
        from spectask_core.agent.hooks.tool_calls import before_tool_call

        answer = before_tool_call(given, folder)
        reporting.report_call(folder, given, is_blocked="block" in answer)
        say_how_to_wait(answer, folder)
        return answer
    if hook == PROMPT_HOOK:
        return _begin_turn(given, folder)
    if hook == STOP_HOOK:
        from spectask_core.agent.hooks.stop import before_stop

        answer = before_stop(given, folder)
        if not answer:
            edges.end_turn(given, folder, detached=may_fork)
            reporting.report_stop(folder, given)
        return answer
    if not folder:
        return {}
    if hook == PERMISSION_HOOK:
        from spectask_core.agent.hooks.permission import permission_request

        return permission_request(given, folder, hook_format)
    if hook == WAKE_HOOK:
        from spectask_core.agent.hooks.waiter import wait_for_wake

        return wait_for_wake(given, folder, hook_format)
    if hook == END_HOOK or (hook == STATUS_HOOK and given.status in reporting.TURN_ENDINGS):
        edges.end_turn(given, folder, detached=may_fork)
    reporting.LATE_REPORTS[hook](folder, given)
    return {}


def _begin_turn(given: HookInput, folder: str) -> Json:
    reporting.report_turn(folder, given)
    with edges.beginning_turn(given, folder):
        from spectask_core.agent.hooks.prompt import before_prompt_build
        from spectask_core.agent.hooks.taking_up import hand_out_in, take_up

        hand_out = hand_out_in(given, folder)
        answer = {} if hand_out else before_prompt_build(given, folder)
    if hand_out:  # after the turn has begun, so that the work starts inside it
        untold = take_up(given, hand_out)
        answer = before_prompt_build(given, folder, is_briefed=True)
        answer["context"] = "\n".join(filter(None, (untold, answer.get("context"))))
    say_how_to_wait(answer, folder)
    return answer

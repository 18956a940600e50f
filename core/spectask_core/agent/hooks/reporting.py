"""What each hook reports about its session. It is one small write, and never fails the hook."""

import json
import os
import time
from contextlib import suppress

from spectask_core.agent.hooks.formats import (
    END_HOOK,
    RESULT_HOOK,
    STATUS_HOOK,
    HookInput,
    Terminal,
)
from spectask_core.errors import LedgerDamage
from spectask_core.faults import logged
from spectask_core.sessions import reports
from spectask_core.sessions.open_turns import tree_around
from spectask_core.sessions.reports import (
    PROMPT_PREFIX,
    Origin,
    Report,
    Signal,
)
from spectask_core.storage import processes
from spectask_core.storage.files import digest, is_within, list_folder, remove
from spectask_core.storage.ledger import read_json

_WAITING_TOOLS = ("task_wait", "task_ask")
_SUBJECT_KEYS = ("description", "file_path", "filePath", "path", "pattern", "url", "query")
TURN_ENDINGS = ("idle", "interrupted", "failed")
_STATUSES = ("working", "waiting", *TURN_ENDINGS)


def folder_of(given: HookInput) -> str:
    return reports.folder_of(given.session, given.project_dir, given.cwd)


def report(folder: str, name: str, made: Report) -> None:
    if folder:
        with logged("Reporting on a session", OSError):  # a sandbox may make the ledger read-only
            reports.write_report(folder, name, made)


def _known_origin(folder: str, pid: str) -> Origin | None:
    """Returns the origin recorded at the start of the turn, which saves a call the look-up."""
    match read_json(f"{folder}/{Signal.TURN}"):
        case [*_, list(origin)] if processes.pid_of((known := Origin(*origin)).process) == pid:
            return known
    return None


def _origin_of(given: HookInput, folder: str) -> Origin:
    known = _known_origin(folder, given.pid)
    if known and known.process:
        return _origin_in(given, known.process, _terminal_in(known))
    return _origin_in(given, processes.identity_of(given.pid), given.terminal)


def _origin_of_turn(given: HookInput, folder: str) -> Origin:
    """Returns the origin of a new turn.

    If the terminal cannot be told from others now, it uses the one found at an earlier turn, when
    that may have been the only one.
    """
    terminal = given.terminal
    if given.parent_session:
        folder = reports.folder_beside(folder, given.parent_session)
    if not (terminal and terminal.process) and (known := _known_origin(folder, given.pid)):
        is_still_there = not given.is_persons_prompt or processes.is_alive(known.terminal or "")
        terminal = _terminal_in(known) if is_still_there else terminal
    return _origin_in(given, processes.identity_of(given.pid), terminal)


def _terminal_in(origin: Origin) -> Terminal | None:
    if origin.terminal is None:
        return None
    return Terminal(origin.terminal, origin.tmux_socket, origin.tmux_pane)


def _origin_in(given: HookInput, process: str, terminal: Terminal | None) -> Origin:
    inherited = Terminal.of(process, os.environ)
    return Origin(
        session=given.session,
        host=given.host,
        parent=given.parent_session,
        role=given.role,
        process=process,
        cwd=given.cwd,
        tmux_socket=(terminal or inherited).tmux_socket,
        tmux_pane=(terminal or inherited).tmux_pane,
        reports_end=given.reports_end,
        terminal=terminal.process if terminal else None,
        server_socket=inherited.tmux_socket if terminal else "",
    )


def report_turn(folder: str, given: HookInput) -> None:
    if not folder or given.is_compaction:
        return
    origin = _origin_of_turn(given, folder)
    started = Report(time.time(), origin=origin)
    is_new = not os.path.exists(f"{folder}/{Signal.START}")
    if not given.is_start:
        report(folder, Signal.TURN, Report(started.time + 1e-3, origin=origin))
    if given.is_persons_prompt:
        report(folder, Signal.PROMPTED, Report(started.time))
        # While a change waits for its review, a further prompt only adds to it.
        if given.prompt and not _has_change_to_review(folder):
            report(folder, Signal.TOPIC, Report(started.time, given.prompt))
    if given.is_start or is_new:
        report(folder, Signal.START, started)
    with logged("Reporting a turn", OSError):
        if is_new and given.parent_session:
            reports.write_privately(folder, reports.PARENT, given.parent_session)
        for name in list_folder(folder):
            if name.startswith(PROMPT_PREFIX):
                remove(f"{folder}/{name}")
    if is_new and not given.parent_session:
        from spectask_core.sessions.pruning import forget_old_sessions

        forget_old_sessions(os.path.dirname(folder), tree_around(given.cwd, folder))


def _has_change_to_review(folder: str) -> bool:
    from spectask_core.sessions.decisions import read_record  # the tool hook needs none of these
    from spectask_core.sessions.unreviewed import unreviewed_in
    from spectask_core.storage.checkpoints import read_checkpoints

    with suppress(LedgerDamage):  # the damage is shown as an item of its own
        decisions = read_record(folder).events
        left = unreviewed_in(read_checkpoints(folder), decisions)
        return left is not None and left.awaits_review(decisions)
    return False


def report_call(folder: str, given: HookInput, *, is_blocked: bool) -> None:
    if not folder:
        return
    waits = given.bare_tool in _WAITING_TOOLS and not is_blocked
    words = f"was stopped from: {call_in_words(given)}" if is_blocked else call_in_words(given)
    kind = reports.WAITS_FOR_PERSON if waits else ""
    report(
        folder,
        Signal.CALL,
        Report(time.time(), words, given.call_id, kind, _origin_of(given, folder)),
    )


def call_in_words(given: HookInput) -> str:
    if command := given.command:
        return command if isinstance(command, str) else " ".join(map(str, command))
    subjects = (given.params.get(key) for key in _SUBJECT_KEYS)
    subject = next((each for each in subjects if each and isinstance(each, str)), "")
    if os.path.isabs(subject) and is_within(subject, given.cwd):
        subject = os.path.relpath(subject, given.cwd)
    return f"{given.bare_tool} {subject}"


def report_stop(folder: str, given: HookInput) -> None:
    kind = reports.HAS_BACKGROUND_WORK if given.has_background_work else ""
    report(
        folder, Signal.STOP, Report(time.time(), given.message, "", kind, _origin_of(given, folder))
    )


def fingerprint(given: HookInput) -> str:
    """Returns an id for a prompt that has no call id.

    It uses only part of the input, because a host adds to the input once the prompt is answered.
    """
    subject = given.params.get("questions") or given.command or call_in_words(given)
    return digest(json.dumps([given.tool, subject], sort_keys=True))


def close_prompt(folder: str, call: str) -> None:
    with logged("Closing a prompt", OSError):
        remove(f"{folder}/{PROMPT_PREFIX}{call}")


def _report_result(folder: str, given: HookInput) -> None:
    for call in (digest(given.call_id), fingerprint(given)):
        close_prompt(folder, call)
    report(folder, Signal.RESULT, Report(time.time(), call=given.call_id))


def _report_status(folder: str, given: HookInput) -> None:
    if given.status not in _STATUSES:
        raise ValueError(f"status must be one of {', '.join(_STATUSES)}")
    if given.status == "interrupted":  # such a host reports no other change of status
        report(folder, Signal.STOP, Report(time.time()))
        return
    if given.status == "failed":
        words = given.error or "its host reports an error"
        report(folder, Signal.STOP, Report(time.time(), words, kind=reports.BROKE_OFF))
        return
    if given.status == "idle" and given.message:
        report_stop(folder, given)
    process = processes.identity_of(given.pid)
    report(folder, Signal.STATUS, Report(time.time(), call=process, kind=given.status))


def _report_end(folder: str, given: HookInput) -> None:
    if os.path.isdir(folder):  # a compaction ends like a subagent, and has never started
        report(folder, Signal.END, Report(time.time(), given.message))


def report_replaced(folder: str) -> None:
    """Ends a session whose process has moved on to another. Not every host reports that."""
    if os.path.isdir(folder):
        report(folder, Signal.END, Report(time.time()))


LATE_REPORTS = {RESULT_HOOK: _report_result, STATUS_HOOK: _report_status, END_HOOK: _report_end}

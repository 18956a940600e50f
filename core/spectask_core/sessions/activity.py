"""What an agent is doing, from its reports and from whether its process lives."""

import time
from contextlib import suppress
from enum import StrEnum, auto

import msgspec
from msgspec import Struct

from spectask_core.faults import logged
from spectask_core.sessions.reports import (
    BROKE_OFF,
    HAS_BACKGROUND_WORK,
    PROMPT_PREFIX,
    WAITS_FOR_PERSON,
    Origin,
    Report,
    Signal,
    folder_beside,
)
from spectask_core.storage.files import list_folder
from spectask_core.storage.ledger import read_json
from spectask_core.storage.processes import is_alive

# Esc fires no hook. Unless the host reports its own status, a silent turn may therefore be over.
_SILENT_TURN = 120.0
_SILENT_IDLENESS = 3_600.0  # where the process cannot be checked
NO_REPORT = Report(0.0)
SHOWS_A_DIALOG = "shows a dialog"

Reports = dict[str, Report]  # by signal, and each prompt by its file's name


class AgentState(StrEnum):
    WORKING = auto()
    WAITING = auto()
    IDLE = auto()
    ENDED = auto()
    LOST = auto()
    UNKNOWN = auto()


AT_WORK = (AgentState.WORKING, AgentState.WAITING)
GONE = (AgentState.ENDED, AgentState.LOST)


class PromptKind(StrEnum):
    PERMISSION = auto()
    QUESTION = auto()
    APPROVAL = auto()


class Prompt(Struct, frozen=True):
    """A host's own dialog."""

    id: str
    kind: PromptKind
    excerpt: str
    time: float


class Activity(Struct, frozen=True):
    origin: Origin
    state: AgentState
    since: float
    doing: str = ""
    prompts: tuple[Prompt, ...] = ()  # the oldest first
    error: str = ""  # that has ended its turn
    was_at_work: bool = False  # it has gone in the middle of a turn


def read_reports(folder: str) -> Reports:
    reports = {}
    with logged("Reading an agent's reports", OSError):
        for name in list_folder(folder):
            if name in tuple(Signal) or name.startswith(PROMPT_PREFIX):
                with suppress(msgspec.ValidationError):
                    reports[name] = msgspec.convert(read_json(f"{folder}/{name}"), Report)
    return reports


def time_of(reports: Reports, *signals: Signal) -> float:
    return max(reports.get(signal, NO_REPORT).time for signal in signals)


def origin_of(reports: Reports) -> Origin | None:
    with_origin = (each for each in reports.values() if each.origin)
    return max(with_origin, key=lambda each: each.time, default=NO_REPORT).origin


def has_waiter(reports: Reports) -> bool:
    """Returns whether a waiter serves the session's present process."""
    origin, waiter = origin_of(reports), reports.get(Signal.WAITER)
    return origin is not None and waiter is not None and waiter.call == origin.process


def activity_of(reports: Reports, now: float, of_parent: Reports | None = None) -> Activity | None:
    """Returns what the agent is doing, or None if only late reports have come so far."""
    origin = origin_of(reports)
    if origin is None:
        return None
    last_heard = time_of(reports, Signal.START, Signal.TURN, Signal.CALL, Signal.STOP)
    ended_at = time_of(reports, Signal.END)
    activity = _as_reported(origin, reports, of_parent or {})
    is_idle = activity.state == AgentState.IDLE
    if ended_at >= last_heard:
        return Activity(origin, AgentState.ENDED, ended_at, was_at_work=not is_idle)
    lives = is_alive(origin.process)
    if is_idle and (origin.parent or (lives is False and not origin.reports_end)):
        return Activity(origin, AgentState.ENDED, activity.since)
    if is_idle and is_alive(origin.terminal or "") is False:  # a server reports the end late
        return Activity(origin, AgentState.ENDED, activity.since)
    last_heard = max(last_heard, time_of(reports, Signal.RESULT, Signal.STATUS))
    if lives is False:
        return Activity(origin, AgentState.LOST, last_heard, was_at_work=not is_idle)
    is_vouched_for = lives and (is_idle or _status_of(origin, of_parent or reports))
    grace_period = _SILENT_IDLENESS if is_idle or activity.prompts else _SILENT_TURN
    if not is_vouched_for and now - last_heard > grace_period:
        return Activity(origin, AgentState.UNKNOWN, last_heard, activity.doing)
    return activity


def current_activity(folder: str) -> Activity | None:
    reports = read_reports(folder)
    origin = origin_of(reports)
    parent = folder_beside(folder, origin.parent) if origin and origin.parent else ""
    return activity_of(reports, time.time(), read_reports(parent) if parent else None)


def last_message_in(reports: Reports, state: AgentState) -> str:
    """Returns the agent's last closing message, or "" if its last turn was broken off.

    An earlier turn's message would mislead then.
    """
    stop, end = (reports.get(each, NO_REPORT) for each in (Signal.STOP, Signal.END))
    if end.text and end.time >= stop.time:
        return end.text
    is_earlier = stop.time < time_of(reports, Signal.TURN) and state not in AT_WORK
    return "" if is_earlier or stop.kind == BROKE_OFF else stop.text


def prompt_id(report: Report) -> str:
    return f"{report.call}@{report.time}"


def _status_of(origin: Origin, reports: Reports) -> Report | None:
    """Returns the host's status report, unless it is from an earlier process of the session."""
    status = reports.get(Signal.STATUS)
    return status if status and status.call == origin.process else None


def _as_reported(origin: Origin, reports: Reports, of_parent: Reports) -> Activity:
    status = _status_of(origin, reports) or NO_REPORT
    if prompts := _open_prompts(reports, status, time_of(of_parent, Signal.ANSWER)):
        return Activity(origin, AgentState.WAITING, prompts[0].time, prompts[0].excerpt, prompts)
    stopped_at = time_of(reports, Signal.START, Signal.STOP)
    worked_at = time_of(reports, Signal.TURN, Signal.CALL)
    host_says = status.kind if status.time > max(stopped_at, worked_at) else ""
    if host_says == AgentState.WAITING:
        return Activity(origin, AgentState.WAITING, status.time, SHOWS_A_DIALOG)
    if host_says == AgentState.IDLE or (stopped_at > worked_at and not host_says):
        stop = reports.get(Signal.STOP, NO_REPORT)
        is_regular = stopped_at > worked_at
        has_more = is_regular and stop.kind == HAS_BACKGROUND_WORK
        doing = "has work in the background" if has_more else ""
        error = stop.text if stop.time > worked_at and stop.kind == BROKE_OFF else ""
        since = stopped_at if is_regular else status.time
        return Activity(origin, AgentState.IDLE, since, doing, error=error)
    turn_at = time_of(reports, Signal.TURN)
    since = turn_at if turn_at > stopped_at else max(worked_at, status.time)
    call = reports.get(Signal.CALL, NO_REPORT)
    result = reports.get(Signal.RESULT, NO_REPORT)
    if call.time <= max(turn_at, stopped_at) or (call.call and call.call == result.call):
        return Activity(origin, AgentState.WORKING, since)
    if call.kind == WAITS_FOR_PERSON:
        return Activity(origin, AgentState.WAITING, call.time, "waits for you")
    return Activity(origin, AgentState.WORKING, since, call.text)


def _open_prompts(reports: Reports, status: Report, answered_at: float) -> tuple[Prompt, ...]:
    """Returns the host's prompts that are still open, the oldest first.

    No hook says that a prompt was answered, so it counts as answered once the agent has gone on.
    """
    went_on_at = time_of(reports, Signal.START, Signal.TURN, Signal.STOP, Signal.ANSWER)
    if status.kind != AgentState.WAITING:
        went_on_at = max(went_on_at, status.time, time_of(reports, Signal.CALL))
    prompts = [
        Prompt(prompt_id(each), PromptKind(each.kind), each.text, each.time)
        for name, each in reports.items()
        if name.startswith(PROMPT_PREFIX)
        and each.kind in tuple(PromptKind)
        and each.time > max(went_on_at, answered_at)
    ]
    return tuple(sorted(prompts, key=lambda each: each.time))

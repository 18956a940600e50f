"""The waiter: one process for each session, which wakes it when it is idle and has news.

It also passes on the host's own status, where the host keeps that in a file.
"""

import os
import time
from contextlib import suppress

from spectask_core.agent.hooks import reporting
from spectask_core.agent.hooks.edges import end_turn
from spectask_core.agent.hooks.formats import WAKE_PROMPT, HookFormat, HookInput, Json
from spectask_core.agent.recipient import Recipient
from spectask_core.errors import LedgerDamage
from spectask_core.sessions import bindings
from spectask_core.sessions.activity import (
    GONE,
    NO_REPORT,
    Activity,
    AgentState,
    activity_of,
    read_reports,
    time_of,
)
from spectask_core.sessions.bindings import binding_name
from spectask_core.sessions.reports import BROKE_OFF, DECISIONS, Report, Signal
from spectask_core.sessions.restrictions import restrictions_of
from spectask_core.storage import processes
from spectask_core.storage.files import digest, signature
from spectask_core.storage.flock import flocked
from spectask_core.tasks.layout import RUNS

_LOCK = ".waiter.flock"
# A few stat calls at this pace cost next to nothing, and use none of the system's watches.
POLL_EVERY = 0.05
_REREAD_EVERY = 1.0  # to notice that the process has ended, and for coarse file times
_FIRST_REPORT_WITHIN = 15.0  # the prompt hook starts at the same time
_LIFETIME = 7 * 86_400 - 60
_RESTING = (AgentState.IDLE, AgentState.UNKNOWN)


def wait_for_wake(given: HookInput, folder: str, hook_format: HookFormat) -> Json:
    """Waits until the session is idle and has news, or has ended.

    The answer has a `wake` prompt if the caller should start a turn with it.
    """
    if given.is_headless or given.parent_session:
        return {}
    started = time.monotonic()
    while not _is_running(folder):
        if time.monotonic() - started > _FIRST_REPORT_WITHIN:
            return {}
        time.sleep(POLL_EVERY)
    with flocked(f"{folder}/{_LOCK}", 0) as is_first:  # a session has one waiter
        return Waiter(given, folder, hook_format).wait() if is_first else {}


def _is_running(folder: str) -> bool:
    activity = activity_of(read_reports(folder), time.time())
    return activity is not None and activity.state not in GONE


class Waiter:
    def __init__(self, given: HookInput, folder: str, hook_format: HookFormat) -> None:
        self.given = given
        self.folder = folder
        self.hook_format = hook_format
        ledger = os.path.dirname(os.path.dirname(folder))
        self.always_watched = [folder, f"{ledger}/{binding_name(given.session)}"]
        self.work_files: list[str] = []
        self.process: str | None = None  # the one that this waiter is known to serve
        self.status: tuple[str, float] | None = None
        self.news_read_at: object = None
        self.news: list[str] = []

    def wait(self) -> Json:
        deadline = time.monotonic() + _LIFETIME
        seen = None
        read_at = 0.0
        while (now := time.monotonic()) < deadline:
            watched = (*self.always_watched, *self.work_files, self.given.status_file)
            signatures = [*map(signature, watched)]
            if signatures != seen or now - read_at > _REREAD_EVERY:
                seen, read_at = signatures, now
                if (answer := self.look()) is not None:
                    return answer
            time.sleep(POLL_EVERY)
        return {}

    def look(self) -> Json | None:
        """Checks the session once, and returns the hook's answer, or None to keep waiting."""
        self.pass_on_status()
        self.pass_on_error()
        reports = read_reports(self.folder)
        activity = activity_of(reports, time.time())
        if activity is None or activity.state in GONE:
            return {}
        if activity.origin.process != self.process:
            self.process = activity.origin.process
            self.report(Signal.WAITER, Report(time.time(), call=self.process))
            self.pass_on_status()
        self.close_granted_prompts(activity, reports.get(Signal.CALL, NO_REPORT))
        if activity.state not in _RESTING or not (news := self.reasons_to_wake(activity)):
            return None
        about = digest(" ".join(news))
        if reports.get(Signal.WAKE, NO_REPORT).call == about:  # wake only once for the same news
            return None
        self.report(Signal.WAKE, Report(time.time(), call=about))
        try:
            if not self.hook_format.wake(self.given.session, processes.pid_of(self.process)):
                return {"wake": WAKE_PROMPT}
        except OSError as error:
            self.report(Signal.WAKE, Report(time.time(), str(error), about))
        return None

    def report(self, signal: Signal, made: Report) -> None:
        reporting.report(self.folder, signal, made)

    def pass_on_status(self) -> None:
        if self.process is None or not self.given.status_file:
            return
        status = self.hook_format.status_in(self.given.status_file, self.given.session)
        if status is None or status == self.status:
            return
        kind, since = status
        if self.status and self.status[0] == AgentState.WAITING != kind:
            self.report(Signal.ANSWER, Report(since))
        self.status = status
        self.report(Signal.STATUS, Report(since, call=self.process, kind=kind))
        reports = read_reports(self.folder)
        if (
            kind == AgentState.IDLE
            and time_of(reports, Signal.STOP) < time_of(reports, Signal.TURN, Signal.CALL) < since
        ):
            end_turn(
                self.given._replace(message="", has_background_work=False), self.folder
            )  # Esc fires no hook

    def pass_on_error(self) -> None:
        if error := self.hook_format.error_in(self.given.status_file):
            words, at = error
            if at > time_of(read_reports(self.folder), Signal.START, Signal.TURN, Signal.STOP):
                end_turn(self.given._replace(message=""), self.folder)
                self.report(Signal.STOP, Report(at, words, kind=BROKE_OFF))

    def close_granted_prompts(self, activity: Activity, call: Report) -> None:
        """Closes the prompts that were allowed, in the host's dialog or by another hook.

        A prompt is reported only after the host has said that it waits. So any other status that is
        read now is the later one, whatever its time says.
        """
        pid = processes.pid_of(activity.origin.process)
        for each in activity.prompts:
            status = self.hook_format.status_in(self.given.status_file, self.given.session)
            if (status and status[0] != AgentState.WAITING) or (
                call.text in each.excerpt and self.hook_format.runs_call(pid, call.call, each.time)
            ):
                reporting.close_prompt(self.folder, each.id.rpartition("@")[0])

    def reasons_to_wake(self, activity: Activity) -> list[str]:
        given = self.given
        with suppress(LedgerDamage):  # it is read again when it has been mended
            work = bindings.work_of(given.session, activity.origin.cwd, given.project_dir)
            self.work_files = [*work.governing_files(), f"{work.folder}/{RUNS}"] if work else []
            files = [*self.work_files, f"{self.folder}/{DECISIONS}"]
            version = (work, activity.since, [*map(signature, files)])
            if version != self.news_read_at:
                recipient = Recipient(given.session, self.folder, restrictions_of(work))
                self.news = recipient.reasons_to_wake()
                self.news_read_at = version
            return self.news
        return []

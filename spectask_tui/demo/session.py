"""Stands in for a scripted agent's host: reports the session's state, and wakes the agent."""

import os
import threading
from collections.abc import Callable

from spectask_core.agent.hooks.formats import HookFormat, HookInput
from spectask_core.agent.hooks.waiter import POLL_EVERY, Waiter
from spectask_core.sessions import reports
from spectask_core.sessions.decisions import hold_on
from spectask_core.sessions.reports import Origin, Report, Signal
from spectask_core.storage.processes import identity_of

HOST = "scripted"


class Session:
    def __init__(self, name: str, root: str, clock: Callable[[], float]) -> None:
        self.name = name
        self.root = root
        self.cwd = root
        self.clock = clock
        self.last_time = 0.0
        self.process = identity_of(str(os.getpid()))

    @property
    def folder(self) -> str:
        return reports.folder_of(self.name, self.root)

    def report(self, signal: Signal, text: str = "", *, call: str = "", kind: str = "") -> None:
        self.last_time = max(self.clock(), self.last_time + 0.001)  # the clock may stand still
        origin = Origin(self.name, HOST, process=self.process, cwd=self.cwd)
        reports.write_report(self.folder, signal, Report(self.last_time, text, call, kind, origin))

    def start(self) -> None:
        self.report(Signal.START)
        self.report(Signal.STATUS, call=self.process, kind="idle")
        self.report(Signal.WAITER, call=self.process)
        self.report(Signal.TURN)

    @property
    def is_held(self) -> bool:
        return hold_on([self.folder]) is not None

    def sleep_until_woken(self, is_stopped: threading.Event) -> None:
        given = HookInput(self.root, self.name, "", "", {}, "", sent_back=False)
        waiter = Waiter(given, self.folder, HookFormat())
        while waiter.look() is None and not is_stopped.wait(4 * POLL_EVERY):
            pass

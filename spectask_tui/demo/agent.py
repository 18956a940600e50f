"""A scripted agent. It has no way in but the tools, so what the console shows is what a real agent would cause."""

import os
import threading
import time
from collections.abc import Callable
from typing import Any

from spectask_core.agent.tools.base import Caller
from spectask_core.agent.tools.registry import call_tool
from spectask_core.storage.fields import Doc


class Dismissed(Exception):
    """The demo is over."""


class Stage:
    """Time runs in two parts: the opening is played at once with past times, then work goes at a watchable pace."""

    def __init__(self, root: str, pace: float, clock: Callable[[], float] = time.time) -> None:
        self.root = root
        self.pace = pace
        self.clock = clock
        self.is_open = threading.Event()
        self.is_over = threading.Event()


class Agent:
    def __init__(self, stage: Stage, name: str, minutes_ago: float) -> None:
        self.stage = stage
        self.name = name
        self.behind = 60 * minutes_ago
        self.has_arrived = threading.Event()  # at the end of its opening
        self.place: Doc = {}
        self.heard: list[Doc] = []

    def now(self) -> float:
        return self.stage.clock() - self.behind

    def call(self, tool: str, **params: Any) -> Doc:
        if self.stage.is_over.is_set():
            raise Dismissed
        caller = Caller(self.stage.root, clock=self.now, gave_up=self.stage.is_over)
        answer = call_tool(tool, {**self.place, "agent": self.name, **params}, caller)
        self.heard += answer.get("decisions", [])
        return answer

    def arrive(self) -> None:
        self.has_arrived.set()
        self.stage.is_open.wait()
        self.behind = 0

    def work(self, beats: float = 1) -> None:
        if self.behind > 60 * beats:
            self.behind -= 60 * beats
        else:
            self.arrive()
            self.stage.is_over.wait(beats * self.stage.pace)

    def wait(self, seconds: float = 3_600) -> list[Doc]:
        """Until a person decides. Returns what was decided since the last wait."""
        self.arrive()
        if not self.heard and not self.call("task_wait", timeout_seconds=seconds)["success"]:
            self.stage.is_over.wait(self.stage.pace)
        heard, self.heard = self.heard, []
        return heard

    def write(self, path: str, text: str, mode: str = "w") -> None:
        os.makedirs(os.path.dirname(file := f"{self.stage.root}/{path}"), exist_ok=True)
        with open(file, mode, encoding="utf-8") as opened:
            opened.write(text)

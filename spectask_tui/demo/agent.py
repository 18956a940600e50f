"""A scripted agent. It uses only the tools, so the console shows what a real agent would cause."""

import os
import threading
import time
from collections.abc import Callable
from typing import Any

from spectask_core.agent.tools.base import Caller
from spectask_core.agent.tools.registry import call_tool
from spectask_core.code.made_trees import MadeTree, note_made_tree
from spectask_core.code.snapshots import birth_of
from spectask_core.sessions.reports import Signal
from spectask_core.storage.fields import Doc
from spectask_core.storage.git import GitFailed, git
from spectask_core.storage.repository import work_tree_at
from spectask_tui.demo.session import Session


class DemoStopped(Exception):
    """Ends an agent's thread when the console closes."""


class Demo:
    """What the agents share.

    Each agent starts some minutes in the past and works without delay until it has caught up. Once
    all have, the demo is live, and a minute of work takes `pace` seconds.
    """

    def __init__(self, root: str, pace: float, clock: Callable[[], float] = time.time) -> None:
        self.root = root
        self.pace = pace
        self.clock = clock
        self.is_live = threading.Event()
        self.is_stopped = threading.Event()

    def git(self, *arguments: str) -> bool:
        """Runs git without the person's settings, and returns whether it succeeded."""
        try:
            git(self.root, *arguments, isolated=True)
        except GitFailed:
            return False
        return True


class Agent:
    def __init__(self, demo: Demo, name: str, minutes_ago: float) -> None:
        self.demo = demo
        self.name = name
        self.seconds_behind = 60 * minutes_ago
        self.has_caught_up = threading.Event()
        self.target: Doc = {}  # the task_dir or kb_dir that every call names
        self.decisions: list[Doc] = []
        self.session = Session(name, demo.root, self.now)

    @property
    def folder(self) -> str:
        """The folder in which the agent writes code."""
        return self.session.cwd

    def now(self) -> float:
        return self.demo.clock() - self.seconds_behind

    def call(self, tool: str, **params: Any) -> Doc:
        if self.demo.is_stopped.is_set():
            raise DemoStopped
        caller = Caller(self.folder, self.name, clock=self.now, gave_up=self.demo.is_stopped)
        answer = call_tool(tool, {**self.target, "agent": self.name, **params}, caller)
        self.decisions += answer.get("decisions", [])
        return answer

    def catch_up(self) -> None:
        self.has_caught_up.set()
        self.demo.is_live.wait()
        self.seconds_behind = 0

    def work(self, minutes: float = 1, doing: str = "") -> None:
        self.session.report(Signal.CALL, doing)
        if self.seconds_behind > 60 * minutes:
            self.seconds_behind -= 60 * minutes
        else:
            self.catch_up()
            self.demo.is_stopped.wait(minutes * self.demo.pace)
        while self.session.is_held:
            self.end_turn("I have stopped, as you asked.")

    def end_turn(self, message: str) -> None:
        """Ends the agent's turn, and blocks until a person's decision starts the next."""
        self.session.report(Signal.STOP, message)
        self.catch_up()
        self.session.sleep_until_woken(self.demo.is_stopped)
        self.session.report(Signal.TURN)
        self.call("task_wait", timeout_seconds=0)

    def wait(self, message: str = "Over to you.") -> None:
        """Waits for a person's decision, unless one has come since the last wait."""
        if not self.decisions:
            self.end_turn(message)
        self.decisions = []

    def leave(self) -> None:
        """Ends the agent's session, and blocks until a decision, such as reopening its work."""
        self.session.report(Signal.END, "All done.")
        self.catch_up()
        while not self.call("task_wait", timeout_seconds=0).get("decisions"):
            self.demo.is_stopped.wait(max(self.demo.pace, 0.1))
        self.session.report(Signal.TURN)

    def enter_work_tree(self, branch: str) -> None:
        """Moves the agent into a new work tree, so that its change holds only its own edits.

        Without git it stays where it is.
        """
        folder = f"{os.path.dirname(self.demo.root)}/{branch}"
        if self.demo.git("worktree", "add", "-b", branch, folder) and (
            tree := work_tree_at(folder)
        ):
            self.session.cwd = folder
            note_made_tree(tree, MadeTree(birth_of(tree), branch, "main", "", is_ready=True))

    def write(self, path: str, text: str, mode: str = "w") -> None:
        os.makedirs(os.path.dirname(file := os.path.join(self.folder, path)), exist_ok=True)
        with open(file, mode, encoding="utf-8") as opened:
            opened.write(text)

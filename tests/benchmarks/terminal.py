"""A program in a real pseudo-terminal, timed from outside."""

import os
import time

import pexpect
import psutil


class Terminal:
    def __init__(self, command, folder):
        self.began = time.perf_counter()
        env = {**os.environ, "TERM": "xterm-256color"}
        self.child = pexpect.spawn(
            str(command[0]), [*map(str, command[1:])], cwd=folder, env=env, dimensions=(45, 140)
        )
        self.child.delaybeforesend = None
        self.process = psutil.Process(self.child.pid)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.close(force=True)

    def drawn(self, words):
        """The moment at which these words reach the terminal."""
        self.child.expect_exact(words.encode(), timeout=60)
        return time.perf_counter()

    def rest(self, seconds):
        """Reads on, so that the program is never held up, and forgets what it read."""
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            try:
                self.child.read_nonblocking(1 << 16, left)
            except pexpect.TIMEOUT:
                break
        self.child.buffer = b""
        self.child._before = self.child.buffer_type()

    def answer_to(self, key, words):
        began = time.perf_counter()
        self.child.send(key)
        return self.drawn(words) - began

    def idle_share(self, seconds=10):
        before = sum(self.process.cpu_times()[:2])
        self.rest(seconds)
        return (sum(self.process.cpu_times()[:2]) - before) / seconds

"""A program that kills every process that a check has started, even if spectask is killed.

It is run by its path, and waits until its input closes. It is told the check's process group, and
then whether the check has ended by itself. If not, it also kills the processes that have left that
group, which it finds by a variable in the environment.
"""

import os
import signal
import sys
from contextlib import suppress

MARK = "SPECTASK_CHECK"
ENDED = "ended"


def _end_marked_processes(mark: str) -> None:
    import psutil  # slow to import, and most checks end by themselves

    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get(MARK) == mark:
                process.kill()


def _watch(mark: str) -> None:
    told = sys.stdin.read().split()
    for group in told[:1]:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(int(group), signal.SIGKILL)
    if ENDED not in told:
        _end_marked_processes(mark)


if __name__ == "__main__":
    _watch(sys.argv[1])

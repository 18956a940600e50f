"""Ending in good order when told to."""

import signal
import sys

ENDING_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


def unwind_on_signals() -> None:
    """By default these end Python at once, and no `finally` block runs."""
    for number in ENDING_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _unwind)


def _unwind(number: int, _: object) -> None:
    for each in ENDING_SIGNALS:  # a closing terminal may send a second one
        signal.signal(each, signal.SIG_IGN)
    sys.exit(128 + number)

"""Exits cleanly on SIGTERM, SIGHUP and SIGQUIT."""

import signal
import sys

ENDING_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


def unwind_on_signals() -> None:
    """Makes the ending signals raise SystemExit. By default no `finally` block would run."""
    for number in ENDING_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _unwind)


def _unwind(number: int, _: object) -> None:
    for each in ENDING_SIGNALS:  # a closing terminal may send a second one
        signal.signal(each, signal.SIG_IGN)
    sys.exit(128 + number)

"""Asking a host's program for its version."""

import subprocess

from spectask_core.faults import logged
from spectask_core.wording import version_in

_TIMEOUT_SECONDS = 20


def version_of(command: list[str]) -> tuple[int, ...]:
    """Returns the version that the program prints, or nothing if it does not tell."""
    asking = [*command, "--version"]
    with logged("Asking a host for its version", OSError, subprocess.SubprocessError):
        done = subprocess.run(
            asking, input=b"", capture_output=True, timeout=_TIMEOUT_SECONDS, check=True
        )
        return version_in(done.stdout.decode(errors="replace"))
    return ()

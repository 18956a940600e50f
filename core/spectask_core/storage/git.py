"""Running git so that it starts none of the user's hooks and takes none of their locks."""

import os
import subprocess
import sys
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from subprocess import PIPE

from spectask_core.errors import ErrorCode, Refusal, io_refusal

SECONDS = 30
LONG_SECONDS = 600  # for a checkout, or the contents of large files
_QUIET = (
    "core.hooksPath=/dev/null",
    "hook.post-index-change.enabled=false",  # these two reach the hooks in git's config
    "hook.reference-transaction.enabled=false",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "gc.auto=0",
)
# Set for background work. In a large tree git would take every core, and keys would lag.
GIVES_WAY = ContextVar("gives_way", default=False)
_ONE_THREAD = ("-c", "core.preloadIndex=false", "-c", "index.threads=1")


class GitFailed(Exception):
    pass


class GitTooSlow(GitFailed):
    pass


def git(
    folder: str,
    *arguments: str,
    given: bytes = b"",
    variables: Mapping[str, str] | None = None,
    seconds: float = SECONDS,
    isolated: bool = False,
    as_person: bool = False,
    fine: Container[int] = (0,),
) -> bytes:
    """Runs git and returns its output. Raises GitFailed if its exit status is not in `fine`.

    `isolated` ignores the user's settings. `as_person` lets their hooks run, and shields git from
    the terminal's signals, so that it never stops half-way through their checkout.
    """
    settings = [word for setting in (() if as_person else _QUIET) for word in ("-c", setting)]
    options = () if as_person else ("--literal-pathspecs", "--no-optional-locks")
    gives_way = GIVES_WAY.get() and not as_person
    command = ["git", *options, *settings, *(_ONE_THREAD if gives_way else ()), *arguments]
    environment = environment_without_place()
    if isolated:
        environment = {
            "PATH": os.environ.get("PATH", ""),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
        }
    environment.update(variables or {})
    try:
        with subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            start_new_session=as_person,
        ) as process:
            if gives_way:
                _lower_priority(process.pid)
            try:
                output, complaint = process.communicate(given, seconds)
            except BaseException:
                process.kill()
                raise
    except subprocess.TimeoutExpired:
        raise GitTooSlow(f"git took more than {seconds:.0f} s") from None
    except (OSError, ValueError) as error:
        raise GitFailed(f"git could not be run: {error}") from None
    if process.returncode not in fine:
        raise GitFailed(f"git failed: {complaint.decode(errors='replace').strip()}")
    return output


def _lower_priority(pid: int) -> None:
    """Gives the process the lowest CPU priority.

    On Linux that takes SCHED_IDLE, because a process that is only niced still delays key presses.
    """
    with suppress(OSError):  # it has ended, or a sandbox forbids this
        os.setpriority(os.PRIO_PROCESS, pid, 19)
        if sys.platform == "linux":
            os.sched_setscheduler(pid, os.SCHED_IDLE, os.sched_param(0))


def environment_without_place() -> dict[str, str]:
    """Returns the environment without the variables that locate git's repository.

    Inside one of git's own hooks, they would point to another work tree or index.
    """
    placing = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
    return {key: value for key, value in os.environ.items() if key not in placing}


def object_id(folder: str, *arguments: str) -> str:
    """Runs git and returns its output, usually an object id, as a stripped string."""
    return git(folder, *arguments).decode().strip()


def joined(words: Iterable[str]) -> bytes:
    """Returns the words NUL-terminated, as git reads them with `-z`."""
    return b"".join(os.fsencode(word) + b"\0" for word in words)


def words_in(output: bytes) -> list[str]:
    """Splits what git has printed with `-z`."""
    return os.fsdecode(output).split("\0")[:-1]


@contextmanager
def as_refusals() -> Iterator[None]:
    """Converts GitFailed and OSError from the block into a Refusal."""
    try:
        yield
    except GitFailed as failure:
        raise Refusal(ErrorCode.IO_ERROR, str(failure)) from None
    except OSError as error:
        raise io_refusal(error) from None

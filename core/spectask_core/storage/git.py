"""Running git so that it starts nothing of the user's and takes none of their locks."""

import os
import subprocess
from collections.abc import Container, Iterable, Mapping

SECONDS = 30
QUIET = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.splitIndex=false", "gc.auto=0")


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
    fine: Container[int] = (0,),
) -> bytes:
    """Returns what git printed, or raises GitFailed if its exit status is not `fine`.

    `isolated` leaves the user's settings out.
    """
    settings = [word for setting in QUIET for word in ("-c", setting)]
    command = ["git", "--literal-pathspecs", "--no-optional-locks", *settings, *arguments]
    # Inside one of git's own hooks, these would name another work tree or index.
    placing = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
    environment = {key: value for key, value in os.environ.items() if key not in placing}
    if isolated:
        environment = {
            "PATH": os.environ.get("PATH", ""),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
        }
    environment.update(variables or {})
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=environment,
            input=given,
            capture_output=True,
            timeout=seconds,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise GitTooSlow(f"git took more than {seconds:.0f} s") from None
    except (OSError, ValueError) as error:
        raise GitFailed(f"git could not be run: {error}") from None
    if done.returncode not in fine:
        raise GitFailed(f"git failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def object_id(folder: str, *arguments: str) -> str:
    return git(folder, *arguments).decode().strip()


def joined(words: Iterable[str]) -> bytes:
    """Returns them as git reads them with `-z`."""
    return b"".join(os.fsencode(word) + b"\0" for word in words)


def words_in(output: bytes) -> list[str]:
    """Splits what git has printed with `-z`."""
    return os.fsdecode(output).split("\0")[:-1]

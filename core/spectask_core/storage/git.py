"""Running git so that it starts nothing of the user's and takes none of their locks."""

import os
import subprocess

SECONDS = 30
QUIET = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.splitIndex=false", "gc.auto=0")


class GitFailed(Exception):
    pass


def git(
    folder: str,
    *arguments: str,
    given: bytes = b"",
    index: str = "",
    seconds: int = 0,
    isolated: bool = False,
) -> bytes:
    """Returns what git printed, or raises GitFailed. `isolated` leaves the user's settings out."""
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
    if index:
        environment["GIT_INDEX_FILE"] = index
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=environment,
            input=given,
            capture_output=True,
            timeout=seconds or SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise GitFailed(f"git took more than {seconds or SECONDS} s") from None
    except (OSError, ValueError) as error:
        raise GitFailed(f"git could not be run: {error}") from None
    if done.returncode:
        raise GitFailed(f"git failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def object_id(folder: str, *arguments: str, index: str = "") -> str:
    return git(folder, *arguments, index=index).decode().strip()

"""Running GitHub's `gh`, which has the person's login. It never gets their terminal."""

import shutil
import subprocess
from typing import TypeVar

import msgspec

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.storage.git import environment_without_place
from spectask_core.wording import shortened

T = TypeVar("T")
_SECONDS = 60
_LONGEST_COMPLAINT = 1_000
_PLAIN = {"GH_PROMPT_DISABLED": "1", "GH_FORCE_TTY": "", "CLICOLOR_FORCE": "0", "GH_DEBUG": "0"}


def require_gh() -> None:
    if not shutil.which("gh"):
        raise Refusal(ErrorCode.IO_ERROR, "This needs GitHub's `gh`, which is not installed.")


def gh(folder: str, *arguments: str, given: str = "") -> str:
    """Runs `gh` and returns its output. Raises Refusal with its error message if it fails."""
    require_gh()
    try:
        done = subprocess.run(
            ["gh", *arguments],
            cwd=folder,
            env=environment_without_place() | _PLAIN,
            input=given.encode(errors="replace"),
            capture_output=True,
            start_new_session=True,
            timeout=_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise Refusal(ErrorCode.IO_ERROR, f"gh took more than {_SECONDS} s") from None
    except (OSError, ValueError) as error:
        raise Refusal(ErrorCode.IO_ERROR, f"gh could not be run: {error}") from None
    if done.returncode:
        complaint = " ".join(done.stderr.decode(errors="replace").split())
        raise Refusal(ErrorCode.IO_ERROR, shortened(complaint, _LONGEST_COMPLAINT) or "gh failed")
    return done.stdout.decode(errors="replace")


def gh_json(kind: type[T], folder: str, *arguments: str) -> T:
    """Runs `gh` and decodes its JSON output as `kind`. Raises Refusal."""
    try:
        return msgspec.json.decode(gh(folder, *arguments), type=kind)
    except msgspec.DecodeError as error:
        raise Refusal(ErrorCode.IO_ERROR, f"gh's answer cannot be read: {error}") from None

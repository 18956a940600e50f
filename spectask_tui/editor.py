"""Hands the terminal over to the person's editor, or to their shell."""

import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from textual.app import App

from spectask_core.errors import Refusal, as_refusal
from spectask_core.sessions.tmux import as_format, as_options, is_in_tmux, tmux
from spectask_tui.text import clean


class EditorFailed(Exception):
    """The editor could not be used. The message is meant for the person."""


def edit_text(app: App[None], text: str) -> str:
    """Opens the text in the person's editor, and returns what they saved."""
    try:
        with tempfile.TemporaryDirectory(prefix="spectask-") as folder:
            file = Path(folder, "comment.md")
            file.write_text(text, encoding="utf-8")
            if failure := edit_file(app, str(file)):
                raise EditorFailed(failure)
            return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise EditorFailed(f"The editor's file cannot be used: {error.strerror}.") from None


def edit_file(app: App[None], path: str, line: int = 0) -> str | None:
    """Opens the file in the person's editor and waits. Returns a message if that failed."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with nullcontext() if app.is_headless else app.suspend():
        failure = _run_editor(editor, path, line)
    if failure:
        return f"The editor {editor} failed: {failure}. $VISUAL or $EDITOR chooses one."
    return None


def open_shell(app: App[None], folder: str, *, waits: bool = False) -> str | None:
    """Opens a shell in the folder. Returns a message if that failed.

    In tmux the shell gets a new window, unless the caller `waits` for it.
    """
    from spectask_core.project.ports import port_variables  # slow to import

    shell = os.environ.get("SHELL") or "/bin/sh"
    try:
        ports = port_variables(folder)
        if is_in_tmux() and not waits:
            tmux("new-window", *as_options(ports), "-c", as_format(folder))
            return None
        with nullcontext() if app.is_headless else app.suspend(), _leaving_ctrl_c_to_child():
            print(clean(f"A shell in {folder}. Leave it to return to spectask."))
            subprocess.call([shell], cwd=folder, env=os.environ | ports | {"PWD": folder})
    except (OSError, Refusal) as error:
        return f"No shell could be opened: {as_refusal(error).message}"
    return None


@contextmanager
def _leaving_ctrl_c_to_child() -> Iterator[None]:
    """Ignores Ctrl+C in this process only. A child would inherit SIG_IGN, so that is not used."""
    previous_handler = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def _place_for(editor: list[str], path: str, line: int) -> list[str]:
    """Returns the arguments that open the file at that line. Most editors take vi's."""
    name = os.path.basename(editor[0]) if editor else ""
    if not line:
        return [path]
    if name in ("code", "code-insiders", "codium", "cursor", "windsurf"):
        return ["--goto", f"{path}:{line}"]
    if name in ("idea", "pycharm", "webstorm", "goland", "kate"):
        return ["--line", str(line), path]
    return [f"{path}:{line}"] if name in ("subl", "zed", "hx") else [f"+{line}", path]


def _run_editor(editor: str, path: str, line: int = 0) -> str | None:
    try:
        with _leaving_ctrl_c_to_child():
            command = shlex.split(editor)
            exit_status = subprocess.call([*command, *_place_for(command, path, line)])
    except OSError as error:
        return error.strerror or str(error)
    except ValueError as error:
        return str(error)
    return "it ended with an error" if exit_status else None

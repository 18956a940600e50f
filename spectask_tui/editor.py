"""Hands the terminal over to the person's editor."""

import os
import shlex
import signal
import subprocess
import tempfile
from contextlib import nullcontext
from pathlib import Path

from textual.app import App


class EditorFailed(Exception):
    """Its message is for the person."""


def edit_text(app: App[None], text: str) -> str:
    """The text as the person has saved it."""
    try:
        with tempfile.TemporaryDirectory(prefix="spectask-") as folder:
            file = Path(folder, "comment.md")
            file.write_text(text, encoding="utf-8")
            if failure := edit_file(app, str(file)):
                raise EditorFailed(failure)
            return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise EditorFailed(f"The editor's file cannot be used: {error.strerror}.") from None


def edit_file(app: App[None], path: str) -> str | None:
    """Returns when the editor has ended, with a message if it failed."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with nullcontext() if app.is_headless else app.suspend():
        failure = run_editor(editor, path)
    if failure:
        return f"The editor {editor} failed: {failure}. $VISUAL or $EDITOR chooses one."
    return None


def run_editor(editor: str, path: str) -> str | None:
    # Ctrl+C is meant for the editor. SIG_IGN would not do, because the editor would inherit it.
    previous_handler = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        exit_status = subprocess.call([*shlex.split(editor), path])
    except OSError as error:
        return error.strerror or str(error)
    except ValueError as error:
        return str(error)
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    return "it ended with an error" if exit_status else None

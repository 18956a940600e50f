"""What a session's hooks report. The tool hook imports this, so it stays light.

A session has a folder in the ledger, with one file for the latest report of each signal. So no
hook waits for a lock, and a late report never replaces one of another kind.
"""

import json
import os
from enum import StrEnum, auto
from typing import NamedTuple

from spectask_core.code.ours import holds_tasks
from spectask_core.faults import logged
from spectask_core.project.roots import ledger_of, roots_above
from spectask_core.storage.files import make_private_folder, write_disposable
from spectask_core.storage.ledger import file_name, id_of_session, read_json

TARGET_PREFIX = "agent:"
DECISIONS = "decisions.json"
PARENT = "parent"  # a subagent's file that names that session
PROMPT_PREFIX = "prompt-"  # then the prompt's `call`, since several can be open
_LONGEST_EXCERPT = 300  # characters
WAITS_FOR_PERSON = "wait"  # the kind of a call that returns when a person decides
HAS_BACKGROUND_WORK = "background"  # the kind of a stop
BROKE_OFF = "error"  # the same, for a turn that an error of the host or the model has ended


class Signal(StrEnum):
    START = auto()
    TURN = auto()
    CALL = auto()
    STOP = auto()
    PROMPTED = auto()  # by the person
    TOPIC = auto()  # the prompt by which a row names work that has no task
    # A host does not wait for the following, so they can come late.
    RESULT = auto()
    END = auto()
    STATUS = auto()  # the host's own word, which also covers an interrupted turn
    ANSWER = auto()  # the host shows no prompt any more
    NAME = auto()
    WAITER = auto()
    WAKE = auto()


class Origin(NamedTuple):
    """The session, host and process that a report comes from."""

    session: str
    host: str = ""
    parent: str = ""  # a subagent's
    role: str = ""  # the host's name for that kind of subagent
    process: str = ""  # see `processes.identity_of`
    cwd: str = ""
    tmux_socket: str = ""
    tmux_pane: str = ""
    reports_end: bool = False  # if not, a process that goes between turns has simply ended
    # Where `process` is a server: the process that shows this session, or "" if that is not known.
    terminal: str | None = None
    server_socket: str = ""  # of the tmux that such a server names to the agent's commands

    @property
    def shown_by(self) -> str:
        return self.process if self.terminal is None else self.terminal


class Report(NamedTuple):
    time: float
    text: str = ""
    call: str = ""  # what it is about, to match it with another report
    kind: str = ""
    origin: Origin | None = None


def folder_of(session: str, *places: str) -> str:
    """Returns the session's folder, or an empty string outside a project.

    That is where it has reported so far, or else in the nearest ledger in use.
    """
    first = ""
    for place in filter(None, places if session else ()):
        for root in roots_above(place):
            ledger = ledger_of(root)
            folder = f"{ledger.folder}/{id_of_session(session)}"
            if os.path.isdir(folder):
                return folder
            if not first and (holds_tasks(root) or os.path.isdir(ledger.folder)):
                first = folder
                with logged("Making the ledger", OSError):
                    ledger.create()
    return first


def folder_beside(folder: str, session: str) -> str:
    """Returns the folder of another session in the same ledger."""
    return f"{os.path.dirname(folder)}/{file_name(id_of_session(session))}"


def id_of(folder: str) -> str:
    return os.path.basename(folder)[:6]


def prompted_at(folder: str) -> float:
    """Returns when the person last gave the agent a prompt, or 0."""
    stored = read_json(f"{folder}/{Signal.PROMPTED}")
    return float(Report(*stored).time) if isinstance(stored, list) else 0.0


def lineage(folder: str, parent_session: str) -> list[str]:
    """Returns the session's own folder, then those of the agents above it."""
    folders = [folder]
    while parent_session and (above := folder_beside(folder, parent_session)) not in folders:
        folders.append(above)
        parent_session = str(read_json(f"{above}/{PARENT}") or "")
    return folders


def write_privately(folder: str, name: str, value: object) -> None:
    """Writes JSON that only the user can read, since commands and messages can hold secrets."""
    make_private_folder(os.path.dirname(folder))
    write_disposable(f"{folder}/{name}", json.dumps(value).encode())


def write_report(folder: str, name: str, report: Report) -> None:
    write_privately(folder, name, report._replace(text=_excerpt(report.text)))


def _excerpt(text: str) -> str:
    line = " ".join(text[: 4 * _LONGEST_EXCERPT].split()).encode(errors="replace").decode()
    return line if len(line) <= _LONGEST_EXCERPT else f"{line[: _LONGEST_EXCERPT - 1]}…"


def lineage_of(folder: str) -> list[str]:
    return lineage(folder, str(read_json(f"{folder}/{PARENT}") or ""))

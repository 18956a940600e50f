"""The prompt and the closing message of each turn. They are private, and go with the session."""

import os
from typing import NamedTuple

from spectask_core.sessions.reports import write_privately
from spectask_core.storage.files import list_folder, remove
from spectask_core.storage.ledger import read_json
from spectask_core.wording import shortened

_TURNS = "turns"  # in a session's folder
_KEPT_TURNS = 200
_LONGEST_TEXT = 100_000  # characters


class TurnText(NamedTuple):
    prompt: str = ""
    message: str = ""


def _numbers_in(folder: str) -> list[int]:
    return sorted(int(name) for name in list_folder(f"{folder}/{_TURNS}") if name.isdecimal())


def current_turn(folder: str) -> str:
    """Returns the current turn's name: the path of its texts, from the folder of all agents."""
    return f"{os.path.basename(folder)}/{_TURNS}/{max(_numbers_in(folder), default=0)}"


def read_turn(agents_folder: str, turn: str) -> TurnText:
    stored = read_json(f"{agents_folder}/{turn}")
    return TurnText(*stored) if isinstance(stored, list) else TurnText()


def note_prompt(folder: str, prompt: str) -> None:
    """Stores the prompt as the start of a new turn, and drops the oldest turns. Raises OSError."""
    numbers = _numbers_in(folder)
    name = f"{_TURNS}/{max(numbers, default=0) + 1}"
    write_privately(folder, name, TurnText(shortened(prompt, _LONGEST_TEXT)))
    for old in numbers[:-_KEPT_TURNS]:
        remove(f"{folder}/{_TURNS}/{old}")


def note_message(folder: str, message: str) -> None:
    """Stores the closing message of the current turn. Raises OSError."""
    turn = current_turn(folder)
    text = read_turn(os.path.dirname(folder), turn)
    write_privately(
        folder, turn.partition("/")[2], text._replace(message=shortened(message, _LONGEST_TEXT))
    )

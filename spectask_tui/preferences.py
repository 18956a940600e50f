"""What the console remembers between runs, in the user's config folder."""

from contextlib import suppress

import msgspec
import platformdirs
from textual.theme import Theme

from spectask_core.errors import Damaged
from spectask_core.faults import logged
from spectask_core.storage.files import read_bytes, write_disposable

DARK = Theme(
    "spectask-dark",
    primary="#6cb6ff",
    accent="#d2a8ff",
    success="#6bd37f",
    warning="#f0b849",
    error="#ff7b72",
    foreground="#e2e8f0",
    background="#12161c",
    surface="#12161c",
    panel="#1f2630",
)
LIGHT = Theme(
    "spectask-light",
    primary="#0a5fc2",
    accent="#7a3fd1",
    success="#17752f",
    warning="#935c00",
    error="#c41f2b",
    foreground="#1c2128",
    background="#fcfcfa",
    surface="#fcfcfa",
    panel="#e9ecef",
    dark=False,
)


class Preferences(msgspec.Struct):
    theme: str = DARK.name
    alerts: bool = True

    def save(self) -> None:
        with logged("Saving the theme", OSError):
            write_disposable(_preferences_file(), msgspec.json.encode(self))


def _preferences_file() -> str:
    return f"{platformdirs.user_config_dir('spectask')}/console.json"


def load_preferences() -> Preferences:
    with suppress(Damaged, OSError, ValueError):
        return msgspec.json.decode(read_bytes(_preferences_file()), type=Preferences)
    return Preferences()

"""Notices that an agent's next hook tells it once. They are not decisions of a person.

The tool hook imports this, so it stays light.
"""

import os
from collections.abc import Mapping
from contextlib import suppress

from spectask_core.storage.files import (
    content_of,
    digest,
    list_folder,
    make_private_folder,
    remove,
    write_disposable,
)

_NOTICES = "notices"  # in a session's folder
_TOLD = "told"


def set_notices(folder: str, notices: Mapping[str, str]) -> None:
    """Replaces the session's waiting notices with these, keyed by subject. Raises OSError.

    A notice that was told already is not told again.
    """
    wanted = {digest(about): text for about, text in notices.items()}
    waiting = list_folder(f"{folder}/{_NOTICES}")
    for name in set(waiting).difference(wanted):
        remove(f"{folder}/{_NOTICES}/{name}")
    for name in set(wanted).difference(waiting, list_folder(f"{folder}/{_TOLD}")):
        write_disposable(f"{folder}/{_NOTICES}/{name}", wanted[name].encode(errors="replace"))


def take_notices(folder: str, most: int = 3) -> list[str]:
    """Returns up to `most` waiting notices, and marks them as told."""
    told = []
    names = [name for name in list_folder(f"{folder}/{_NOTICES}") if not name.startswith(".")]
    for name in names[:most]:
        with suppress(OSError):  # another hook was first
            make_private_folder(f"{folder}/{_TOLD}")
            os.rename(f"{folder}/{_NOTICES}/{name}", f"{folder}/{_TOLD}/{name}")
            told.append(content_of(f"{folder}/{_TOLD}/{name}").decode())
    return told

"""A cache, in the person's cache folder, for results that depend only on git object ids."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

import platformdirs

from spectask_core.storage.files import digest, list_folder, remove, signature, write_disposable
from spectask_core.storage.ledger import read_json

T = TypeVar("T")

_KEPT_FOR = 30 * 86_400  # seconds


def _folder() -> str:
    return f"{platformdirs.user_cache_dir('spectask')}/git"


def recall(*key: str) -> object:
    """Returns the result cached under this key, or None."""
    return read_json(f"{_folder()}/{digest(repr(key))}")


def remember(answer: object, *key: str) -> None:
    """Caches the result under this key. A failed write is ignored."""
    with suppress(OSError):  # a miss only means computing it again
        write_disposable(f"{_folder()}/{digest(repr(key))}", json.dumps(answer).encode())


def cached(work_out: Callable[[], T], *key: str) -> T:
    """Returns the cached result for this key, computing it on a miss.

    The result must be plain JSON, and depend on nothing but the key.
    """
    if (answer := recall(*key)) is None:
        remember(answer := work_out(), *key)
    return cast(T, answer)


def forget_old_answers() -> None:
    for name in list_folder(folder := _folder()):
        if time.time() - signature(path := os.path.join(folder, name))[0] / 1e9 > _KEPT_FOR:
            remove(path)

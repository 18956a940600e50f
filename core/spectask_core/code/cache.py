"""Answers that follow from git's object ids alone, kept in the person's cache folder."""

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
    """Returns the answer that was kept under this key, or None."""
    return read_json(f"{_folder()}/{digest(repr(key))}")


def remember(answer: object, *key: str) -> None:
    with suppress(OSError):  # it is worked out again
        write_disposable(f"{_folder()}/{digest(repr(key))}", json.dumps(answer).encode())


def cached(work_out: Callable[[], T], *key: str) -> T:
    """Returns the answer for this key. It must be plain JSON, and depend on nothing else."""
    if (answer := recall(*key)) is None:
        remember(answer := work_out(), *key)
    return cast(T, answer)


def forget_old_answers() -> None:
    for name in list_folder(folder := _folder()):
        if time.time() - signature(path := os.path.join(folder, name))[0] / 1e9 > _KEPT_FOR:
            remove(path)

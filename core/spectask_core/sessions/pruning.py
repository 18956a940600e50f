"""Forgetting sessions that are over."""

import os
import shutil
import time
from contextlib import suppress

from spectask_core.code.state import read_code_state
from spectask_core.errors import LedgerDamage
from spectask_core.faults import logged
from spectask_core.sessions.activity import origin_of, read_reports
from spectask_core.sessions.decisions import read_record
from spectask_core.sessions.open_turns import has_open_turn
from spectask_core.sessions.reports import DECISIONS, Signal
from spectask_core.sessions.unreviewed import unreviewed_in
from spectask_core.storage.checkpoints import read_checkpoints
from spectask_core.storage.files import list_folder
from spectask_core.storage.processes import is_alive
from spectask_core.storage.repository import WorkTree

_HOUR = 3_600
_KEPT_FOR = 72 * _HOUR
_KEPT_UNREVIEWED_FOR = 90 * 24 * _HOUR
_KEPT_WITH_DECISIONS_FOR = 14 * 24 * _HOUR  # as long as a session stays bound to its work


def forget_old_sessions(container: str, tree: WorkTree | None) -> None:
    for name in list_folder(container):
        folder = f"{container}/{name}"
        with logged("Forgetting an old session", OSError):
            age = time.time() - os.stat(folder).st_mtime
            if age > _HOUR and _is_forgotten(folder, age, tree):
                shutil.rmtree(folder)


def _is_forgotten(folder: str, age: float, tree: WorkTree | None) -> bool:
    reports = read_reports(folder)
    origin = origin_of(reports)
    if origin is None:
        return True
    if Signal.END not in reports and not origin.parent and is_alive(origin.process):
        return False
    if age <= _KEPT_FOR:
        return False
    if tree and age <= _KEPT_UNREVIEWED_FOR and _has_unlanded_change(folder, tree):
        return False
    return age > (
        _KEPT_WITH_DECISIONS_FOR if os.path.exists(f"{folder}/{DECISIONS}") else _KEPT_FOR
    )


def _has_unlanded_change(folder: str, tree: WorkTree) -> bool:
    if has_open_turn(folder):
        from spectask_core.sessions.turn_ends import end_cut_off_turn  # seldom needed

        end_cut_off_turn(folder, tree)
    with suppress(LedgerDamage):
        decisions = read_record(folder).events
        left = unreviewed_in(read_checkpoints(folder), decisions)
        landings = read_code_state(tree, folder, decisions).landings
        is_unapproved = left and not (left.size.is_nothing or left.is_approved(decisions))
        return bool(is_unapproved) or any(each.is_waiting for each in landings.values())
    return False

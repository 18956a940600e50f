"""Forgetting sessions that are over."""

import os
import shutil
import time
from contextlib import suppress

from spectask_core.errors import LedgerDamage
from spectask_core.faults import logged
from spectask_core.sessions.activity import origin_of, read_reports
from spectask_core.sessions.decisions import read_record
from spectask_core.sessions.reports import DECISIONS, Signal
from spectask_core.sessions.unreviewed import read_unreviewed
from spectask_core.storage.files import list_folder
from spectask_core.storage.landings import read_landings
from spectask_core.storage.processes import is_alive

HOUR = 3_600
KEPT_FOR = 72 * HOUR
KEPT_UNREVIEWED_FOR = 90 * 24 * HOUR
KEPT_WITH_DECISIONS_FOR = 14 * 24 * HOUR  # as long as a session stays bound to its work


def forget_old_sessions(container: str) -> None:
    for name in list_folder(container):
        folder = f"{container}/{name}"
        with logged("Forgetting an old session", OSError):
            age = time.time() - os.stat(folder).st_mtime
            if age > HOUR and is_forgotten(folder, age):
                shutil.rmtree(folder)


def is_forgotten(folder: str, age: float) -> bool:
    reports = read_reports(folder)
    origin = origin_of(reports)
    if origin is None:
        return True
    if Signal.END not in reports and not origin.parent and is_alive(origin.process):
        return False
    if any(each.is_waiting for each in read_landings(folder).values()):
        return age > KEPT_UNREVIEWED_FOR
    unreviewed = read_unreviewed(folder)
    with suppress(LedgerDamage):
        if unreviewed and not unreviewed.is_approved(read_record(folder).events):
            return age > KEPT_UNREVIEWED_FOR
    return age > (KEPT_WITH_DECISIONS_FOR if os.path.exists(f"{folder}/{DECISIONS}") else KEPT_FOR)

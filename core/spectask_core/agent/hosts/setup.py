"""`spectask init`, and its undoing."""

import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from msgspec import Struct

from spectask_core.agent.hosts.catalog import HOSTS
from spectask_core.agent.hosts.parts import Bundle, Settings, put
from spectask_core.errors import Damaged, Refusal
from spectask_core.storage.files import cause_of, read_bytes
from spectask_core.tasks.layout import TASKS_FOLDER, task_names
from spectask_core.workspace.config import config_template, create_config, load_config
from spectask_core.workspace.discovery import find_workflows
from spectask_core.workspace.roots import CONFIG_FILE

IGNORED = b"""# spectask: locks and half-written files
.*.flock
.*.turn
.status.yaml.held
.status.yaml.tmp
.*state.json.tmp
status.yaml.lock
.creating/
"""


class Report(Struct):
    changes: list[str] = []
    hints: list[str] = []
    steps: list[str] = []  # left to do outside the project
    problems: list[str] = []

    def attempt(self, path: str, change: Callable[[], str]) -> None:
        try:
            verb = change()
        except (Damaged, OSError) as error:
            self.problems.append(
                f"{path} was left untouched: {cause_of(error)}. Fix it and run this again."
            )
            return
        if verb.startswith("kept"):
            self.hints.append(
                f"{path} is your own, so it was kept. Move it aside to get spectask's."
            )
        elif verb:
            self.changes.append(f"{verb} {path}")

    def mention_edits(self, root: str, part: Settings | Bundle) -> None:
        with suppress(Damaged, OSError):
            edited = part.edited(root) if isinstance(part, Bundle) else []
            self.hints += [f"You have edited {path}, so it was kept as it is." for path in edited]


def set_up(root: str, hosts: list[str], command: list[str]) -> Report:
    report = Report()
    report.attempt(CONFIG_FILE, lambda: "created" * create_config(root, require_human=True))
    try:
        if not load_config(root).approvals.require_human:
            hint = "To let only a person approve, set approvals.require_human: true in it."
            report.hints.append(f"{CONFIG_FILE} was left as it is. {hint}")
    except Refusal as refusal:
        report.problems.append(refusal.message)
    report.attempt(".gitignore", lambda: ignore_locks(root, wanted=True))
    for part in {part.path: part for name in hosts for part in HOSTS[name].parts}.values():
        report.mention_edits(root, part)
        report.attempt(part.path, partial(part.install, root, command))
    report.steps = [step for name in hosts for step in HOSTS[name].steps(root)]
    return report


def tear_down(root: str, hosts: list[str]) -> Report:
    """Recorded work is never removed, nor the config that governs it."""
    report = Report()
    staying = [name for name in hosts_in(root) if hosts and name not in hosts]
    needed = {part.path for name in staying for part in HOSTS[name].parts}
    for part in {part.path: part for name in hosts or HOSTS for part in HOSTS[name].parts}.values():
        if part.path not in needed:
            report.mention_edits(root, part)
            report.attempt(part.path, partial(part.uninstall, root))
    if staying or report.problems:
        return report
    if is_unused(root):
        shutil.rmtree(f"{root}/{TASKS_FOLDER}")
        report.changes.append(f"removed {CONFIG_FILE}")
    elif os.path.isdir(f"{root}/{TASKS_FOLDER}"):
        report.hints.append(f"{TASKS_FOLDER}/ holds your work or settings, so it was kept.")
    report.attempt(".gitignore", lambda: ignore_locks(root, wanted=False))
    return report


def hosts_in(root: str) -> list[str]:
    found = []
    for name, host in HOSTS.items():
        with suppress(Damaged, OSError):
            found += [name] * host.parts[0].is_present(root)
    return found


def is_unused(root: str) -> bool:
    with suppress(Damaged, OSError, Refusal):
        as_created = (
            read_bytes(f"{root}/{CONFIG_FILE}") == config_template(require_human=True).encode()
        )
        alone = task_names(f"{root}/{TASKS_FOLDER}") == [os.path.basename(CONFIG_FILE)]
        return as_created and alone and not find_workflows(root, load_config(root))
    return False


def ignore_locks(root: str, *, wanted: bool) -> str:
    before = read_bytes(f"{root}/.gitignore") if os.path.exists(f"{root}/.gitignore") else b""
    without = re.sub(re.escape(IGNORED).replace(b"\\\n", rb"\r?\n"), b"", before)
    if (without != before) == wanted:
        return ""
    ending = b"\n" * (not before.endswith(b"\n") and bool(before))
    return put(root, ".gitignore", before + ending + IGNORED if wanted else without)

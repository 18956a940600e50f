"""Finds what is wrong with a workspace and its hosts, and says how to fix it. It fixes nothing."""

import os
import platform
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version

from msgspec import Struct

from spectask_core.agent.hosts.base import Host
from spectask_core.agent.hosts.parts import Part
from spectask_core.agent.hosts.registry import HOSTS
from spectask_core.agent.hosts.setup import hosts_in
from spectask_core.agent.hosts.user_setup import user_parts
from spectask_core.agent.hosts.versions import version_of
from spectask_core.code.ours import CONFIG_FILE, holds_tasks
from spectask_core.code.store import ContentStore
from spectask_core.code.tidying import LARGEST_STORE, store_size
from spectask_core.errors import Damaged, Refusal
from spectask_core.items.alarms import Alarm, hook_alarms, settings_alarms
from spectask_core.items.snapshot import WorkspaceView
from spectask_core.items.unreadable import fault_at
from spectask_core.live.watching import watch_failure
from spectask_core.loading.loader import read_workspace
from spectask_core.project.config import unknown_keys
from spectask_core.project.roots import ledger_of, ledgers_for
from spectask_core.project.settings import read_config
from spectask_core.project.user_install import connected_hosts, own_ledger
from spectask_core.sessions import tmux
from spectask_core.sessions.damage import checked_files
from spectask_core.storage.files import cause_of, read_text
from spectask_core.storage.git import GitFailed, git
from spectask_core.storage.ledger import Ledger
from spectask_core.storage.locking import (
    PLUGIN_LOCK_STALE_AFTER,
    is_lock_name,
    plugin_lock_path,
    why_unusable,
)
from spectask_core.tasks.artifacts import load_schema, template_of
from spectask_core.tasks.layout import SUBTASKS, TASKS_FOLDER
from spectask_core.wording import counted, nearest, version_in


class Finding(Struct, frozen=True):
    path: str
    problem: str
    fix: str


class Checkup(Struct, frozen=True):
    area: str
    summary: str
    findings: list[Finding]


def examine(root: str) -> list[Checkup]:
    """Runs every check on the workspace, and returns one result for each area."""
    workspace = read_workspace(root)
    ledger = ledger_of(root)
    faults = filter(None, (fault_at(root, ledger, path) for path in checked_files(ledger)))
    runs = [run.file for task in workspace.all_tasks() for run in task.runs]
    approver = workspace.who_decides()
    own = [f"{name} (in your own settings)" for name in connected_hosts()]
    hosts = (
        ", ".join([*hosts_in(root), *own])
        or "none set up; `spectask init --host NAME` connects one"
    )
    found = f"{counted(len(runs), 'run')}, {counted(len(workspace.workflows), 'workflow')}"
    host_findings = [finding for host in HOSTS.values() for finding in _host_faults(root, host)]
    host_findings += (finding for name in connected_hosts() for finding in _user_faults(name))
    lock_findings = [
        *_stale_locks(runs),
        *_unusable_locks(workspace, runs),
        *_leftover_file_locks(workspace),
    ]
    return [
        Checkup("files", found, [*_damaged_files(workspace)]),
        Checkup(
            "ledger",
            _ledger_in_words(ledger),
            [Finding(each.file, each.cause, each.fix) for each in faults],
        ),
        Checkup("config", approver, [*_config_faults(root)]),
        Checkup("locks", "none stale, all can be taken", lock_findings),
        Checkup("graphs", "no cycle, no unknown dependency", [*_graph_faults(workspace)]),
        Checkup("watching", "file events work", [*_watch_faults(root)]),
        Checkup("hosts", hosts, [*host_findings, *map(_finding_of, hook_alarms(root))]),
        *_tmux_checkup(),
    ]


def _tmux_checkup() -> Iterator[Checkup]:
    """Yields whether tmux passes notifications on, if running in tmux.

    An old tmux is not the project's fault, so it is never a finding.
    """
    with suppress(Refusal):
        if tmux.is_in_tmux():
            version = version_in(tmux.tmux("display-message", "-p", "#{version}"))
            words = "lets notifications through"
            if version and version < (3, 4):
                words += " only while the console's window is in view; 3.4 always does"
            yield Checkup("tmux", words, [])


def _ledger_in_words(ledger: Ledger) -> str:
    if ledger.tree is None:
        return "whole"
    size = store_size(ContentStore(ledger.tree)) / 2**20
    return f"whole; its copies of files take {size:,.1f} of at most {LARGEST_STORE // 2**20:,} MiB"


def _finding_of(alarm: Alarm) -> Finding:
    return Finding(alarm.file, alarm.title, f"{alarm.consequence} {alarm.fix}")


def versions() -> dict[str, str]:
    """Returns the versions that a bug report needs."""
    try:
        git_version = git("/", "--version").decode().removeprefix("git version").strip()
    except GitFailed:
        git_version = "not found"
    return {
        "spectask": version("spectask-tui"),
        "Python": platform.python_version(),
        "Textual": version("textual"),
        "git": git_version,
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
    }


def _damaged_files(workspace: WorkspaceView) -> Iterator[Finding]:
    for item in workspace.problems():
        if item.file != f"{workspace.root}/{CONFIG_FILE}":
            yield Finding(item.file, item.cause, item.fix)


def _config_faults(root: str) -> Iterator[Finding]:
    path = f"{root}/{CONFIG_FILE}"
    try:
        doc, config = read_config(root)
        yield from map(_finding_of, settings_alarms(root))
        for key, known in unknown_keys(doc).items():
            suggestion = nearest(key.rpartition(".")[2], known).strip()
            fix = suggestion or f"Remove it. Known there: {', '.join(known)}."
            yield Finding(path, f"the key {key} is unknown and has no effect", fix)
        schema = load_schema(root)
        named = {*config.tracking.required, *config.rules}
        for name in named - {*schema.artifacts, *schema.phases}:
            fix = f"Use one of {', '.join(schema.artifacts)}."
            yield Finding(path, f"{name} is no artifact of the schema", fix)
        for artifact in schema.artifacts.values():
            template_of(artifact, root)
    except Refusal as refusal:
        yield Finding(
            refusal.path or path, refusal.cause, "Fix it: tools that need it refuse until then."
        )


def _stale_locks(run_files: list[str]) -> Iterator[Finding]:
    for lock in map(plugin_lock_path, run_files):
        with suppress(OSError):
            if os.path.isfile(lock) or os.listdir(lock):
                yield Finding(
                    lock, "is not an empty folder, so it stops every writer", "Delete it."
                )
            elif time.time() - os.stat(lock).st_mtime > PLUGIN_LOCK_STALE_AFTER:
                yield Finding(
                    lock,
                    "is a stale lock of a writer that died",
                    "The next write clears it; or delete it.",
                )


def _unusable_locks(workspace: WorkspaceView, run_files: list[str]) -> Iterator[Finding]:
    """Yields the lock files that cannot be opened, such as one that sudo left owned by root."""
    for lock in sorted(_lock_files(workspace, run_files)):
        if cause := why_unusable(lock):
            problem = f"cannot be opened for writing ({cause}), so every write that needs it fails"
            yield Finding(lock, problem, "Delete it while no agent writes; it is made anew.")


def _lock_files(workspace: WorkspaceView, run_files: list[str]) -> set[str]:
    """Returns the lock files in the ledgers and beside status files, config, tasks and memory."""
    root = workspace.root
    folders = {f"{root}/{TASKS_FOLDER}", f"{root}/memory"}
    folders |= {f"{task.folder}/{SUBTASKS}" for task in workspace.all_tasks()}
    folders |= {
        os.path.dirname(os.path.realpath(file)) for file in (*run_files, *workspace.workflows)
    }
    for ledger in ledgers_for(root):
        folders |= {folder for folder, _, _ in os.walk(ledger.folder)}
    found = set()
    for folder in folders:
        with suppress(OSError):
            found |= {f"{folder}/{name}" for name in os.listdir(folder) if is_lock_name(name)}
    return found


def _leftover_file_locks(workspace: WorkspaceView) -> Iterator[Finding]:
    for item in workspace.readable_workflows():
        if item.workflow.ended:
            continue
        for lock in item.workflow.locks:
            status = item.graph.status(lock.locked_by)
            problem = f"{lock.file} is still locked by {lock.locked_by}, which is {status}"
            if status == "done":
                fix = f"Run `spectask unblock {item.target}:{lock.locked_by}`."
                yield Finding(item.file, problem, fix)
            elif status == "unknown":
                yield Finding(item.file, problem, "Remove it from file_locks.")


def _graph_faults(workspace: WorkspaceView) -> Iterator[Finding]:
    for item in workspace.readable_workflows():
        for problem in item.graph.problems:
            yield Finding(
                item.file, problem, "Have the agent load a fixed graph with init_execute."
            )


def _watch_faults(root: str) -> Iterator[Finding]:
    folder = os.path.dirname(f"{root}/{CONFIG_FILE}")
    if holds_tasks(root) and (failure := watch_failure(folder)):
        fix = (
            "The console polls instead. "
            "On Linux, raising fs.inotify.max_user_watches fixes a watch limit."
        )
        yield Finding(folder, f"cannot be watched: {failure}", fix)


def _host_faults(root: str, host: Host) -> Iterator[Finding]:
    init_again = f"Run `spectask init --host {host.name}` again."
    parts = host.parts(root)
    present: list[Part] = []
    missing: list[Part] = []
    for part in parts:
        path = f"{root}/{part.path}"
        try:
            if part.is_present(root):
                present.append(part)
            elif not (part.is_shared and os.path.isdir(path)):  # the user may have their own
                missing.append(part)
        except (Damaged, OSError) as error:
            if host.name in hosts_in(root) or _mentions_us(path):
                yield Finding(path, cause_of(error), f"Fix it. {init_again}")
    is_in_use = any(not part.is_shared for part in present)
    if not is_in_use:
        return
    for part in missing:
        yield Finding(
            f"{root}/{part.path}",
            f"lacks spectask's part for {host.name}, or has an earlier one",
            init_again,
        )
    for part in present:
        with suppress(Damaged, OSError):
            if part.is_outdated(root):
                problem = "is from another version of spectask"
                yield Finding(f"{root}/{part.path}", problem, init_again)
    yield from _version_faults(host)
    if parts[0].command_file:
        file = f"{root}/{parts[0].command_file}"
        for program in _missing_programs(file):
            yield Finding(file, f"names {program}, which cannot be found", init_again)


def _user_faults(name: str) -> Iterator[Finding]:
    home = own_ledger().top
    fix = f"Run `spectask init --user --host {name}` again."
    for part in user_parts(name):
        path = f"{home}/{part.path}"
        try:
            if part.is_outdated(home) if part.is_present(home) else not part.is_shared:
                yield Finding(path, "lacks spectask's part, or has an earlier one", fix)
        except (Damaged, OSError) as error:
            yield Finding(path, cause_of(error), f"Fix it. {fix}")
    yield from _version_faults(HOSTS[name])


def _version_faults(host: Host) -> Iterator[Finding]:
    if (program := shutil.which(host.name)) is None:
        return
    if (version := version_of([program])) and version < version_in(host.oldest_version):
        found = ".".join(map(str, version))
        problem = f"is version {found}, and spectask needs {host.oldest_version} or later"
        yield Finding(program, problem, f"Upgrade {host.name}.")


def _missing_programs(file: str) -> list[str]:
    """Returns the paths of `spectask` that a file names and that cannot be run."""
    with suppress(Damaged, OSError):
        named = re.findall(r'"(/[^"]*/spectask)"', read_text(file))
        if not named and "spectask_tui" not in read_text(file):
            return [] if shutil.which("spectask") else ["spectask without a path"]
        return [program for program in named if not os.access(program, os.X_OK)]
    return []


def _mentions_us(file: str) -> bool:
    with suppress(Damaged, OSError):
        return "spectask" in read_text(file)
    return False

"""What is wrong with a workspace and its hosts, and how to fix it. It changes nothing."""

import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from spectask_core.agent.hosts.base import Host
from spectask_core.agent.hosts.parts import Part
from spectask_core.agent.hosts.registry import HOSTS
from spectask_core.agent.hosts.setup import hosts_in
from spectask_core.errors import Damaged, Refusal
from spectask_core.storage.files import cause_of, read_text
from spectask_core.storage.locking import PLUGIN_LOCK_STALE_AFTER, plugin_lock_path
from spectask_core.tasks.artifacts import load_schema, template_of
from spectask_core.wording import counted, nearest
from spectask_core.workspace.config import read_config, unknown_keys
from spectask_core.workspace.loader import read_workspace
from spectask_core.workspace.roots import CONFIG_FILE, holds_tasks
from spectask_core.workspace.snapshot import WorkspaceView
from spectask_core.workspace.watching import watch_failure


class Finding(Struct, frozen=True):
    path: str
    problem: str
    fix: str


class Checkup(Struct, frozen=True):
    area: str
    summary: str
    findings: list[Finding]


def examine(root: str) -> list[Checkup]:
    workspace = read_workspace(root)
    runs = [run.file for task in workspace.all_tasks() for run in task.runs]
    approver = (
        "only a person approves"
        if workspace.config.approvals.require_human
        else "agents may report approvals"
    )
    hosts = ", ".join(hosts_in(root)) or "none set up; `spectask init --host NAME` connects one"
    found = f"{counted(len(runs), 'run')}, {counted(len(workspace.workflows), 'workflow')}"
    host_findings = [finding for host in HOSTS.values() for finding in host_faults(root, host)]
    return [
        Checkup("files", found, [*damaged_files(workspace)]),
        Checkup("config", approver, [*config_faults(root)]),
        Checkup("locks", "none stale", [*stale_locks(runs), *leftover_file_locks(workspace)]),
        Checkup("graphs", "no cycle, no unknown dependency", [*graph_faults(workspace)]),
        Checkup("watching", "file events work", [*watch_faults(root)]),
        Checkup("hosts", hosts, host_findings),
    ]


def damaged_files(workspace: WorkspaceView) -> Iterator[Finding]:
    for item in workspace.problems():
        if item.file != f"{workspace.root}/{CONFIG_FILE}":
            yield Finding(item.file, item.cause, "Fix it in an editor, or restore it from git.")


def config_faults(root: str) -> Iterator[Finding]:
    path = f"{root}/{CONFIG_FILE}"
    try:
        doc, config = read_config(root)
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


def stale_locks(run_files: list[str]) -> Iterator[Finding]:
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


def leftover_file_locks(workspace: WorkspaceView) -> Iterator[Finding]:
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


def graph_faults(workspace: WorkspaceView) -> Iterator[Finding]:
    for item in workspace.readable_workflows():
        for problem in item.graph.problems:
            yield Finding(
                item.file, problem, "Have the agent load a fixed graph with init_execute."
            )


def watch_faults(root: str) -> Iterator[Finding]:
    folder = os.path.dirname(f"{root}/{CONFIG_FILE}")
    if holds_tasks(root) and (failure := watch_failure(folder)):
        fix = (
            "The console polls instead. "
            "On Linux, raising fs.inotify.max_user_watches fixes a watch limit."
        )
        yield Finding(folder, f"cannot be watched: {failure}", fix)


def host_faults(root: str, host: Host) -> Iterator[Finding]:
    init_again = f"Run `spectask init --host {host.name}` again."
    parts = host.parts(root)
    present: list[Part] = []
    missing: list[Part] = []
    for part in parts:
        path = f"{root}/{part.path}"
        try:
            if part.is_present(root):
                present.append(part)
            elif not (part.is_shared and os.path.isdir(path)):  # the user's own may stand in
                missing.append(part)
        except (Damaged, OSError) as error:
            if host.name in hosts_in(root) or mentions_us(path):
                yield Finding(path, cause_of(error), f"Fix it. {init_again}")
    is_in_use = any(not part.is_shared for part in present)
    if not is_in_use:
        return
    for part in missing:
        yield Finding(f"{root}/{part.path}", f"lacks spectask's part for {host.name}", init_again)
    for part in present:
        with suppress(Damaged, OSError):
            if part.is_outdated(root):
                problem = "is from another version of spectask"
                yield Finding(f"{root}/{part.path}", problem, init_again)
    if parts[0].command_file:
        file = f"{root}/{parts[0].command_file}"
        for program in missing_programs(file):
            yield Finding(file, f"names {program}, which cannot be found", init_again)


def missing_programs(file: str) -> list[str]:
    """The paths of `spectask` that a file names and that cannot be run."""
    with suppress(Damaged, OSError):
        named = re.findall(r'"(/[^"]*/spectask)"', read_text(file))
        if not named and "spectask_tui" not in read_text(file):
            return [] if shutil.which("spectask") else ["spectask without a path"]
        return [program for program in named if not os.access(program, os.X_OK)]
    return []


def mentions_us(file: str) -> bool:
    with suppress(Damaged, OSError):
        return "spectask" in read_text(file)
    return False

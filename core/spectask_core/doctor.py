"""What is wrong with a workspace and its hosts, each with its cure. It changes nothing."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from spectask_core.agent.hosts.catalog import HOSTS, OPENCLAW_PLUGIN
from spectask_core.agent.hosts.parts import Bundle, Settings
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
    cure: str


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
    return [
        Checkup("files", found, [*damaged_files(workspace)]),
        Checkup("config", approver, [*config_faults(root)]),
        Checkup("locks", "none stale", [*stale_locks(runs), *leftover_file_locks(workspace)]),
        Checkup("graphs", "no cycle, no unknown dependency", [*graph_faults(workspace)]),
        Checkup("watching", "file events work", [*watch_faults(root)]),
        Checkup("hosts", hosts, [finding for name in HOSTS for finding in host_faults(root, name)]),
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
            cure = (
                nearest(key.rpartition(".")[2], known).strip()
                or f"Remove it. Known there: {', '.join(known)}."
            )
            yield Finding(path, f"the key {key} is unknown and has no effect", cure)
        schema = load_schema(root)
        for name in {*config.tracking.required, *config.rules} - {
            *schema.artifacts,
            *schema.phases,
        }:
            yield Finding(
                path,
                f"{name} is no artifact of the schema",
                f"Use one of {', '.join(schema.artifacts)}.",
            )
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
    for item in (each for each in workspace.readable_workflows() if not each.workflow.ended):
        for lock in item.workflow.locks:
            status = item.graph.status(lock.locked_by)
            if status in ("done", "unknown"):
                free = f"Run `spectask unblock {item.target}:{lock.locked_by}`."
                cure = "Remove it from file_locks." if status == "unknown" else free
                yield Finding(
                    item.file,
                    f"{lock.file} is still locked by {lock.locked_by}, which is {status}",
                    cure,
                )


def graph_faults(workspace: WorkspaceView) -> Iterator[Finding]:
    for item in workspace.readable_workflows():
        for problem in item.graph.problems:
            yield Finding(
                item.file, problem, "Have the agent load a fixed graph with init_execute."
            )


def watch_faults(root: str) -> Iterator[Finding]:
    folder = os.path.dirname(f"{root}/{CONFIG_FILE}")
    if holds_tasks(root) and (failure := watch_failure(folder)):
        cure = "The console polls instead. On Linux, raising fs.inotify.max_user_watches cures a watch limit."
        yield Finding(folder, f"cannot be watched: {failure}", cure)


def host_faults(root: str, name: str) -> Iterator[Finding]:
    parts, again = HOSTS[name].parts, f"Run `spectask init --host {name}` again."
    present = {}
    for part in parts:
        try:
            present[part.path] = part.is_present(root)
        except (Damaged, OSError) as error:
            if name in hosts_in(root) or mentions_us(f"{root}/{part.path}"):
                yield Finding(f"{root}/{part.path}", cause_of(error), f"Fix it. {again}")
    own = [part.path for part in parts if part is parts[0] or isinstance(part, Settings)]
    if not any(map(present.get, own)):
        return
    for path, is_there in present.items():
        if not is_there and (path in own or not os.path.isdir(f"{root}/{path}")):
            yield Finding(f"{root}/{path}", f"lacks spectask's part for {name}", again)
    for skill in (
        part for part in parts if isinstance(part, Bundle) and part.path != OPENCLAW_PLUGIN
    ):
        with suppress(Damaged, OSError):
            if present.get(skill.path) and skill.is_outdated(root, []):
                yield Finding(f"{root}/{skill.path}", "is from another version of spectask", again)
    recorded = f"{root}/{parts[0].path}" + "/spectask.json" * (parts[0].path == OPENCLAW_PLUGIN)
    with suppress(Damaged, OSError):
        for program in re.findall(r'"(/[^"]*/spectask)"', read_text(recorded)):
            if not os.access(program, os.X_OK):
                yield Finding(recorded, f"names {program}, which is not there", again)


def mentions_us(file: str) -> bool:
    with suppress(Damaged, OSError):
        return "spectask" in read_text(file)
    return False

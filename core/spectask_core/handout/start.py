"""Starting a host on a piece of work. The command is ours or the person's, never the project's."""

import os
import shlex
import shutil
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

from msgspec import Struct
from msgspec.structs import replace

from spectask_core.agent.handed_work import leave_first_prompt
from spectask_core.agent.hosts.profiles import profile_variables
from spectask_core.agent.hosts.registry import HOSTS
from spectask_core.agent.hosts.setup import hosts_in
from spectask_core.code.made_trees import Window, made_tree, note_made_tree
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.handout.dependencies import copy_dependencies, copy_earlier_code
from spectask_core.handout.local_files import copy_host_settings
from spectask_core.handout.names import name_from
from spectask_core.handout.prompt import prompt_for
from spectask_core.handout.reservations import handing_out, require_free
from spectask_core.handout.rules import has_begun
from spectask_core.handout.work_trees import (
    NewTree,
    create_tree,
    note_ready,
    plan_tree,
    prepare_tree,
)
from spectask_core.items.base import Work
from spectask_core.items.snapshot import Snapshot
from spectask_core.items.workflow import ExecuteTaskItem, WorkflowItem
from spectask_core.project.ports import port_variables
from spectask_core.project.user_install import connected_hosts, is_left_out
from spectask_core.sessions import tmux
from spectask_core.storage.git import as_refusals
from spectask_core.storage.processes import identity_of, pid_of
from spectask_core.storage.repository import main_checkout, same_place_in, work_tree_of
from spectask_core.supervision.actions.base import not_now
from spectask_core.supervision.checks import Progress
from spectask_core.supervision.own_settings import load_own_settings, settings_file
from spectask_core.supervision.reservations import Taker
from spectask_core.wording import abridged
from spectask_core.workflows.execute import contested_files, lock_key


class Plan(Struct, frozen=True):
    """The command, folder and new work tree of a start. Making a plan changes nothing."""

    host: str
    command: tuple[str, ...]
    folder: str
    settings_from: str  # the workspace in which the host is set up
    new_tree: NewTree | None

    @property
    def shell_line(self) -> str:
        return shlex.join(self.command)


def _folder_for(item: Work) -> str:
    return item.code.folder() if has_begun(item) else item.root


def _connected_hosts(folder: str) -> dict[str, str]:
    """Maps each host that is set up for the folder to the workspace that has its settings.

    A linked work tree may lack them.
    """
    tree = work_tree_of(folder)
    main = same_place_in(main_checkout(tree), folder) if tree else folder
    own = {} if tree is None or is_left_out(folder) else dict.fromkeys(connected_hosts(), folder)
    return own | {name: root for root in dict.fromkeys([main, folder]) for name in hosts_in(root)}


def startable_hosts(item: Work) -> list[str]:
    return hosts_to_start_in(_folder_for(item))


def hosts_to_start_in(folder: str) -> list[str]:
    return [name for name in _connected_hosts(folder) if HOSTS[name].prompt_option]


def require_startable(item: Work, host: str) -> str:
    """Returns the workspace in which the host is set up. Raises Refusal."""
    if not HOSTS[host].prompt_option:
        message = (
            f"{host} cannot be started on a piece of work, because its gateway runs its agents. "
            "Give the work to one that is idle."
        )
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    settings_from = _connected_hosts(_folder_for(item)).get(host)
    if settings_from is None:
        message = f"{host} is not connected here. Run `spectask init --host {host}` first."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    return settings_from


def plan_start(item: Work, host: str, *, in_new_tree: bool) -> Plan:
    """Returns the plan for starting the host on the work. Raises Refusal."""
    settings_from = require_startable(item, host)
    command = (*program_of(host, item.root), HOSTS[host].prompt_option, prompt_for(item))
    folder = _folder_for(item)
    if not in_new_tree:
        return Plan(host, command, folder, settings_from, None)
    if has_begun(item):
        message = f"The work has begun in {folder}. A new work tree would lack its code."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    tree = plan_tree(folder, item)
    return Plan(host, command, tree.top + folder.removeprefix(tree.source), settings_from, tree)


def program_of(host: str, root: str) -> list[str]:
    """Returns the command that starts the host: the person's own, or else the host's name."""
    own = load_own_settings([root]).start_commands
    for name in own:
        if name not in HOSTS:
            message = f"{settings_file()}: start_commands names {name}, which is no host."
            raise Refusal(ErrorCode.INVALID_PARAMS, f"{message} Hosts: {', '.join(HOSTS)}.")
    return own.get(host, [host])


def find_program(name: str) -> str:
    if found := shutil.which(name):
        return os.path.abspath(found)
    message = (
        f"{name} was not found. Install it, or give its place under start_commands "
        f"in {settings_file()}."
    )
    raise Refusal(ErrorCode.IO_ERROR, message)


def start(
    snapshot: Snapshot,
    item: Work,
    plan: Plan,
    launch: Callable[[str], Window],
    progress: Progress,
) -> str:
    """Reserves the work, prepares its folder and launches the host. Returns the program's path.

    `launch` is given that path, and returns the window in which the host runs.
    """
    with handing_out(snapshot, item) as reserve, as_refusals():
        program = find_program(plan.command[0])
        if plan.new_tree:
            make_ready(item, plan, plan.new_tree, progress)
        elif plan.settings_from != plan.folder:
            copy_host_settings(HOSTS[plan.host], plan.settings_from, plan.folder)
        if (window := launch(program)).process:
            reserve(taker_in(window, f"a new {plan.host}"))
    return program


def taker_in(window: Window, name: str) -> Taker:
    name = f"{name} (pid {pid_of(window.process)})"
    return Taker(name, process=window.process, tmux_pane=window.pane, tmux_socket=window.socket)


def open_host(name: str, folder: str, command: Sequence[str]) -> Window:
    """Runs a host in a new tmux window. If we made its tree, the window is closed with the tree."""
    pane = tmux.open_window(name, folder, command, profile_variables() | port_variables(folder))
    window = Window(pane.socket, pane.id, identity_of(pane.pid))
    tree = work_tree_of(folder)
    if tree and (made := made_tree(tree)):
        note_made_tree(tree, replace(made, window=window))
    return window


def make_ready(item: Work, plan: Plan, new: NewTree, progress: Progress) -> None:
    """Creates the new work tree, copies settings and code into it, and runs its set-up."""
    progress.say(f"{'Setting up' if new.is_made else 'Making'} {new.top}…")
    tree = create_tree(new, item)
    leave_first_prompt(tree, plan.command[-1])
    if (made := made_tree(tree)) and made.is_ready:
        return
    os.makedirs(plan.folder, exist_ok=True)
    copy_host_settings(HOSTS[plan.host], plan.settings_from, plan.folder)
    if isinstance(item, ExecuteTaskItem):
        copy_dependencies(item, tree, progress)
    own = copy_earlier_code(item, tree, progress)
    prepare_tree(tree, main_checkout(tree), item.root, progress)
    note_ready(tree, item, own)


def start_in_window(
    snapshot: Snapshot, item: Work, plan: Plan, progress: Progress, *, goes_there: bool = False
) -> str:
    """Starts the planned host in a new tmux window, and returns a line for the person."""
    name = name_from(item.target)

    def launch(program: str) -> Window:
        window = open_host(name, plan.folder, [program, *plan.command[1:]])
        if goes_there:
            with suppress(Refusal):  # it has ended already
                tmux.tmux("select-window", "-t", window.pane)
        return window

    tmux.require_tmux()  # before a work tree is made
    start(snapshot, item, plan, launch, progress)
    where = f", on the new branch {plan.new_tree.branch}" if plan.new_tree else ""
    return f"{plan.host} started in the tmux window {name}{where}"


def ready_tasks(snapshot: Snapshot, workflow: WorkflowItem) -> list[Work]:
    """Returns the workflow's tasks that can be handed out together. Raises Refusal if none can."""
    ready: list[Work] = []
    holders: dict[str, str] = {}
    for item in workflow.parts():
        files = item.task.files_write
        with suppress(Refusal):
            if not contested_files(holders, item.root, item.task.id, files):
                ready.append(require_free(snapshot, item))
                holders |= {lock_key(file, item.root): item.task.id for file in files}
    if not ready:
        raise not_now("None of its tasks is ready to be handed out.")
    return ready


def start_each(snapshot: Snapshot, items: list[Work], host: str, progress: Progress) -> str:
    """Starts the host on each item in its own tree and window. Returns a line for the person."""
    for number, item in enumerate(items):
        try:
            progress.raise_if_stopped()
            start_in_window(snapshot, item, plan_start(item, host, in_new_tree=True), progress)
        except Refusal as refusal:
            started = abridged(each.task_id for each in items[:number])
            others = started and f" Started before it: {started}."
            raise Refusal(refusal.code, f"{item.task_id}: {refusal}{others}") from None
    return f"{host} started on {abridged(each.task_id for each in items)}, each in a new work tree"


def start_in_place(snapshot: Snapshot, item: Work, plan: Plan, progress: Progress) -> NoReturn:
    """Starts the planned host in place of this process, with `exec`."""
    here = Window("", "", identity_of(str(os.getpid())))
    program = start(snapshot, item, plan, lambda _: here, progress)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, which is inherited
        signal.signal(number, signal.SIG_DFL)
    os.chdir(plan.folder)
    os.execve(
        program, plan.command, os.environ | port_variables(plan.folder) | {"PWD": plan.folder}
    )

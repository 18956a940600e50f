"""The snapshots that hooks take at the start and end of a turn, to work out its change."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from spectask_core.agent.hooks.effects import effects_of
from spectask_core.agent.hooks.findings import Effects
from spectask_core.agent.hooks.formats import HookInput, ToolKind
from spectask_core.code.claims import last_actor_file, note_claims
from spectask_core.errors import Refusal
from spectask_core.faults import log_fault, logged
from spectask_core.project.roots import find_root
from spectask_core.sessions.open_turns import has_open_turn, is_open, tree_around, turn_lock
from spectask_core.sessions.reports import lineage
from spectask_core.storage.files import content_of, list_folder, write_disposable
from spectask_core.storage.repository import MAIN, WorkTree

if TYPE_CHECKING:
    from spectask_core.sessions.turns import Turns

_IN_BACKGROUND = "Its agent had work in the background, so edits between its turns are shown too."


def _turns_of(given: HookInput, folder: str, tree: WorkTree) -> "Turns":
    from spectask_core.sessions.turns import Turns

    return Turns(lineage(folder, given.parent_session), tree, find_root(given.cwd) or "")


def _enter(
    given: HookInput, turns: "Turns", tree: WorkTree, *, is_visit: bool = False, moves: bool = False
) -> None:
    from spectask_core.sessions.turns import work_of_sessions

    with logged("Beginning a turn", OSError, Refusal):
        sessions = (given.session, given.parent_session)
        work = work_of_sessions(sessions, tree, given.cwd, given.project_dir)
        turns.enter(tree, work, is_visit=is_visit, moves=moves)


@contextmanager
def beginning_turn(given: HookInput, folder: str) -> Iterator[None]:
    """Begins a turn after the block, and runs git in a thread during it.

    A subagent's turn begins with its first edit or command instead.
    """
    tree = tree_around(given.cwd, folder) if folder else None
    if not tree or given.is_start or given.is_compaction or given.parent_session:
        yield
        return
    from threading import Thread

    from spectask_core.sessions.turn_texts import note_prompt

    turns = _turns_of(given, folder, tree)
    looking = Thread(target=turns.look_ahead)
    looking.start()
    yield
    looking.join()
    with logged("Keeping a prompt", OSError):
        note_prompt(folder, given.prompt)
    _enter(given, turns, tree, moves=True)


def before_change(given: HookInput, folder: str, effects: Effects) -> None:
    """Makes sure that each tree that the call may change has a snapshot. Usually it has one."""
    family = lineage(folder, given.parent_session)
    own = tree_around(given.cwd, folder)
    if own and not is_open(family, own, is_visit=False):
        _enter(given, _turns_of(given, folder, own), own, moves=True)
    is_edit = given.tool_kind is ToolKind.EDIT
    edited = (tree_around(path, folder) for path in effects.edited)
    named = [] if is_edit or own is None else _trees_named(given, own)
    for tree in {
        each.id: each for each in (*edited, *named, *([] if is_edit else [own])) if each
    }.values():
        if not is_open(family, tree, is_visit=is_edit):
            _enter(given, _turns_of(given, folder, tree), tree, is_visit=is_edit)
        _end_step_if_actor_changed(tree, given, folder)
    if is_edit and effects.edited and (own or has_open_turn(family[-1])):
        with logged("Noting an edit", OSError):
            note_claims(folder, effects.edited)


def _end_step_if_actor_changed(tree: WorkTree, given: HookInput, folder: str) -> None:
    """Ends the journal's step if another agent acted last, so their lines can be told apart."""
    name = os.path.basename(folder).encode()
    if content_of(last_actor_file(tree)) not in (b"", name):
        from spectask_core.code.journal import writing_journal

        snapshots = _turns_of(given, folder, tree).snapshots
        with logged("Ending a step", OSError, Refusal), writing_journal(tree, snapshots):
            write_disposable(last_actor_file(tree), name)


def _trees_named(given: HookInput, own: WorkTree) -> list[WorkTree]:
    """Returns the other work trees that a shell line names, unless it only reads."""
    line = str(given.command)
    ids = [each for each in list_folder(f"{own.common_dir}/worktrees") if each in line]
    trees = (
        own.sibling(each) for each in ([*ids, MAIN] if own.id != MAIN else ids) if each != own.id
    )
    rest = line.replace(own.top, "")
    named = [
        tree
        for tree in trees
        if tree
        and any(
            path in rest
            for path in (tree.top, os.path.relpath(tree.top, given.cwd))
            if path.strip("./")
        )
    ]
    return [] if not named or effects_of(given, thorough=True).is_harmless else named


def end_turn(given: HookInput, folder: str, *, detached: bool = False) -> None:
    """Ends the session's open turn, and takes its snapshot.

    If `detached`, the snapshot is taken in a separate process, so that the agent does not wait.
    """
    from spectask_core.sessions.turn_texts import note_message

    family = lineage(folder, given.parent_session) if folder else []
    if not (family and has_open_turn(family[-1])):
        return
    places = (given.cwd, given.project_dir, os.path.dirname(folder))
    tree = next(filter(None, (tree_around(each, folder) for each in places if each)), None)
    if tree is None:
        return

    def take_snapshots() -> None:
        from spectask_core.sessions.turn_ends import end_turns

        with logged("Ending a turn", OSError, Refusal):
            turns = _turns_of(given, folder, tree)
            end_turns(turns, goes_on_because=_IN_BACKGROUND if given.has_background_work else "")

    with logged("Ending a turn", OSError), turn_lock(family[-1]):
        if given.message and len(family) == 1:
            note_message(folder, given.message)
        if detached:
            _in_own_process(take_snapshots)
        else:
            take_snapshots()


def _in_own_process(work: Callable[[], None]) -> None:
    """Runs `work` in a detached child process.

    The child closes its output and starts a new session, because a host waits until the hook's
    output is closed, and may kill its process group.
    """
    if os.fork():
        return
    try:
        os.setsid()
        for descriptor in (0, 1, 2):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        work()
    except Exception as error:
        log_fault("Ending a turn", error, is_bug=True)
    finally:
        os._exit(0)

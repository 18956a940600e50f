"""Which work a host's session belongs to. The tool hook imports this, so it stays light.

A binding is kept in the ledger of the work and in those around the session's folder, so that it
is found wherever the agent goes. The newest counts.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from spectask_core.errors import LedgerDamage
from spectask_core.faults import logged
from spectask_core.project.homes import home_of
from spectask_core.project.roots import ledgers_around, ledgers_for, local_ledger, roots_above
from spectask_core.storage import register
from spectask_core.storage.files import digest
from spectask_core.storage.ledger import (
    BINDINGS,
    Ledger,
    file_name,
    id_of_session,
    ledger_in,
    read_undamaged,
)
from spectask_core.storage.repository import MAIN, main_checkout, same_place_in, work_tree_of
from spectask_core.tasks.layout import latest_run_file, runs_above, task_names, top_folder
from spectask_core.workflows.layout import exists, state_file

PROCESSES = "processes"
_FORGOTTEN_AFTER = 14 * 86_400
_KEPT_TASK_IDS = 100
_KEPT_EARLIER_WORK = 20


class SessionWork(NamedTuple):
    root: str
    folder: str  # a task's folder, or a kb_dir
    is_workflow: bool
    task_ids: tuple[str, ...] = ()  # the execute tasks that it has worked on, the one at hand last
    released: tuple[str, ...] = ()  # the cancels from which a new prompt released the session
    heard: str = ""  # stands for the decisions that there were when the tool hook last looked
    earlier: tuple[str, ...] = ()  # the keys of the work that the session has turned from

    def key(self) -> str:
        """Returns the key of the work's item."""
        return state_file(self.folder) if self.is_workflow else self.folder

    def file(self) -> str:
        """Returns the work's current status file, or an empty string if it has none."""
        if self.is_workflow:
            return file if exists(file := state_file(self.folder)) else ""
        return latest_run_file(self.folder) or ""

    def unit(self) -> str:
        return state_file(self.folder) if self.is_workflow else top_folder(self.folder)

    def governing_files(self) -> list[str]:
        """Returns the work's own status file, then those of the tasks above it."""
        return [self.file(), *(() if self.is_workflow else runs_above(self.folder))]

    def at_home(self) -> "SessionWork":
        """Returns the same work, with its paths in the work tree in which it lives."""
        unit = self.unit()
        tree = work_tree_of(home) if (home := home_of(unit)) != unit else None
        if tree is None:
            return self
        return self._replace(
            root=same_place_in(tree, self.root), folder=same_place_in(tree, self.folder)
        )


def stored_form(ledger: Ledger, work: SessionWork) -> dict[str, Any]:
    tree = work_tree_of(work.root)
    if tree and ledger_in(tree).folder == ledger.folder:
        ledger = ledger_in(tree)
    relative = work._replace(root=ledger.relative(work.root), folder=ledger.relative(work.folder))
    return {
        **relative._asdict(),
        "earlier": [ledger.relative(each) for each in work.earlier],
        "tree": ledger.tree.id if ledger.tree else MAIN,
        "time": time.time(),
    }


def binding_name(session: str) -> str:
    return f"{BINDINGS}/{file_name(id_of_session(session))}"


def _read_binding(ledger: Ledger, name: str) -> tuple[float, SessionWork] | None:
    """Returns a stored binding's time and work, or None if there is none. Raises LedgerDamage."""
    path = f"{ledger.folder}/{name}"
    if (stored := read_undamaged(path)) is None:
        return None
    try:
        if ledger.tree:  # when its work tree is removed, the work carries on in the main checkout
            ledger = ledger_in(ledger.tree.sibling(stored["tree"]) or main_checkout(ledger.tree))
        root = ledger.absolute(stored["root"])
        folder = ledger.absolute(stored["folder"])
        lists = (tuple(stored["task_ids"]), tuple(stored["released"]))
        earlier = tuple(map(ledger.absolute, stored.get("earlier", ())))
        work = SessionWork(root, folder, stored["is_workflow"], *lists, stored["heard"], earlier)
        return float(stored["time"]), work
    except (TypeError, KeyError, ValueError):
        raise LedgerDamage(path) from None


def _places_to_look(folders: tuple[str, ...]) -> Iterator[Ledger]:
    """Returns the ledgers around these folders that may hold a binding.

    They include the local ones, which have what was bound in a sandbox.
    """
    roots = dict.fromkeys(root for folder in folders if folder for root in roots_above(folder))
    ledgers = (ledger for root in roots for ledger in ledgers_for(root))
    return iter({ledger.folder: ledger for ledger in ledgers}.values())


def work_of(session: str, *folders: str) -> SessionWork | None:
    """Returns the session's work, from the ledgers around these folders. Raises LedgerDamage."""
    ledgers = _places_to_look(folders) if session else ()
    bindings = [
        found for ledger in ledgers if (found := _read_binding(ledger, binding_name(session)))
    ]
    work = max(bindings)[1].at_home() if bindings else None
    if work and not work.file():
        register.require_undamaged(work.unit())
        return None
    return work


def bind(session: str, work: SessionWork, *folders: str) -> None:
    name = binding_name(session)
    for ledger in ledgers_around(work.root, *folders):
        try:
            ledger.write(name, stored_form(ledger, work))
            ledger.forget_old(BINDINGS, _FORGOTTEN_AFTER)
        except OSError:
            local = local_ledger(work.root)
            local.write(name, stored_form(local, work))


def take_up(session: str, work: SessionWork, folders: tuple[str, ...], *, insists: bool) -> None:
    """Binds the session to the work, and keeps the execute tasks that it has had in that work.

    Unless it `insists`, as a call that changes work does, it binds only a session that has none.
    """
    before = work_of(session, work.root, *folders)
    if before and before.folder == work.folder:
        if work.task_ids in ((), before.task_ids[-1:]):
            return
        others = [each for each in before.task_ids[-_KEPT_TASK_IDS:] if each not in work.task_ids]
        work = work._replace(task_ids=(*others, *work.task_ids))
    if before is None or insists:
        bind(session, _following(before, work), *folders)


def start_afresh(session: str, work: SessionWork, folders: tuple[str, ...]) -> None:
    """Binds the session to the work. Unlike `take_up`, it forgets its earlier execute tasks."""
    bind(session, _following(work_of(session, work.root, *folders), work), *folders)


def _following(before: SessionWork | None, work: SessionWork) -> SessionWork:
    keys = (*before.earlier, before.key()) if before else ()
    earlier = tuple(key for key in keys if key != work.key())
    return work._replace(earlier=earlier[-_KEPT_EARLIER_WORK:])


def swap_session_of_process(process: str, session: str, *folders: str) -> str:
    """Records the session that a host's process has now, and returns the one that it had."""
    name = f"{PROCESSES}/{digest(process)}"
    earlier = ""
    for ledger in ledgers_around(*folders):
        stored = ledger.read(name)
        earlier = earlier or str(stored or "")
        if stored != session:
            with logged("Noting a process's session", OSError):
                ledger.write(name, session)
                ledger.forget_old(PROCESSES, _FORGOTTEN_AFTER)
    return earlier


def taken_folders(root: str) -> set[str]:
    """Returns the folders of the work that some session is bound to."""
    places = set()
    for ledger in _places_to_look((root,)):
        for name in task_names(f"{ledger.folder}/{BINDINGS}"):
            with suppress(LedgerDamage):  # the person sees it in their inbox
                if found := _read_binding(ledger, f"{BINDINGS}/{name}"):
                    places.add(found[1]._replace(task_ids=(), released=(), heard="", earlier=()))
    return {work.at_home().folder for work in places}

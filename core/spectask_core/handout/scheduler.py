"""Starting queued work that is due. Slots are claimed under a lock, and set up outside it."""

import os
import time
from collections.abc import Callable

from msgspec.structs import replace

from spectask_core.code.branches import is_ancestor, remote_tips, tip_of
from spectask_core.code.made_trees import Window
from spectask_core.code.store import ContentStore
from spectask_core.errors import ErrorCode, Refusal, as_refusal
from spectask_core.handout.names import name_from
from spectask_core.handout.queueing import note_queue, scheduling
from spectask_core.handout.rules import has_begun
from spectask_core.handout.start import (
    Plan,
    find_program,
    open_host,
    plan_start,
    program_of,
    require_startable,
    start,
)
from spectask_core.handout.work_trees import NewTree
from spectask_core.items.base import Work
from spectask_core.items.snapshot import Snapshot
from spectask_core.project.roots import ledger_of
from spectask_core.sessions import tmux
from spectask_core.sessions.caller import require_person
from spectask_core.storage.git import as_refusals
from spectask_core.storage.processes import identity_of
from spectask_core.storage.queue import Entry, Ref, Start, changing_queue, read_queue
from spectask_core.supervision.checks import KEPT_OUTPUT, Progress, Stopped
from spectask_core.supervision.inbox import inbox
from spectask_core.supervision.queue.backlog import (
    KEPT_FOR,
    Backlog,
    Queued,
    backlog_of,
    can_be_forgotten,
    queue_view,
)
from spectask_core.supervision.queue.holds import store_states
from spectask_core.supervision.queue.refs import find_work, ledger_folders, ref_of
from spectask_core.supervision.queue.starts import note_start
from spectask_core.supervision.queue.waits import commit_with, own_wait, wait_for_earlier_work
from spectask_core.supervision.reservations import reservations
from spectask_core.supervision.set_aside import seen_in, sort_out
from spectask_core.wording import abridged

Latest = Callable[[str], Snapshot]  # returns a snapshot that has this file as it is now


class NoLongerDue(Stopped):
    """Raised when the work has changed since its slot was claimed."""


def read_backlog(snapshot: Snapshot) -> Backlog:
    now, handed_out = time.time(), reservations(snapshot)
    view = queue_view(snapshot, handed_out)
    rows = sort_out(inbox(snapshot, now, None, handed_out, view), seen_in(snapshot), now)
    return backlog_of(view, rows.not_dismissed)


def claim_due(snapshot: Snapshot) -> list[Queued]:
    """Claims a slot for all work that is due, and returns it to be started. Raises Refusal."""
    for workspace in snapshot.workspaces:
        require_person(workspace.root)
    with scheduling():
        for folder in filter(read_queue, ledger_folders(snapshot)):
            note_queue(folder)
            with changing_queue(folder) as entries:
                entries[:] = filter(None, (_tidied(snapshot, each) for each in entries))
        backlog = read_backlog(snapshot)
        if backlog.view.hosts:
            store_states(backlog.view.hosts)
        own = Start(time.time(), identity_of(str(os.getpid())))
        return [each for each in backlog.due if note_start(each.item, own)]


def _tidied(snapshot: Snapshot, entry: Entry) -> Entry | None:
    """Returns the entry with the paths that its work has now, or None if it can go."""
    if item := find_work(snapshot, entry.ref):
        if can_be_forgotten(entry, item):
            return None
        after = tuple(_as_named_now(snapshot, each) for each in entry.after)
        return replace(entry, ref=ref_of(item), file=item.file, after=after)
    # Work that this console does not show may be shown by another, so check the disk.
    is_gone = not os.path.lexists(entry.file) and time.time() - entry.time > KEPT_FOR
    return None if is_gone else entry


def _as_named_now(snapshot: Snapshot, ref: Ref) -> Ref:
    item = find_work(snapshot, ref)
    return ref_of(item) if item else ref


def start_claimed(queued: Queued, latest: Latest, progress: Progress) -> str:
    """Starts an agent on claimed work, and returns a line for the person.

    Raises Refusal. A failed start is also recorded, so that the inbox shows it.
    """
    item, host = queued.item, queued.entry.host
    state = Start(time.time(), identity_of(str(os.getpid())), is_hosts_fault=True)
    printed: list[str] = []

    def show(text: str) -> None:
        printed.append(text)
        progress.show(text)

    def launch(program: str) -> Window:
        nonlocal state
        _still_due(latest(item.file), queued)  # the set-up may have been long
        state = replace(state, is_launched=True, is_hosts_fault=True)
        if not note_start(item, state):
            raise NoLongerDue(ErrorCode.STALE_VIEW, "It is no longer queued.")
        window = open_host(name_from(item.target), plan.folder, [program, *plan.command[1:]])
        failure = "" if window.process else "its host ended before it began"
        note_start(item, replace(state, host=window.process, failure=failure))
        return window

    try:
        tmux.require_tmux()
        require_startable(item, host)
        find_program(program_of(host, item.root)[0])
        state = replace(state, is_hosts_fault=False)
        snapshot = latest(item.file)
        item = _still_due(snapshot, queued)
        plan = _plan(snapshot, item, queued.entry)
        start(snapshot, item, plan, launch, progress.showing_to(show))
    except Stopped:
        note_start(item, None)
        raise
    except Exception as error:
        refusal, output = as_refusal(error), "".join(printed)[-KEPT_OUTPUT:]
        note_start(item, replace(state, failure=refusal.message, output=output))
        raise refusal from None
    return f"{host} started in the tmux window {name_from(item.target)}"


def _still_due(snapshot: Snapshot, queued: Queued) -> Work:
    item = snapshot.find(queued.item.key)
    entries = read_queue(ledger_of(queued.item.root).folder)
    entry = next((each for each in entries if each.ref == queued.entry.ref), None)
    if not (isinstance(item, Work) and entry and item.basis == queued.item.basis):
        raise NoLongerDue(ErrorCode.STALE_VIEW, "It has changed, or is no longer queued.")
    if wait := own_wait(item) or wait_for_earlier_work(snapshot, entry):
        raise NoLongerDue(ErrorCode.STALE_VIEW, f"It waits for {wait.reason} again.")
    return item


def _plan(snapshot: Snapshot, item: Work, entry: Entry) -> Plan:
    plan = plan_start(item, entry.host, in_new_tree=not has_begun(item))
    if plan.new_tree is None:
        return plan
    earlier = filter(None, (find_work(snapshot, ref) for ref in entry.after))
    commits = {each.target: commit for each in earlier if (commit := commit_with(each))}
    with as_refusals():
        return replace(plan, new_tree=_with_start(plan.new_tree, item, entry.branch, commits))


def _with_start(new: NewTree, item: Work, branch: str, commits: dict[str, str]) -> NewTree:
    """Returns the planned tree with a start commit that contains these commits.

    That is the branch's tip, or a remote's if only that has the earlier work.
    """
    home = item.code.home
    assert home
    if item.task_id or not tip_of(home, f"refs/heads/{branch}"):
        branch = new.source_branch
    tips = [tip_of(home, f"refs/heads/{branch}"), *remote_tips(home, branch)]
    store = ContentStore(home)
    if new.is_made:  # it can only be moved forward
        own = tip_of(home, f"refs/heads/{new.branch}")
        tips = [*(each for each in tips if each and is_ancestor(store, own, each)), own]
    for tip in filter(None, tips):
        if all(is_ancestor(store, each, tip) for each in commits.values()):
            return replace(new, source_branch=branch, start=tip)
    if not commits:  # HEAD is detached
        return new
    message = f"{branch or 'HEAD'} lacks the code of {abridged(commits)}. Merge that into it."
    raise Refusal(ErrorCode.NOT_LANDED, message)

"""Reading every session of a project into items. Only what has changed is read again."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from spectask_core.code.state import read_code_state
from spectask_core.errors import LedgerDamage
from spectask_core.faults import logged
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import Item, ItemKey, Work
from spectask_core.items.ownership import Holding, Owners, holding_of, is_left_by
from spectask_core.items.record import RecordItem
from spectask_core.items.snapshot import WorkspaceView
from spectask_core.project.roots import find_root
from spectask_core.sessions import bindings
from spectask_core.sessions.activity import (
    GONE,
    NO_REPORT,
    Activity,
    AgentState,
    Reports,
    activity_of,
    has_waiter,
    last_message_in,
    origin_of,
    read_reports,
    time_of,
)
from spectask_core.sessions.decisions import AgentRecord, read_record
from spectask_core.sessions.open_turns import has_open_turn
from spectask_core.sessions.receipts import receipts_of_work
from spectask_core.sessions.reports import (
    DECISIONS,
    TARGET_PREFIX,
    Origin,
    Signal,
    folder_beside,
    id_of,
)
from spectask_core.sessions.unreviewed import Unreviewed, unreviewed_in
from spectask_core.storage.checkpoints import read_checkpoints
from spectask_core.storage.files import is_within, list_folder, signature
from spectask_core.storage.ledger import AGENTS, BINDINGS, Ledger
from spectask_core.storage.repository import WorkTree, work_tree_of

# For how many seconds an agent stays in the list, unless it has left work unfinished.
_SHOWN_FOR = {AgentState.ENDED: 600, AgentState.LOST: 3_600, AgentState.UNKNOWN: 86_400}
_SUBAGENT_SHOWN_FOR = 60
_SETTLES_IN = 0.05  # seconds; file times are too coarse to tell writes apart within this


class Stored(NamedTuple):
    """One session, as it was read."""

    version: object
    ledger: Ledger
    reports: Reports
    record: AgentRecord
    origin: Origin | None
    work: bindings.SessionWork | None
    tree: WorkTree | None
    unreviewed: Unreviewed | None
    is_mid_turn: bool
    is_cut_off: bool = False


class Roster:
    def __init__(self) -> None:
        self.stored: dict[str, Stored] = {}  # by folder
        self.owners: dict[str, tuple[object, Owners]] = {}  # by status file
        self.latest: tuple[AgentItem, ...] = ()

    def agents(
        self, ledgers: Sequence[Ledger], views: Sequence[WorkspaceView], now: float
    ) -> tuple[AgentItem, ...]:
        """Returns all agents, each after its parent and the oldest first.

        It returns the same tuple until something changes.
        """
        self.stored = {
            folder: self.read(ledger, folder)
            for ledger in {each.folder: each for each in reversed(ledgers)}.values()
            for folder in _folders_in(ledger)
        }
        items = (self.item(folder, views, now) for folder in self.stored) if views else ()
        found = tuple(_in_families(list(filter(None, items)), self.stored))
        if found != self.latest:
            self.latest = found
        return self.latest

    def read(self, ledger: Ledger, folder: str) -> Stored:
        binding = f"{ledger.folder}/{BINDINGS}/{os.path.basename(folder)}"
        version = _version_of(folder, binding)
        known = self.stored.get(folder)
        if known and known.version == version:
            return known
        reports = read_reports(folder)
        origin = origin_of(reports)
        work = tree = None
        if origin:
            with logged("Finding an agent's work", OSError, LedgerDamage):
                work = bindings.work_of(origin.session, ledger.top, origin.cwd)
            tree = work_tree_of(origin.cwd)
        record = AgentRecord()
        with suppress(LedgerDamage):  # the damage is shown as an item of its own
            record = read_record(folder)
        return Stored(
            version,
            ledger,
            reports,
            record,
            origin,
            work,
            tree,
            unreviewed_in(read_checkpoints(folder), record.events),
            has_open_turn(folder),
        )

    def owners_of(self, item: Item) -> Owners:
        receipts = receipts_of_work(item.root, item.file, item.record_id)
        version = _version_of(f"{receipts.ledgers[0].folder}/{receipts.name}", item.file)
        if item.file not in self.owners or self.owners[item.file][0] != version:
            self.owners[item.file] = version, receipts.read().owners
        return self.owners[item.file][1]

    def holding(self, session: str, stored: Stored, views: Sequence[WorkspaceView]) -> Holding:
        if stored.work and (whole := _find_in(views, stored.work.key())):
            return holding_of(session, stored.work, whole, self.owners_of)
        return Holding()

    def left_work(self, session: str, stored: Stored, views: Sequence[WorkspaceView]) -> list[Work]:
        keys = stored.work.earlier if stored.work else ()
        found = (view.live_items_by_key.get(key) for key in keys for view in views)
        works = (each for each in found if isinstance(each, Work))
        return [each for each in works if is_left_by(session, each, self.owners_of)]

    def item(self, folder: str, views: Sequence[WorkspaceView], now: float) -> AgentItem | None:
        stored = self.stored[folder]
        reports = stored.reports
        origin = stored.origin
        if origin is None:
            return None
        parent_key = folder_beside(folder, origin.parent) if origin.parent else ""
        parent = self.stored.get(parent_key)
        activity = activity_of(reports, now, parent.reports if parent else None)
        assert activity is not None
        if stored.is_mid_turn and activity.state in GONE and not stored.is_cut_off:
            stored = self.stored[folder] = _with_cut_off_turn(folder, stored, activity.since)
        home, events = stored.ledger.tree, stored.record.events
        has_verdict = home and any(each.traits.judges for each in events)
        landings = read_code_state(home, folder, events).landings if home and has_verdict else {}
        at_hand, owned = self.holding(origin.session, stored, views)
        prompted_at = time_of(reports, Signal.PROMPTED)
        if isinstance(at_hand, RecordItem) and not at_hand.is_live and prompted_at > at_hand.mtime:
            at_hand = None  # the agent was prompted after this work ended
        short_name = f"{origin.role or origin.host or 'agent'}-{id_of(folder)[:3]}"
        item = AgentItem(
            key=ItemKey(folder),
            root=_root_among(views, origin.cwd, stored.ledger),
            target=f"{TARGET_PREFIX}{id_of(folder)}",
            file=f"{folder}/{DECISIONS}",
            label=reports.get(Signal.NAME, NO_REPORT).text or short_name,
            activity=activity,
            record=stored.record,
            heard_at=time_of(reports, Signal.TURN, Signal.CALL, Signal.RESULT),
            last_message=last_message_in(reports, activity.state),
            has_waiter=has_waiter(reports),
            last_wake=reports.get(Signal.WAKE, NO_REPORT),
            work_tree=stored.tree.top if stored.tree else find_root(origin.cwd) or origin.cwd,
            branch=stored.tree.branch() if stored.tree else "",
            work=tuple(each.key for each in owned),
            left_work=tuple(each.key for each in self.left_work(origin.session, stored, views)),
            work_target=at_hand.target if at_hand else "",
            work_key=at_hand.key if at_hand else "",
            has_work_ended=at_hand is not None and not at_hand.is_live,
            topic=reports.get(Signal.TOPIC, NO_REPORT).text,
            parent_key=parent_key if parent and parent.origin else "",
            last_landing=landings.get(""),
            unreviewed=stored.unreviewed,
            is_cut_off=stored.is_cut_off,
        )
        return replace(item, is_shown=_is_recent(activity, now) or item.has_open_change)


def _find_in(views: Sequence[WorkspaceView], key: str) -> Item | None:
    return next(filter(None, (view.find(key) for view in views)), None)


def _with_cut_off_turn(folder: str, stored: Stored, since: float) -> Stored:
    """Returns the session with the edits of its cut-off turn counted as unreviewed.

    A host that was killed has called no hook, so only git can tell what its turn has left.
    """
    from spectask_core.sessions.turn_ends import size_so_far  # seldom needed

    left = stored.unreviewed
    size = size_so_far(folder, stored.ledger.tree) if stored.ledger.tree else None
    if size and not size.is_nothing:
        left = Unreviewed(
            size, left.since if left and left.awaits_review(stored.record.events) else since, since
        )
    return stored._replace(unreviewed=left, is_cut_off=True)


def _folders_in(ledger: Ledger) -> list[str]:
    container = f"{ledger.folder}/{AGENTS}"
    try:
        return [f"{container}/{name}" for name in list_folder(container)]
    except OSError:  # the sessions belong to another user
        return []


def _version_of(*paths: str) -> object:
    """Returns a value that changes when one of the files does.

    It equals no other while the files are so fresh that a second write might not show.
    """
    signatures = [signature(path) for path in paths]
    is_fresh = any(abs(time.time() - each[0] / 1e9) < _SETTLES_IN for each in signatures)
    return object() if is_fresh else signatures


def _is_recent(activity: Activity, now: float) -> bool:
    shown_for = _SHOWN_FOR.get(activity.state, float("inf"))
    if activity.origin.parent and activity.state in GONE:
        shown_for = _SUBAGENT_SHOWN_FOR
    return now - activity.since < shown_for


def _root_among(views: Sequence[WorkspaceView], cwd: str, ledger: Ledger) -> str:
    """Returns the root of the view in which to show an agent that works in `cwd`.

    A work tree without work has no view, so its agents are shown in another.
    """
    roots = [view.root for view in views]
    around = [root for root in roots if is_within(cwd, root)]
    if around:
        return max(around, key=len)
    return ledger.top if ledger.top in roots else roots[0]


def _in_families(items: list[AgentItem], stored: dict[str, Stored]) -> Iterator[AgentItem]:
    def started(item: AgentItem) -> tuple[float, str]:
        """Returns a sort key that never changes, so that rows keep their places."""
        return time_of(stored[item.key].reports, Signal.START), item.key

    children: dict[str, list[AgentItem]] = {}
    for item in sorted(items, key=started):
        children.setdefault(item.parent_key, []).append(item)

    def family(item: AgentItem) -> Iterator[AgentItem]:
        yield item
        hold = item.hold.inherited(f"parent {item.label}") if item.hold else None
        for child in children.get(item.key, ()):
            yield from family(
                replace(
                    child,
                    depth=item.depth + 1,
                    inherited_hold=hold,
                    top_key=item.top_key or item.key,
                )
            )

    for item in children.get("", ()):
        yield from family(item)

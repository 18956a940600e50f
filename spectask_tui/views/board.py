"""What the panes show of one snapshot. It is computed off the thread that answers keys."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from spectask_core.errors import Refusal
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import InboxItem, Item, LogEntry
from spectask_core.items.snapshot import Snapshot, WorkspaceView
from spectask_core.prereview.readings import awaits_reading
from spectask_core.storage.checkpoints import Size
from spectask_core.supervision.inbox import Quiet, inbox
from spectask_core.supervision.lost_agents import lost_agents
from spectask_core.supervision.news import News
from spectask_core.supervision.own_settings import load_own_settings
from spectask_core.supervision.pull_requests import PullRequest, pull_requests_in, stored_version
from spectask_core.supervision.queue.backlog import Backlog, backlog_of, outside_version, queue_view
from spectask_core.supervision.reservations import HandedOut, agents_of, reservations
from spectask_core.supervision.seen import Seen
from spectask_core.supervision.set_aside import Hidden, sort_out
from spectask_core.supervision.timeline import Timeline
from spectask_core.supervision.unread import UnreadNews
from spectask_core.supervision.waking import with_wakes
from spectask_core.tasks.model import RunStatus
from spectask_core.traits import Act
from spectask_core.wording import counted
from spectask_core.workflows.model import PhaseStatus, TaskStatus
from spectask_tui.status_styles import shown_status
from spectask_tui.text import Line, fit, short_path, spread, width_of
from spectask_tui.views.names import Names
from spectask_tui.views.operations import OperationViews, still_true, with_operations

if TYPE_CHECKING:
    from spectask_core.landing.conflicts import Conflicts

KEPT_EVENTS = 400
_WIDE = 100  # cells
_VERY_WIDE = 125
_APP_NAME = (" spectask ", "accent bold")
_MODES = {
    "live": ("● live", "good"),
    "starting": ("○ starting", "muted"),
    "loading": ("○ loading", "warn"),
    "polling": ("◌ polling", "warn"),
    "stopped": ("✗ not live", "bad bold"),
}


class Board(NamedTuple):
    snapshot: Snapshot = Snapshot()
    inbox: tuple[InboxItem, ...] = ()
    entries: tuple[LogEntry, ...] = ()
    running: int = 0
    ended: int = 0
    hidden: tuple[Hidden, ...] = ()  # what is dismissed or snoozed, and so not in `inbox`
    seen: dict[str, Seen] = {}  # by workspace
    news: dict[str, News] = {}  # by item
    conflicts: "Conflicts" = {}
    sizes: Mapping[str, Size] = {}  # of the changes that agents are making
    handed_out: HandedOut = {}
    checking: frozenset[str] = frozenset()  # items kept out of the inbox until their checks end
    reading: frozenset[str] = frozenset()  # items that then wait for the second reader
    operations: OperationViews = {}
    starting: frozenset[str] = frozenset()  # new agents that have yet to take up their work
    names: Names = Names(Snapshot())
    backlog: Backlog = Backlog()
    pull_requests: Mapping[str, PullRequest] = {}  # by item
    has_lost_agents: bool = False  # which can be resumed

    @property
    def all_waiting(self) -> list[InboxItem]:
        return [*self.inbox, *(each.waiting for each in self.hidden)]

    def name_of(self, item: Item) -> str:
        return "".join(words for words, _ in self.names.of(item.name, item.root))

    def inbox_of(self, key: str) -> list[InboxItem]:
        return [waiting for waiting in self.all_waiting if waiting.item.key == key]


class BoardMaker:
    def __init__(self, opened_at: float) -> None:
        self.timeline = Timeline(KEPT_EVENTS)
        self.quiet = Quiet()
        self.unread_news = UnreadNews(opened_at)
        self.conflicts: Conflicts = {}
        self.sizes: Mapping[str, Size] = {}
        self.hand_outs: dict[str, LogEntry] = {}  # no file keeps them, once they are taken up
        self.operations: OperationViews = {}
        self.queue_version: object = None
        self.requests_version: object = None
        self.runs_checks = False
        self.runs_reader = False
        self.unchecked: set[tuple[str, int]] = set()  # keys, with how many events they had then
        self.unread: set[tuple[str, int]] = set()  # likewise, so a failure is not retried forever

    def is_due(self, waiting: InboxItem) -> bool:
        """Returns whether the row asks for an approval whose automatic checks have yet to run."""
        item = waiting.item
        if waiting.action != Act.APPROVE or (item.key, len(item.events)) in self.unchecked:
            return False
        from spectask_core.supervision.automatic_checks import awaits_checks

        return awaits_checks(item)

    def is_to_be_read(self, waiting: InboxItem) -> bool:
        """Returns whether the row asks for an approval that awaits the second reader."""
        item = waiting.item
        if waiting.action != Act.APPROVE or (item.key, len(item.events)) in self.unread:
            return False
        with suppress(Refusal):  # broken settings are reported when they are next needed
            return bool(load_own_settings([item.root]).reviewer) and awaits_reading(item)
        return False

    def make(self, snapshot: Snapshot, now: float) -> Board:
        entries = self.timeline.of_all(snapshot) if snapshot.mode != "loading" else []
        handed_out = reservations(snapshot)
        self.hand_outs |= {each.identity: each for each in _entries_of(snapshot, handed_out)}
        if self.hand_outs:
            entries = self.timeline.latest([*entries, *self.hand_outs.values()])
            in_log = {each.identity for each in entries}
            self.hand_outs = {key: each for key, each in self.hand_outs.items() if key in in_log}
        news = self.unread_news.news_in(snapshot, now)
        seen = self.unread_news.seen_in(snapshot)
        self.queue_version = outside_version(snapshot)
        self.requests_version = stored_version(snapshot)
        queue = queue_view(snapshot, handed_out)
        waiting = inbox(snapshot, now, self.quiet, handed_out, queue)
        counted_rows = sort_out(waiting, seen, now).not_dismissed if queue.queued else []
        checking = frozenset(
            each.item.key for each in waiting if self.runs_checks and self.is_due(each)
        )
        reading = frozenset(
            each.item.key for each in waiting if self.runs_reader and self.is_to_be_read(each)
        )
        operations = still_true(self.operations, snapshot)
        waiting = with_operations(_without(checking | reading, waiting), operations, snapshot)
        shown, hidden = sort_out(waiting, seen, now)
        return Board(
            snapshot,
            shown,
            tuple(with_wakes(entries, snapshot, now)),
            running=sum(map(_count_running, snapshot.workspaces)),
            ended=sum(map(_count_ended, snapshot.workspaces)),
            hidden=hidden,
            seen=seen,
            news=news,
            conflicts=self.conflicts,
            sizes=self.sizes,
            handed_out=handed_out,
            checking=checking,
            reading=reading - checking,
            operations=operations,
            starting=frozenset(
                agent.key
                for each in handed_out.values()
                for agent in agents_of(snapshot, each.taker)
            ),
            names=Names(snapshot),
            backlog=backlog_of(queue, counted_rows),
            pull_requests={item.key: each for item, each in pull_requests_in(snapshot)},
            has_lost_agents=any(map(_can_be_resumed, lost_agents(snapshot, now))),
        )


def _entries_of(snapshot: Snapshot, handed_out: HandedOut) -> Iterator[LogEntry]:
    for key, each in handed_out.items():
        if item := snapshot.find(key):
            words = f"handed to {each.taker.name}"
            yield LogEntry(each.time, key, item.target, each.by, words, f"{key} {each.time}")


def _without(checking: frozenset[str], rows: list[InboxItem]) -> list[InboxItem]:
    return [each for each in rows if not (each.item.key in checking and each.action == Act.APPROVE)]


def _count_running(workspace: WorkspaceView) -> int:
    count = sum(shown_status(item) == RunStatus.RUNNING for item in workspace.active_runs)
    for item in workspace.readable_workflows():
        if tasks := item.graph.with_status(TaskStatus.RUNNING):
            count += len(tasks) if item.is_live else 0
        elif shown_status(item) == PhaseStatus.RUNNING:
            count += 1
    return count


def _count_ended(workspace: WorkspaceView) -> int:
    workflows = sum(not item.is_live for item in workspace.workflows.values())
    return workflows + len(workspace.tasks) - len(workspace.live_tasks)


def aged(board: Board, now: float, quiet: Quiet) -> Board:
    """Returns the board with its inbox and log updated to the time, from the same snapshot."""
    entries = with_wakes(board.entries, board.snapshot, now)
    handed_out = reservations(board.snapshot) if board.handed_out else {}
    waiting = inbox(board.snapshot, now, quiet, handed_out, board.backlog.view)
    waiting = _without(board.checking | board.reading, waiting)
    waiting = with_operations(waiting, board.operations, board.snapshot)
    shown, hidden = sort_out(waiting, board.seen, now)
    return board._replace(inbox=shown, hidden=hidden, entries=tuple(entries), handed_out=handed_out)


def header(board: Board, width: int, name: str, read_only: bool) -> Line:
    workspaces = board.snapshot.workspaces
    right = _counts_and_mode(board, width, read_only)
    if not workspaces:
        return spread([_APP_NAME], right, width)
    approver = _who_decides(workspaces, width)
    if name:
        place = name
    elif len(workspaces) == 1:
        place = short_path(workspaces[0].root)
    elif all(each.work_tree for each in workspaces[1:]):
        place = f"{short_path(workspaces[0].root)} + {counted(len(workspaces) - 1, 'work tree')}"
    else:
        place = counted(len(workspaces), "workspace")
    place_width = max(12, width - width_of([_APP_NAME, *approver, *right]) - 1)
    if width_of([(place, "")]) > place_width and "/" in place:
        place = "…/" + place.rpartition("/")[2]
    elif width_of([(place, "")]) > place_width:
        place = place.partition(" · ")[0]
    place = fit(place, place_width).rstrip()  # who decides is not to be cut off
    return spread([_APP_NAME, (f" {place}", ""), *approver], right, width)


def _counts_and_mode(board: Board, width: int, read_only: bool) -> Line:
    waiting = len(board.inbox)
    verb = "needs" if waiting == 1 else "need"
    line = [(f"  {waiting:,} {verb} you", "warn bold" if waiting else "muted")]
    if width >= _WIDE:
        line.append((f" · {board.running:,} running · {board.ended:,} ended", "muted"))
    if read_only:
        line.append(("  read-only", "accent"))
    mode, style = _MODES[board.snapshot.mode]
    if board.snapshot.note:
        mode += f": {board.snapshot.note[: width // 3]}"
    return [*line, (f"  {mode} ", style)]


def _who_decides(workspaces: tuple[WorkspaceView, ...], width: int) -> Line:
    """Returns the header's note on who decides, or nothing if the workspaces differ in that."""
    said = {each.who_decides(brief=width < _VERY_WIDE) for each in workspaces}
    return [(f" · {said.pop()}", "muted")] if len(said) == 1 else []


def _can_be_resumed(agent: AgentItem) -> bool:
    from spectask_core.handout.resume import resume_arguments  # the first frame seldom needs it

    return bool(resume_arguments(agent, agent.work_tree))

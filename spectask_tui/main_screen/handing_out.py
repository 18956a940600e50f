"""Handles the keys that create and hand out work: opens the dialog, and calls the core."""

import asyncio
import os
import shlex
from collections.abc import Sequence

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.handout import start
from spectask_core.handout.give import give
from spectask_core.handout.new_task import name_for, new_task
from spectask_core.handout.prompt import prompt_for
from spectask_core.handout.queueing import enqueue, queue_refusal, usual_host
from spectask_core.handout.reservations import require_free, take_back
from spectask_core.handout.rules import has_begun, idle_agents
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import Item, Work
from spectask_core.items.record import RecordItem
from spectask_core.items.snapshot import Snapshot
from spectask_core.items.workflow import ExecuteTaskItem, WorkflowItem
from spectask_core.loading.reading import read_snapshot
from spectask_core.project.roots import workspace_name
from spectask_core.project.workspaces import is_linked
from spectask_core.sessions import tmux
from spectask_core.storage.repository import work_tree_of
from spectask_core.supervision.checks import Progress
from spectask_core.supervision.lost_agents import open_resumption
from spectask_core.supervision.reservations import Taker
from spectask_core.supervision.waking import agents_for
from spectask_core.wording import abridged, counted
from spectask_tui.main_screen.board_screen import BoardScreen
from spectask_tui.main_screen.operations import Operations
from spectask_tui.main_screen.queueing import queued_of, ways_in_queue, ways_to_queue
from spectask_tui.main_screen.resuming import way_to_resume
from spectask_tui.presenters.agent import place_of
from spectask_tui.screens.hand_out import HandOut, Way
from spectask_tui.screens.new_task import NewTask, Placing
from spectask_tui.text import Line, short_path
from spectask_tui.views.blocks import Block, fact, text
from spectask_tui.views.board import Board
from spectask_tui.views.operations import HAND_OUT

_NOBODY = (
    "No agent is idle, and no host that can be started is connected. "
    "`spectask init --host NAME` connects one."
)


class HandingOut:
    def __init__(self, screen: BoardScreen, operations: Operations) -> None:
        self.screen = screen
        self.operations = operations
        self.actions = screen.actions
        self.draft = ""  # of a new task

    @property
    def snapshot(self) -> Snapshot:
        """The latest snapshot, which the screen may not show yet. Safe in any thread."""
        return self.screen.feed.board.snapshot

    # A new task

    async def ask_for_task(self) -> None:
        roots = [each.root for each in self.snapshot.workspaces]
        if not roots:
            self.screen.toast("The workspace is still being read.", "warning")
            return
        # A linked work tree is some agent's, and may be removed with all that is in it.
        roots = [root for root in roots if not is_linked(root)] or roots
        selected = self.screen.selection.item
        root = selected.root if selected and selected.root in roots else roots[0]

        host = usual_host(self.snapshot, root) if work_tree_of(root) else ""
        written: list[str] = []  # the folders of the tasks queued from this dialog

        def create(title: str, brief: str, placing: Placing) -> str:
            folder = new_task(self.snapshot, root, self.actions.actor(root), title, brief)
            self.actions.catch_up(folder)
            if placing != Placing.UNQUEUED:
                task = self.snapshot.find(folder) or read_snapshot([root]).find(folder)
                last = written[-1:] if placing == Placing.AFTER_LAST else []
                assert task
                enqueue(self.snapshot, [task], host, [*filter(None, map(self.snapshot.find, last))])
                self.screen.feed.publish_again()
                written.append(folder)
            return folder

        def closed(folder: str | None) -> None:
            self.draft = "" if folder else dialog.field.text
            if folder:
                self.show_task(folder)
                self.screen.toast(f"Created {os.path.basename(folder)}. H hands it to an agent.")
            elif written:
                self.show_task(written[-1])

        dialog = NewTask(
            f"New task in {workspace_name(root)}" if len(roots) > 1 else "New task",
            self.draft,
            lambda title: name_for(self.snapshot, title),
            lambda *given: asyncio.to_thread(create, *given),
            host,
        )
        await self.screen.app.push_screen(dialog, closed)

    def show_task(self, folder: str) -> None:
        screen = self.screen
        self.actions.show_news()
        if screen.board.snapshot.find(folder):
            screen.selection.select(folder)
            if not screen.panes.is_zoomed:
                screen.panes.enter(screen.panes.tasks)
        screen.update_footer()

    # Handing it out

    async def ask_who(self) -> None:
        screen = self.screen
        item = next(iter(screen.selection.targets()), None)
        if item is None:
            screen.toast("Select a task first, or make one with +.", "warning")
            return
        if self.operations.is_busy_with(item):
            await self.operations.watch(item)
            return
        marked = sorted(screen.selection.targets(), key=_created) if screen.selection.marked else []
        name = counted(len(marked), "marked item") if marked[1:] else screen.board.name_of(item)
        try:
            if marked[1:]:
                item, ways = marked[0], self.ways_for_marked(marked)
            else:
                ways = await asyncio.to_thread(self.all_ways, screen.board, item)
        except Refusal as refusal:
            screen.toast(f"Cannot hand out {name}: {refusal}", "warning")
            return
        if ways:
            await self.offer(f"Hand out {name}", item, ways)
        else:
            screen.toast(_NOBODY, "warning")

    async def offer(self, heading: str, item: Item, ways: Sequence[Way]) -> None:
        async def closed(way: Way | None) -> None:
            if way and way.choices:
                await self.offer("".join(words for words, _ in way.row), item, way.choices)
            elif way and way.carry_out:
                self.screen.selection.set_marks(frozenset())
                await self.operations.start(HAND_OUT, (item, way.carry_out))

        await self.screen.app.push_screen(HandOut(heading, list(ways)), closed)

    def ways_for_marked(self, marked: list[Item]) -> list[Way]:
        for each in marked:
            if refusal := queue_refusal(each):
                raise Refusal(refusal.code, f"{each.target}: {refusal}")
        return ways_to_queue(self.screen.board, marked)

    def all_ways(self, board: Board, item: Item) -> list[Way]:
        """Returns every way to hand out the item. Raises Refusal if its state allows none."""
        reserved = board.handed_out.get(item.key)
        if isinstance(item, Work) and reserved and not reserved.has_failed:
            return [self.taking_back(item, reserved.taker)]
        queued = queued_of(board, item)
        first = ways_in_queue(board, queued) if queued else []
        last = [] if queued else ways_to_queue(board, [item])
        if agents := agents_for(board.snapshot, item.key):
            try:
                has_failed = (tried := open_resumption(agents[0])) and tried.has_failed
                (last if has_failed else first).insert(0, way_to_resume(board.snapshot, item))
            except Refusal:
                if isinstance(item, AgentItem):
                    raise
        try:
            if isinstance(item, WorkflowItem):
                ready = start.ready_tasks(board.snapshot, item)
                now = [self.starting_each(ready, host) for host in start.startable_hosts(item)]
            else:
                now = self.ways_for(require_free(board.snapshot, item))
        except Refusal:
            if not (first or last):
                raise
            now = []
        return [*first, *now, *last]

    def ways_for(self, work: Work) -> list[Way]:
        """Returns the ways to start a host on the work, then to give it to an idle agent.

        Idle agents come last, since they come and go, and would shift the other rows.
        """
        hosts = start.startable_hosts(work)
        can_have_tree = work_tree_of(work.root) and not has_begun(work)
        return [
            *(self.starting(work, host, in_new_tree=True) for host in hosts if can_have_tree),
            *(self.starting(work, host, in_new_tree=False) for host in hosts),
            *(self.giving(work, agent) for agent in idle_agents(self.snapshot, work)),
        ]

    def taking_back(self, work: Work, taker: Taker) -> Way:
        def do(progress: Progress) -> str:
            self.actions.catch_up(work.file)
            now = self.snapshot.find(work.key)
            now = now if isinstance(now, Work) else work
            return take_back(self.snapshot, now, self.actions.actor(work.root))

        then = "is told to leave it" if taker.agent_key else "is ended, and its work tree stays"
        page: list[Block] = [text(f"It was handed to {taker.name}, which {then}.")]
        return Way([("Take it back", "")], page, "take it back", do)

    def latest(self, seen: Work) -> Work:
        """Reads the work again, and raises Refusal unless it is still free. Call it in a thread.

        An agent may have taken the work while the dialog was open.
        """
        self.actions.catch_up(seen.file)
        now = self.snapshot.find(seen.key)
        if now is None:
            raise Refusal(ErrorCode.TASK_NOT_FOUND, f"{seen.target} no longer exists.")
        return require_free(self.snapshot, now)

    def starting_each(self, ready: list[Work], host: str) -> Way:
        def do(progress: Progress) -> str:
            now = [self.latest(each) for each in ready]
            return start.start_each(self.snapshot, now, host, progress)

        row = [("Start ", ""), (host, "bold"), (" on each, in a new work tree", "")]
        page: list[Block] = [text(f"{each.task_id}  {each.title}") for each in ready]
        return Way(row, page, f"start {counted(len(ready), 'agent')}", do)

    def giving(self, work: Work, agent: AgentItem) -> Way:
        def do(progress: Progress) -> str:
            now = self.latest(work)
            latest = self.snapshot.agents_by_key.get(agent.key, agent)
            return give(self.snapshot, now, latest, self.actions.actor(now.root))

        row = [("Give it to ", ""), (agent.name, "bold"), (f"  idle · {place_of(agent)}", "muted")]
        page = [
            *fact("Works in", short_path(agent.work_tree)),
            *fact("Last said", agent.last_message),
            *fact("Is told", prompt_for(work)),
        ]
        return Way(row, page, "give it and wake the agent", do)

    def starting(self, work: Work, host: str, *, in_new_tree: bool) -> Way:
        row: Line = [("Start ", ""), (host, "bold")]
        row += [(" in a new work tree", "")] if in_new_tree else []
        try:
            plan = start.plan_start(work, host, in_new_tree=in_new_tree)
            if tmux.is_usable():
                start.find_program(plan.command[0])
        except Refusal as refusal:
            faint = [(words, "faint") for words, _ in row]
            return Way(faint, [text(refusal.message, "warn")], "", None)
        if tmux.is_usable():

            def do(progress: Progress) -> str:
                now = self.latest(work)
                # After a failed set-up, the tree is there already.
                again = start.plan_start(now, host, in_new_tree=in_new_tree)
                return start.start_in_window(self.snapshot, now, again, progress)

            verb = "start it in a new tmux window"
            return Way(row, _plan_page(plan, work), verb, do)
        words = ["spectask", "-C", work.root, "start", "--host", host]
        words += ["--worktree"] if in_new_tree else []
        line = shlex.join([*words, *(["--"] if work.target.startswith("-") else []), work.target])

        def copy(progress: Progress) -> str:
            app = self.screen.app
            app.call_from_thread(app.copy_to_clipboard, line)
            return f"run this in another terminal; it was sent to the clipboard too:\n{line}"

        page = [
            text("tmux is not installed, so run this line in another terminal:"),
            text(line, "accent"),
        ]
        return Way(row, [*page, *_plan_page(plan, work)], "copy the line", copy)


def _created(item: Item) -> float:
    return item.record.created if isinstance(item, RecordItem) else 0.0


def _plan_page(plan: start.Plan, work: Work) -> list[Block]:
    page = fact("Folder", short_path(plan.folder))
    if tree := plan.new_tree:
        base = f"the last commit of {tree.source_branch or 'HEAD'}"
        if isinstance(work, ExecuteTaskItem) and work.task.depends:
            rest = (
                f"with the code of {abridged(work.task.depends)}, and no other uncommitted change"
            )
        else:
            rest = "without uncommitted changes"
        page += fact("Branch", f"{tree.branch}, from {base}, {rest}")
    return page + fact("Runs", shlex.join(plan.command[:-2])) + fact("Is told", plan.command[-1])

"""What the keys that hand out work do: which dialog opens, and carrying it out through the core."""

import asyncio
import os
import shlex

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.handout import start
from spectask_core.handout.give import give
from spectask_core.handout.new_task import name_for, new_task
from spectask_core.handout.prompt import prompt_for
from spectask_core.handout.reservations import free_work, take_back
from spectask_core.handout.rules import has_begun, idle_agents
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import Work
from spectask_core.items.snapshot import Snapshot
from spectask_core.items.workflow import WorkflowItem
from spectask_core.project.roots import workspace_name
from spectask_core.project.workspaces import is_linked
from spectask_core.sessions.tmux import is_in_tmux
from spectask_core.storage.repository import work_tree_of
from spectask_core.supervision.checks import Progress
from spectask_core.supervision.reservations import Taker
from spectask_core.wording import counted
from spectask_tui.main_screen.board_screen import BoardScreen
from spectask_tui.main_screen.operations import Operations
from spectask_tui.presenters.agent import place_of
from spectask_tui.screens.hand_out import HandOut, Way
from spectask_tui.screens.new_task import NewTask
from spectask_tui.text import Line, short_path
from spectask_tui.views.blocks import Block, fact, text
from spectask_tui.views.operations import HAND_OUT

NOBODY = (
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
        """The latest, which the screen may not show yet. Safe in any thread."""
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

        def create(title: str, brief: str) -> str:
            folder = new_task(self.snapshot, root, self.actions.actor(root), title, brief)
            self.actions.catch_up(folder)
            return folder

        def closed(folder: str | None) -> None:
            self.draft = "" if folder else dialog.field.text
            if folder:
                self.show_task(folder)

        dialog = NewTask(
            f"New task in {workspace_name(root)}" if len(roots) > 1 else "New task",
            self.draft,
            lambda title: name_for(self.snapshot, title),
            lambda title, brief: asyncio.to_thread(create, title, brief),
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
        screen.toast(f"Created {os.path.basename(folder)}. H hands it to an agent.")

    # Handing it out

    async def ask_who(self) -> None:
        screen = self.screen
        item = screen.selection.item
        if item is None:
            screen.toast("Select a task first, or make one with +.", "warning")
            return
        if self.operations.is_busy_with(item):
            await self.operations.watch(item)
            return
        name = screen.board.name_of(item)
        try:
            reserved = screen.board.handed_out.get(item.key)
            if isinstance(item, Work) and reserved and not reserved.has_failed:
                ways = [self.taking_back(item, reserved.taker)]
            elif isinstance(item, WorkflowItem):
                ready = await asyncio.to_thread(start.ready_tasks, screen.board.snapshot, item)
                ways = [self.starting_each(ready, host) for host in start.startable_hosts(item)]
            else:
                ways = await asyncio.to_thread(
                    self.ways_for, free_work(screen.board.snapshot, item)
                )
        except Refusal as refusal:
            screen.toast(f"Cannot hand out {name}: {refusal}", "warning")
            return
        if not ways:
            screen.toast(NOBODY, "warning")
            return

        async def closed(way: Way | None) -> None:
            if way and way.carry_out:
                await self.operations.start(HAND_OUT, (item, way.carry_out))

        await screen.app.push_screen(HandOut(f"Hand out {name}", ways), closed)

    def ways_for(self, work: Work) -> list[Way]:
        """Idle agents come last, since they come and go, and would shift the others."""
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
        """An agent may have taken the work while the dialog was open. Call it in a thread."""
        self.actions.catch_up(seen.file)
        now = self.snapshot.find(seen.key)
        if now is None:
            raise Refusal(ErrorCode.TASK_NOT_FOUND, f"{seen.target} no longer exists.")
        return free_work(self.snapshot, now)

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
            if is_in_tmux():
                start.find_program(plan)
        except Refusal as refusal:
            faint = [(words, "faint") for words, _ in row]
            return Way(faint, [text(refusal.message, "warn")], "", None)
        if is_in_tmux():

            def do(progress: Progress) -> str:
                now = self.latest(work)
                # After a failed set-up, the tree is there already.
                again = start.plan_start(now, host, in_new_tree=in_new_tree)
                return start.start_in_window(self.snapshot, now, again, progress)

            verb = "start it in a new tmux window"
            return Way(row, plan_page(plan), verb, do)
        words = ["spectask", "-C", work.root, "start", "--host", host]
        words += ["--worktree"] if in_new_tree else []
        line = shlex.join([*words, *(["--"] if work.target.startswith("-") else []), work.target])

        def copy(progress: Progress) -> str:
            app = self.screen.app
            app.call_from_thread(app.copy_to_clipboard, line)
            return f"run this in another terminal; it was sent to the clipboard too:\n{line}"

        page = [text("Outside tmux, run this line in another terminal:"), text(line, "accent")]
        return Way(row, [*page, *plan_page(plan)], "copy the line", copy)


def plan_page(plan: start.Plan) -> list[Block]:
    page = fact("Folder", short_path(plan.folder))
    if tree := plan.new_tree:
        base = f"the last commit of {tree.source_branch or 'HEAD'}"
        page += fact("Branch", f"{tree.branch}, from {base}, without uncommitted changes")
    return page + fact("Runs", shlex.join(plan.command[:-2])) + fact("Is told", plan.command[-1])

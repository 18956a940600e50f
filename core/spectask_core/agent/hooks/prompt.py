"""The prompt hook: hands over unseen decisions, then says where the work stands."""

import time
from collections.abc import Iterator
from contextlib import suppress

from spectask_core.agent import decisions, sessions
from spectask_core.agent.decisions import Source
from spectask_core.agent.hooks import briefing
from spectask_core.agent.hooks.formats import HookInput, Json
from spectask_core.agent.hooks.holds import hold_on, is_cancel, read_work
from spectask_core.agent.sessions import SessionWork
from spectask_core.errors import Refusal
from spectask_core.workspace.discovery import QUICK_LOOK
from spectask_core.workspace.items import RunItem, WorkflowItem
from spectask_core.workspace.loader import read_workspace
from spectask_core.workspace.receipts import hand_over, mark_of, read_receipts
from spectask_core.workspace.roots import find_root, holds_tasks
from spectask_core.workspace.snapshot import WorkspaceView

LIMIT = 3_900  # characters, both parts together
FOR_DECISIONS = 2_200
LONGEST_DECISION = 1_500
NEWS_OF_ENDED_WORK_FOR = 86_400


def before_prompt_build(given: HookInput) -> Json:
    root = find_root(given.cwd)
    if root is None:
        return {}
    workspace = read_workspace(root, QUICK_LOOK)
    work = sessions.work_of(root, given.session) if given.session else None
    if not (holds_tasks(root) or workspace.workflows):
        return {}
    sources, to = list[Source](), decisions.readers(session=given.session)
    if work:
        with suppress(Refusal):  # the briefing names the damaged file
            sources += decisions.sources_for(
                work.root, work.file(), read_work(work, work.file()), work.task_ids, to
            )
            if given.is_new_prompt:
                release(given, work)
    if not given.parent_session and given.event != "SubagentStart":
        sources += unclaimed(workspace, work)
    system_context = briefing.rules(workspace.config)
    lines = [*decision_lines(sources, to)]
    room = LIMIT - len(system_context) - sum(len(line) + 1 for line in lines)
    return {
        "context": "\n".join([*lines, *briefing.standing(workspace, work, room)]),
        "system_context": system_context,
    }


def release(given: HookInput, work: SessionWork) -> None:
    """A new prompt to a session that knows of the cancel is the person's word that it may work again."""
    holds = {file: hold_on(read_work(work, file), work.task_ids) for file in work.governing_files()}
    cancels = {file: mark_of(hold) for file, hold in holds.items() if hold and is_cancel(hold)}
    if any(mark in read_receipts(work.root, file).delivered for file, mark in cancels.items()):
        for root in sessions.roots_of(work, given.cwd):
            sessions.bind(root, given.session, work._replace(released=tuple(cancels.values())))


def unclaimed(workspace: WorkspaceView, own: SessionWork | None) -> Iterator[Source]:
    """Work with undelivered decisions that belongs to no session. A session with live work is not distracted."""
    live = {each.key for each in workspace.live_runs} | {
        each.folder for each in workspace.readable_workflows()
    }
    if own and own.folder in live:
        return
    latest = [task.runs[-1] for task in workspace.all_tasks() if task.runs]
    taken = None
    items: list[RunItem | WorkflowItem] = [
        each for each in latest if isinstance(each, RunItem) and each.events
    ]
    items += workspace.readable_workflows()
    for item in items:
        news = [
            each.time for each in item.events if each.is_decision and each.id not in item.delivered
        ]
        has_ended = item.status in ("completed", "cancelled")
        if news and (not has_ended or time.time() - news[-1] < NEWS_OF_ENDED_WORK_FOR):
            taken = sessions.taken_folders(workspace.root) if taken is None else taken
            folder, record = (
                (item.task_dir, item.run)
                if isinstance(item, RunItem)
                else (item.folder, item.workflow)
            )
            if folder not in taken:
                yield Source(item.root, item.file, record, decisions.decisions_in(record))


def decision_lines(sources: list[Source], to: list[str]) -> Iterator[str]:
    """Only what fits gets a receipt; the rest comes next time."""
    room, heading = FOR_DECISIONS, ["A person has decided. Act on this first:"]
    for root, file, record, wanted in sources:
        lines = {}
        for decision in read_receipts(root, file).unseen(to, wanted):
            line = f"- {decisions.in_words(decisions.described(file, record, decision))}"
            if len(line) > LONGEST_DECISION:
                line = f"{line[:LONGEST_DECISION]}… (task_wait with after {decision.id - 1} has all of it)"
            if (room := room - len(line) - 1) > 0:
                lines[decision] = line
        for decision in hand_over(root, file, list(lines), to, enrol=False):
            yield from (*heading, lines[decision])
            heading = []
        if room <= 0:
            yield "More decisions wait: call task_wait."
            return

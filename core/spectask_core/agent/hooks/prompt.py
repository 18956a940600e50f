"""The prompt hook: hands over unseen decisions, then says where the work stands."""

import time
from collections.abc import Iterator
from contextlib import suppress

from spectask_core.agent import delivery, sessions
from spectask_core.agent.delivery import Source
from spectask_core.agent.hooks import briefing
from spectask_core.agent.hooks.formats import HookInput, Json
from spectask_core.agent.hooks.holds import SessionStanding
from spectask_core.agent.sessions import SessionWork
from spectask_core.errors import Refusal
from spectask_core.workspace.discovery import QUICK_LOOK
from spectask_core.workspace.loader import read_workspace
from spectask_core.workspace.receipts import hand_over, read_receipts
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
    sources: list[Source] = []
    to = delivery.readers(session=given.session)
    if work:
        with suppress(Refusal):  # the briefing names the damaged file
            standing = SessionStanding(work, given.session)
            sources += delivery.sources_for(
                work.root, standing.file, standing.record, work.task_ids, to
            )
            if given.is_persons_prompt:
                release_cancel(given, standing)
    if not given.parent_session and given.event != "SubagentStart":
        sources += unclaimed(workspace, work)
    system_context = briefing.rules(workspace.config)
    lines = [*decision_lines(sources, to)]
    room = LIMIT - len(system_context) - sum(len(line) + 1 for line in lines)
    return {
        "context": "\n".join([*lines, *briefing.standing(workspace, work, room)]),
        "system_context": system_context,
    }


def release_cancel(given: HookInput, standing: SessionStanding) -> None:
    """A new prompt to a session that knows of the cancel is the person's word to work again."""
    work = standing.work
    hold = standing.hold
    if not (hold and hold.is_cancel):
        return
    if any(hold.uid in read_receipts(work.root, file).delivered for file in work.governing_files()):
        for root in sessions.roots_of(work, given.cwd):
            sessions.bind(root, given.session, work._replace(released=(hold.uid,)))


def unclaimed(workspace: WorkspaceView, own: SessionWork | None) -> Iterator[Source]:
    """Work with undelivered decisions that belongs to no session."""
    items = [*workspace.latest_runs(), *workspace.readable_workflows()]
    if own and any(item.work_folder == own.folder and item.is_live for item in items):
        return  # a session with live work is not distracted
    recently = time.time() - NEWS_OF_ENDED_WORK_FOR
    with_news = [
        item
        for item in items
        if item.events and any(item.is_live or each.time > recently for each in item.undelivered())
    ]
    taken = sessions.taken_folders(workspace.root) if with_news else set()
    for item in with_news:
        if item.work_folder not in taken:
            decisions = delivery.decisions_in(item.record)
            yield Source(item.root, item.file, item.record, decisions, item.file)


def decision_lines(sources: list[Source], to: list[str]) -> Iterator[str]:
    """Only what fits gets a receipt; the rest comes next time."""
    room = FOR_DECISIONS
    heading = ["A person has decided. Act on this first:"]
    for source in sources:
        lines = {}
        receipts = read_receipts(source.root, source.receipted_under)
        for decision in receipts.unseen(to, source.decisions):
            line = (
                f"- {delivery.in_words(delivery.described(source.file, source.record, decision))}"
            )
            if len(line) > LONGEST_DECISION:
                rest = f"task_wait with after {decision.id - 1} has all of it"
                line = f"{line[:LONGEST_DECISION]}… ({rest})"
            room -= len(line) + 1
            if room > 0:
                lines[decision] = line
        for decision in hand_over(
            source.root, source.receipted_under, list(lines), to, enrol=False
        ):
            yield from (*heading, lines[decision])
            heading = []
        if room <= 0:
            yield "More decisions wait: call task_wait."
            return

"""The prompt hook: hands over unseen decisions, then says where the work stands."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress

from spectask_core.agent import announcements, delivery, messages
from spectask_core.agent.delivery import Source
from spectask_core.agent.hooks import briefing, reporting
from spectask_core.agent.hooks.formats import HookInput, Json
from spectask_core.agent.hooks.holds import SessionStanding
from spectask_core.errors import Refusal
from spectask_core.items.snapshot import WorkspaceView
from spectask_core.loading.agent_view import read_for_agent
from spectask_core.project.config import config_file
from spectask_core.project.discovery import QUICK_LOOK
from spectask_core.project.roots import find_root, holds_tasks
from spectask_core.sessions import bindings, decisions
from spectask_core.sessions.bindings import SessionWork
from spectask_core.sessions.migration import take_over_old_state
from spectask_core.sessions.receipts import Handover, changing_receipts
from spectask_core.sessions.reports import DECISIONS, folder_beside

HEADING = "A person has decided. Act on this first:"
LIMIT = 3_900  # characters, both parts together
FOR_DECISIONS = 2_200
LONGEST_DECISION = 1_500
NEWS_OF_ENDED_WORK_FOR = 86_400


def before_prompt_build(given: HookInput, folder: str) -> Json:
    """`folder` is the session's in the ledger, if it has one."""
    earlier = earlier_session(given, folder) if folder else ""
    about_itself = lines_about_itself(given, folder, earlier) if folder else []
    answer = about_its_work(given, earlier)
    if about_itself:
        answer["context"] = "\n".join([*about_itself, answer.get("context", "")]).strip()
    return answer


def lines_about_itself(given: HookInput, folder: str, earlier: str) -> list[str]:
    if earlier and earlier != given.session:
        decisions.pass_on(folder_beside(folder, earlier), folder)
    if not os.path.exists(f"{folder}/{DECISIONS}"):
        return []
    if given.is_persons_prompt:
        decisions.release_cancel(folder, decisions.read_record(folder))
    # No turn follows a start, so a message that was told then would wake nobody.
    told = [] if given.is_start else messages.take(folder)
    lines = [HEADING, *(f"- {delivery.in_words(each)}" for each in told)] if told else []
    hold = messages.hold_on([folder])
    return [*lines, messages.advice(hold)] if hold else lines


def about_its_work(given: HookInput, earlier: str) -> Json:
    root = find_root(given.cwd) or find_root(given.project_dir or given.cwd)
    if root is None:
        return {}
    take_over_old_state(root)
    work = bindings.work_of(given.session, given.cwd, given.project_dir)
    workspace = read_for_agent(root, QUICK_LOOK, work.folder if work else "")
    if not (work or config_file(root) or holds_tasks(root) or workspace.workflows):
        return {}
    work = inherit(given, earlier, work)
    if given.is_persons_prompt:
        announcements.withdraw(given.session, given.cwd, given.project_dir)
    to = delivery.readers(session=given.session)
    sources: list[tuple[Source, Handover]] = []
    if work:
        with suppress(Refusal):  # the briefing names the damaged file
            standing = SessionStanding(work, given.session)
            sources += [(source, Handover(to)) for source in standing.sources()]
            if given.is_persons_prompt:
                release_cancel(given, standing)
    if not given.parent_session and given.event != "SubagentStart":
        # It is told, but the work is not its own until it takes that up.
        handover = Handover(to, counts=not given.session)
        sources += [(source, handover) for source in unclaimed(workspace, work)]
    system_context = briefing.rules(workspace.config)
    lines = [*decision_lines(sources)]
    room = LIMIT - len(system_context) - sum(len(line) + 1 for line in lines)
    return {
        "context": "\n".join([*lines, *briefing.standing(workspace, work, room)]),
        "system_context": system_context,
    }


def earlier_session(given: HookInput, folder: str) -> str:
    """The one that a fork or a cleared screen has made this one from."""
    if not given.process or given.parent_session:
        return given.forked_from
    folders = (given.cwd, given.project_dir)
    last = bindings.swap_session_of_process(given.process, given.session, *folders)
    if last not in ("", given.session) and (given.continues_process or given.forked_from):
        reporting.report_replaced(folder_beside(folder, last))
    return given.forked_from or (last if given.continues_process else "")


def inherit(given: HookInput, earlier: str, own: SessionWork | None) -> SessionWork | None:
    """It goes on with the work of the earlier session."""
    folders = (given.cwd, given.project_dir)
    work = None if own or not given.session else bindings.work_of(earlier, *folders)
    if work is None:
        return own
    bindings.bind(given.session, work._replace(heard=""), *folders)
    with suppress(OSError, Refusal), changing_receipts(work.root, work.file()) as receipts:
        receipts.succeed(
            *delivery.readers(session=earlier), *delivery.readers(session=given.session)
        )
    return work


def release_cancel(given: HookInput, standing: SessionStanding) -> None:
    """A new prompt to a session that knows of the cancel is the person's word to work again."""
    hold = standing.hold
    if hold and hold.is_cancel and standing.knows_of(hold):
        work = standing.work._replace(released=(hold.uid,))
        bindings.bind(given.session, work, given.cwd, given.project_dir)


def unclaimed(workspace: WorkspaceView, own: SessionWork | None) -> Iterator[Source]:
    """Work of this workspace with undelivered decisions that belongs to no session."""
    items = [*workspace.latest_runs(with_dormant=False), *workspace.readable_workflows()]
    if own and any(item.work_folder == own.folder and item.is_unfinished for item in items):
        return  # a session with live work is not distracted
    recently = time.time() - NEWS_OF_ENDED_WORK_FOR
    with_news = [
        item
        for item in items
        if item.record.has_decisions
        and any(item.is_live or each.time > recently for each in item.undelivered())
    ]
    taken = bindings.taken_folders(workspace.root) if with_news else set()
    for item in with_news:
        if item.root == workspace.root and item.work_folder not in taken:
            yield delivery.source_of(item.root, item.file, item.record)


def decision_lines(sources: list[tuple[Source, Handover]]) -> Iterator[str]:
    """Only what fits gets a receipt; the rest comes next time."""
    room = FOR_DECISIONS
    heading = [HEADING]
    for source, handover in sources:
        lines = {}
        for decision in delivery.unseen_in(source, handover.readers, source.decisions):
            line = f"- {delivery.in_words(source.described(decision))}"
            if len(line) > LONGEST_DECISION:
                rest = f"task_wait with after {decision.id - 1} has all of it"
                line = f"{line[:LONGEST_DECISION]}… ({rest})"
            room -= len(line) + 1
            if room > 0:
                lines[decision] = line
        for decision in delivery.receipt(source, list(lines), handover):
            yield from (*heading, lines[decision])
            heading = []
        if room <= 0:
            yield "More decisions wait: call task_wait."
            return

"""The prompt hook: hands over unseen decisions, then says where the work stands."""

import time
from collections.abc import Iterator

from spectask_core.agent import announcements, delivery
from spectask_core.agent.budget import size_in_bytes
from spectask_core.agent.hooks import briefing, reporting
from spectask_core.agent.hooks.formats import HookInput, Json
from spectask_core.agent.hooks.holds import agent_advice
from spectask_core.agent.hosts.base import host_named
from spectask_core.agent.recipient import Recipient
from spectask_core.agent.sources import Source, readers, source_of
from spectask_core.code.ours import holds_tasks
from spectask_core.code.records import id_of_record
from spectask_core.errors import LedgerDamage, Refusal
from spectask_core.faults import logged
from spectask_core.items.snapshot import WorkspaceView
from spectask_core.loading.agent_view import read_for_session
from spectask_core.project.known_projects import note_project
from spectask_core.project.roots import find_root
from spectask_core.project.settings import config_file
from spectask_core.sessions import bindings, decisions
from spectask_core.sessions.bindings import SessionWork
from spectask_core.sessions.guards import expect_hooks
from spectask_core.sessions.notices import take_notices
from spectask_core.sessions.receipts import Handover, receipts_of_work
from spectask_core.sessions.reports import folder_beside
from spectask_core.sessions.restrictions import SessionRestrictions, restrictions_of

_HEADING = "A person has decided. Act on this first:"
_BRIEFING_BYTES = 3_900  # the rules and where the work stands, together
_NEWS_OF_ENDED_WORK_FOR = 86_400


def before_prompt_build(given: HookInput, folder: str, *, is_briefed: bool = False) -> Json:
    """Returns the context to add to a prompt: unseen decisions, the status and the rules.

    `folder` is the session's folder in the ledger, if it has one. `is_briefed` means that a
    hand-out already tells the agent where its work stands.
    """
    earlier = _earlier_session(given, folder) if folder else ""
    if earlier and earlier != given.session:
        decisions.pass_on(folder_beside(folder, earlier), folder)
    try:
        return _prompt_context(given, folder, earlier, is_briefed=is_briefed)
    except LedgerDamage as damage:
        return {"context": f"{damage.message} Change nothing, and tell the person."}


def _prompt_context(given: HookInput, folder: str, earlier: str, *, is_briefed: bool) -> Json:
    root = find_root(given.cwd) or find_root(given.project_dir or given.cwd)
    if root is None:
        return {}
    work = _inherit(given, earlier, bindings.work_of(given.session, given.cwd, given.project_dir))
    workspace = read_for_session(root, work)
    if not (work or folder or config_file(root) or holds_tasks(root) or workspace.workflows):
        return {}
    if folder:
        note_project(root)
    if given.host and folder:  # a clone or a new work tree has the hooks without `init`
        with logged("Noting a host's hooks", OSError):
            expect_hooks(
                find_root(given.project_dir or root) or root, host_named(given.host).hooks_in_files
            )
    recipient = Recipient(given.session, folder, restrictions_of(work))
    if given.is_persons_prompt:
        announcements.withdraw(given.session, given.cwd, given.project_dir)
        if (
            recipient.restrictions
            and (freed := recipient.restrictions.after_prompt(recipient.knows_of)) != work
        ):
            bindings.bind(given.session, freed, given.cwd, given.project_dir)
    # No turn follows a start, so a message that was told then would wake nobody.
    sources = [*([] if given.is_start else recipient.about_itself), *recipient.about_its_work]
    if not given.parent_session and given.event != "SubagentStart":
        # The session gets these decisions, but does not own the work until it takes it up.
        sources += _unclaimed(
            workspace, work, Handover(recipient.readers, counts=not given.session)
        )

    rules = briefing.rules(workspace.config)
    hold = decisions.hold_on([folder]) if folder else None
    advice = [agent_advice(hold)] if hold else []
    advice += take_notices(folder) if folder and not given.is_start else []
    budget = delivery.hook_budget(rules, _HEADING, *advice, " " * briefing.LEAST_STATUS_BYTES)
    told = delivery.as_lines(delivery.deliver(sources, budget), budget)
    space = min(_BRIEFING_BYTES - size_in_bytes(rules), budget.left + briefing.LEAST_STATUS_BYTES)
    has_turn = not given.is_start or given.is_compaction  # else the first prompt's hook says it
    lines = [
        *([_HEADING] if told else []),
        *told,
        *advice,
        *(
            briefing.briefing_lines(workspace, work, space, is_known=bool(given.session))
            if has_turn and not is_briefed
            else ()
        ),
    ]
    return {"context": "\n".join(lines), "system_context": rules}


def _earlier_session(given: HookInput, folder: str) -> str:
    """Returns the session that this one continues after a fork or a clear, if any.

    It also records this session as its process's current one.
    """
    if not given.process or given.parent_session:
        return given.forked_from
    folders = (given.cwd, given.project_dir)
    last = bindings.swap_session_of_process(given.process, given.session, *folders)
    if last not in ("", given.session) and (given.continues_process or given.forked_from):
        reporting.report_replaced(folder_beside(folder, last))
    return given.forked_from or (last if given.continues_process else "")


def _inherit(given: HookInput, earlier: str, own: SessionWork | None) -> SessionWork | None:
    """Returns the session's work. If it has none, it takes over the earlier session's."""
    folders = (given.cwd, given.project_dir)
    work = None if own or not given.session else bindings.work_of(earlier, *folders)
    if work is None:
        return own
    bindings.bind(given.session, work._replace(heard=""), *folders)
    with logged("Passing receipts on to a new session", OSError, Refusal):
        restrictions = SessionRestrictions(work)
        record = id_of_record(restrictions.file, restrictions.record)
        with receipts_of_work(work.root, restrictions.file, record).changing() as receipts:
            receipts.succeed(*readers(session=earlier), *readers(session=given.session))
    return work


def _unclaimed(
    workspace: WorkspaceView, own: SessionWork | None, handover: Handover
) -> Iterator[Source]:
    """Yields the workspace's work that has undelivered decisions and belongs to no session."""
    items = [*workspace.latest_runs(), *workspace.readable_workflows()]
    if own and any(item.work_folder == own.folder and item.is_unfinished for item in items):
        return  # a session with live work is not distracted
    recently = time.time() - _NEWS_OF_ENDED_WORK_FOR
    with_news = [
        item
        for item in items
        if item.record.has_decisions
        and any(item.is_live or each.time > recently for each in item.undelivered())
    ]
    taken = bindings.taken_folders(workspace.root) if with_news else set()
    for item in with_news:
        if item.root == workspace.root and item.work_folder not in taken:
            yield source_of(item.root, item.file, item.record, handover)

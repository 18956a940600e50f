"""Polls the pull requests that spectask has opened, until each is merged."""

import shlex
import time

from msgspec.structs import replace

from spectask_core.code.branches import is_ancestor
from spectask_core.code.store import ContentStore
from spectask_core.errors import Refusal
from spectask_core.faults import logged
from spectask_core.items.base import Author
from spectask_core.items.snapshot import Snapshot
from spectask_core.landing.pull_requests.github import RequestStatus, ask
from spectask_core.landing.pull_requests.remotes import Remotes, fetch_target, find_remotes
from spectask_core.sessions.caller import require_person
from spectask_core.storage.checkpoints import Approval
from spectask_core.storage.events import Actor, Channel
from spectask_core.storage.git import as_refusals
from spectask_core.supervision.actions.base import Request
from spectask_core.supervision.actions.land import LAND
from spectask_core.supervision.actions.perform import perform
from spectask_core.supervision.checks import Progress
from spectask_core.supervision.pull_requests import (
    Feedback,
    FeedbackKind,
    PullRequest,
    changing_pull_request,
    last_pushed,
    pull_request_of,
    pull_requests_in,
)

# In seconds.
ASK_EVERY = 60.0  # between polls of one pull request; longer if there are many
_BETWEEN_ASKS = 5.0  # on average at least, which is a seventh of GitHub's hourly limit
_LONGEST_PAUSE = 1_800.0
_PAUSE_AT_RATE_LIMIT = 900.0


def follow_all(snapshot: Snapshot, progress: Progress, *, is_asked: bool = False) -> list[Author]:
    """Polls the pull requests that are due, or all if `is_asked`. Returns the items polled."""
    requests = pull_requests_in(snapshot)
    pause = max(ASK_EVERY, _BETWEEN_ASKS * len(requests))
    asked = []
    for item, request in requests:
        if not (is_asked or _take_turn(item, request, pause)):
            continue
        progress.raise_if_stopped()
        asked.append(item)
        if "rate limit" in (failure := follow(item, progress, pause)).lower():
            for other, each in requests:  # the limit applies to the whole account
                _note_failure(other, each.address, failure, _PAUSE_AT_RATE_LIMIT)
            break
    return asked


def _take_turn(item: Author, seen: PullRequest, pause: float) -> bool:
    """Returns whether a poll is due, and if so claims it so that no other console polls too."""
    if seen.ask_after > time.time():
        return False
    with changing_pull_request(item, seen.address) as request:
        if is_due := request.ask_after <= time.time():
            request.ask_after = time.time() + pause
    return is_due


def follow(item: Author, progress: Progress, pause: float = ASK_EVERY) -> str:
    """Fetches and stores the status of the item's pull request. Returns the error, if any."""
    require_person(item.root)
    home, approval, known = item.code.home, last_pushed(item), pull_request_of(item)
    if not (home and approval and known):
        return ""
    try:
        with as_refusals():
            status = ask(home.top, known.address, known.feedback)
            conflicts = _conflicts(item, approval, status, known, progress)
            if status.state == "MERGED":
                _note_merge(item, approval, status, progress)
    except Refusal as refusal:
        _note_failure(item, known.address, refusal.message, pause * 2 ** min(known.failures + 1, 9))
        return refusal.message
    with changing_pull_request(item, known.address) as request:
        before = request.is_closed, {each.id for each in request.feedback}
        request.is_closed = status.state == "CLOSED"
        request.feedback = [*status.feedback, *conflicts]
        if request.is_closed > before[0] or {each.id for each in request.feedback} - before[1]:
            request.news_at = time.time()
        request.failure, request.failures, request.failing_since = "", 0, 0.0
        request.ask_after = time.time() + (_LONGEST_PAUSE if request.is_closed else pause)
    return ""


def _note_failure(item: Author, address: str, failure: str, pause: float) -> None:
    with changing_pull_request(item, address) as request:
        request.failure, request.failures = failure, request.failures + 1
        request.failing_since = request.failing_since or time.time()
        request.ask_after = time.time() + min(pause, _LONGEST_PAUSE)


def _fetched(item: Author, approval: Approval, progress: Progress) -> Remotes:
    assert item.code.home
    remotes = find_remotes(item.code.home, approval.target)
    return remotes._replace(tip=fetch_target(item.code.home, remotes, progress))


def _conflicts(
    item: Author, approval: Approval, status: RequestStatus, known: PullRequest, progress: Progress
) -> list[Feedback]:
    """Returns feedback about a conflict with the target, if the pull request has one.

    GitHub often does not know yet, and then its earlier answer still holds.
    """
    earlier = [each for each in known.feedback if each.id == f"conflict {status.head}"]
    if status.state != "OPEN" or status.mergeable == "MERGEABLE":
        return []
    if earlier or status.mergeable != "CONFLICTING":
        return earlier
    target = _fetched(item, approval, progress).target  # so that the agent can merge it
    what_to_do = f"Commit your work, run `git merge {shlex.quote(target)}`, and resolve that."
    heading = f"It conflicts with {target}"
    return [Feedback(f"conflict {status.head}", FeedbackKind.CONFLICT, heading, what_to_do)]


def _note_merge(
    item: Author, approval: Approval, status: RequestStatus, progress: Progress
) -> None:
    """Records that the pull request was merged.

    The target is fetched first, because the work that comes after this starts from it.
    """
    assert item.code.home
    remotes = _fetched(item, approval, progress)
    is_there = is_ancestor(ContentStore(item.code.home), status.merge_commit, remotes.tip)
    commit = status.merge_commit if is_there else remotes.tip
    with item.code.changing_checkpoints() as record:
        record.replace_approval(replace(approval, merged_as=commit))
        # Rework that was approved meanwhile also holds what has now been merged.
        for later in [each for each in record.approvals if each.time > approval.time]:
            if not later.task_id:
                record.replace_approval(replace(later, follows=approval.time, is_outdated=True))
    done = f"its pull request was merged into {remotes.target} as {commit[:10]}"
    with logged("Recording a merge", Refusal):  # refused if the work is being reworked
        perform(LAND, item, Request(landed=done), Actor("GitHub", Channel.CONSOLE))

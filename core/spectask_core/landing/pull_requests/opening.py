"""Pushes an approved change, and opens its pull request or adds to the one that is open."""

import re
import time

from msgspec.structs import replace

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.landing.checked_commit import checked_commit, code_on, note_approval
from spectask_core.landing.plan import LandingRun, Plan
from spectask_core.landing.pull_requests.description import description_for, title_and_text
from spectask_core.landing.pull_requests.following import ASK_EVERY, follow
from spectask_core.landing.pull_requests.remotes import Remotes, fetch_pushed, new_branch_name, push
from spectask_core.landing.pull_requests.rework import code_with_rework
from spectask_core.storage.gh import gh
from spectask_core.supervision.actions.base import not_now
from spectask_core.supervision.pull_requests import (
    FeedbackKind,
    changing_pull_request,
    last_pushed,
    pull_request_of,
)

_ADDRESS = r"https?://\S+/pull/\d+"


def offer(run: LandingRun, remotes: Remotes) -> str:
    """Pushes the change and opens or updates its pull request. Returns what was done, in words.

    Raises GitFailed, OSError or Refusal.
    """
    plan, progress = run.plan, run.progress
    _require_request_as_planned(run)
    approval, earlier = plan.approval, last_pushed(plan.item)
    # A branch whose request was closed is left as it is.
    if earlier is None or (earlier.pull_request and not plan.request):
        earlier = None
    name = earlier.pushed_to if earlier else ""
    name = name or new_branch_name(plan.home, remotes, plan.item.target, progress)
    head = fetch_pushed(plan.home, remotes, name, progress) if earlier else ""
    if earlier and head:
        code = code_with_rework(run, remotes, earlier, head)
    else:
        code = code_on(run, name, remotes.tip)
    commit = checked_commit(run, code)
    if commit == remotes.tip:
        raise not_now(f"{remotes.target} has this change already. Pull it.")
    approval = replace(approval, pushed_to=name, pull_request="")
    if not head:  # record the branch before the push, so that a kill leaves no unknown branch
        note_approval(plan, approval)
    if commit != head:
        push(plan.home, remotes, commit, name, progress)
    if plan.request:
        address, done = plan.request.address, "pushed to its pull request"
    else:
        note_approval(plan, approval)
        progress.say("Opening the pull request…")
        address, done = _open(plan, remotes, name), "pull request opened"
    note_approval(plan, replace(approval, pull_request=address))
    with changing_pull_request(plan.item, address) as request:
        of_old_code = (FeedbackKind.CHECK, FeedbackKind.CONFLICT)
        request.feedback = [each for each in request.feedback if each.kind not in of_old_code]
        request.ask_after = time.time() + ASK_EVERY
    return f"{done}: {address}"


def _require_request_as_planned(run: LandingRun) -> None:
    """Asks whether its request has been merged, closed or reopened since. Raises Refusal if so.

    A commit on a request that is over would reach nobody, and yet count as merged.
    """
    item = run.plan.item
    if pull_request_of(item) is None:
        return
    if failure := follow(item, run.progress):
        message = f"gh cannot tell how its pull request stands, so nothing was pushed: {failure}"
        raise Refusal(ErrorCode.IO_ERROR, message)
    now = pull_request_of(item)
    if now is None or now.is_closed != (run.plan.request is None):
        change = "merged" if now is None else "closed" if now.is_closed else "reopened"
        message = f"Its pull request has been {change}, so nothing was pushed. Look again."
        raise Refusal(ErrorCode.STALE_VIEW, message)


def _open(plan: Plan, remotes: Remotes, name: str) -> str:
    """Opens the pull request and returns its URL, or the URL of the one that exists already."""
    title, text = title_and_text(description_for(plan))
    head = f"{remotes.fork_owner}:{name}" if remotes.fork_owner else name
    options = [f"--base={remotes.branch}", f"--head={head}", f"--title={title}", "--body-file=-"]
    options += ["--draft"] if plan.choices.is_draft else []
    try:
        said = gh(plan.home.top, "pr", "create", *options, given=text)
    except Refusal as refusal:
        said = refusal.message
        if existing := re.search(rf"already exists:\s*({_ADDRESS})", said):
            return existing[1]
    else:
        if addresses := re.findall(_ADDRESS, said):
            return str(addresses[-1])
    message = f"{name} was pushed, but gh opened no pull request. Try again after this: {said}"
    raise Refusal(ErrorCode.IO_ERROR, message)

"""Chooses the commit message. Summaries, prompts and closing messages are never used as one."""

import re

from spectask_core.code.versions import printable_path
from spectask_core.errors import Refusal
from spectask_core.faults import logged
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import Author
from spectask_core.landing.plan import Plan
from spectask_core.storage.git import git, words_in
from spectask_core.supervision.drafts import Draft, change_draft, load_draft
from spectask_core.wording import abridged, shortened

_LONGEST_TITLE = 72
_CONTROL = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a\n]*\a|[\0-\x08\x0b-\x1f\x7f-\x9f]")


def message_for(plan: Plan) -> str:
    """Returns the person's commit message, else the agent's, else a title. Raises GitFailed."""
    return (
        printable(plan.choices.message)
        or printable(load_draft(plan.item).commit_message)
        or printable(_given_at_hand_over(plan))
        or printable(_of_own_commits(plan))
        or _title(plan)
    )


def keep_message(item: Author, message: str) -> None:
    """Saves the person's commit message in the draft, where it stays until the work has landed."""
    with logged("Keeping a commit's message", OSError, Refusal):
        if message != (before := load_draft(item).commit_message):
            change_draft(item, Draft(commit_message=before), Draft(commit_message=message))


def keep_description(item: Author, description: str) -> None:
    """Saves a pull request's title and text in the draft."""
    with logged("Keeping a pull request's text", OSError, Refusal):
        if description != (before := load_draft(item).description):
            change_draft(item, Draft(description=before), Draft(description=description))


def printable(text: str) -> str:
    return _CONTROL.sub("", re.sub(r"\r\n?", "\n", text)).strip()


def _given_at_hand_over(plan: Plan) -> str:
    events = (each for each in reversed(plan.item.events) if each.time > plan.approval.follows)
    return next((each.commit_message for each in events if each.commit_message.strip()), "")


def _of_own_commits(plan: Plan) -> str:
    """Returns the messages of the commits that were made while the work was done, oldest first."""
    began = min((each.time for each in plan.item.code.checkpoints), default=0.0)
    times = (
        f"--max-age={int(max(began, plan.approval.follows))}",
        f"--min-age={int(plan.approval.time)}",
    )
    others = [f"^{plan.branch.tip}"] if plan.branch and plan.branch.tip else []
    others += ["--not", "--remotes"] if plan.remotes else []  # what the agent has merged in
    options = ("-z", "--no-merges", "--reverse", "--no-show-signature", "--ignore-missing")
    messages = []
    for tree in filter(None, map(plan.home.sibling, sorted(plan.patch.trees))):
        messages += words_in(
            git(tree.top, "log", *options, "--format=%B", *times, "HEAD", *others, "--")
        )
    return "\n\n".join(dict.fromkeys(each.strip() for each in messages))


def _title(plan: Plan) -> str:
    item = plan.item
    names = abridged((printable_path(each.path) for each in plan.files), most=3)
    title = "" if isinstance(item, AgentItem) else printable(item.title) or item.target
    return shortened((title or f"Change {names}").splitlines()[0], _LONGEST_TITLE)

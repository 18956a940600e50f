"""Builds a pull request's title and text. They are public, so nothing private goes into them."""

import re

from spectask_core.items.record import RecordItem
from spectask_core.landing.message import message_for, printable
from spectask_core.landing.plan import Plan
from spectask_core.storage.git import git, words_in
from spectask_core.supervision.drafts import load_draft
from spectask_core.supervision.markdown import code

_TEMPLATE_FOLDERS = (".github/", "", "docs/")  # in the order in which GitHub looks
_TEMPLATE = r"pull[_-]request[_-]template(\.\w+)?"


def description_for(plan: Plan) -> str:
    """Returns the title on the first line, and then the text. Raises GitFailed."""
    if written := printable(plan.choices.description or load_draft(plan.item).description):
        return written
    # A pull request opens only after the checks pass. Their output is left out: it may be secret.
    checks = "\n".join(f"- {code(each)}: passed" for each in plan.checks)
    issue = plan.item.record.issue if isinstance(plan.item, RecordItem) else 0
    parts = (
        message_for(plan),
        f"Closes #{issue}" if issue else "",
        checks and f"Checks on the merged code:\n{checks}",
        printable(_template(plan)),
    )
    return "\n\n".join(filter(None, parts))


def title_and_text(description: str) -> tuple[str, str]:
    title, _, text = description.partition("\n")
    return title.strip(), text.strip("\n")


def _template(plan: Plan) -> str:
    """Returns the pull request template on the target branch, or an empty string."""
    assert plan.remotes
    top, tip = plan.home.top, plan.remotes.tip
    for folder in _TEMPLATE_FOLDERS:
        for entry in words_in(git(top, "ls-tree", "-z", tip, "--", folder or ".")):
            fields, _, path = entry.partition("\t")
            if fields.startswith("100") and re.fullmatch(_TEMPLATE, path[len(folder) :], re.I):
                return git(top, "cat-file", "blob", fields.split()[2]).decode(
                    "utf-8-sig", "replace"
                )
    return ""

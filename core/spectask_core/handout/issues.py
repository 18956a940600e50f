"""A task from one of GitHub's issues."""

from msgspec import Struct

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.items.snapshot import Snapshot
from spectask_core.sessions.caller import require_person
from spectask_core.storage.gh import gh_json


class Issue(Struct, frozen=True):
    number: int
    title: str
    body: str = ""
    url: str = ""

    @property
    def brief(self) -> str:
        parts = (self.title, self.body.replace("\r\n", "\n").strip(), self.url)
        return "\n\n".join(filter(None, parts))


def read_issue(snapshot: Snapshot, root: str, number: int) -> Issue:
    """Returns it from the repository that the person's `gh` means. Raises Refusal."""
    require_person(root)
    for workspace in snapshot.workspaces:
        for item in workspace.active_runs:
            if item.run.issue == number and item.root == root:
                message = f"Issue #{number} is the task {item.target} already."
                raise Refusal(ErrorCode.STATE_ALREADY_EXISTS, message)
    return gh_json(Issue, root, "issue", "view", str(number), "--json=number,title,body,url")

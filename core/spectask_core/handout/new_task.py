"""Creating a task for a person. The task starts pending and unassigned."""

from collections.abc import Iterator

from msgspec import Struct

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.handout.names import name_from, numbered
from spectask_core.items.naming import workflow_name
from spectask_core.items.snapshot import Snapshot
from spectask_core.project.documents import documents_of
from spectask_core.project.settings import adopt_if_due, load_config
from spectask_core.sessions.caller import require_person
from spectask_core.sessions.upgrade import upgrade
from spectask_core.storage.events import Actor
from spectask_core.storage.gh import gh_json
from spectask_core.tasks import creation, layout


def new_task(
    snapshot: Snapshot,
    root: str,
    person: Actor,
    title: str,
    brief: str = "",
    name: str = "",
    issue: int = 0,
) -> str:
    """Creates a task and returns its folder. The brief defaults to the title."""
    require_person(root)
    title = " ".join(title.split())
    if not title:
        raise Refusal(ErrorCode.INVALID_PARAMS, "A task needs a title.")
    for what, words in {"title": title, "brief": brief, "name": name}.items():
        if words.encode(errors="replace").decode() != words:
            raise Refusal(ErrorCode.INVALID_PARAMS, f"The {what} is not valid UTF-8.")
    if name:
        _check_name(name)
    adopt_if_due(root)
    load_config(root)  # a broken config refuses before anything is created
    upgrade(root, is_writing=True)
    artifacts = {"brief": f"{brief.rstrip() or title}\n"}
    new = creation.NewRun(title, assigned_to="", artifacts=artifacts, is_new_task=True, issue=issue)
    taken = _taken_names(snapshot)
    for candidate in [name] if name else _free_names(taken, f"issue {issue}" if issue else title):
        try:
            if candidate.casefold() not in taken:
                made = creation.create_task(root, candidate, new, person)
                documents_of(root, made.path, made.current()).keep()
                return layout.task_folder(made.path)
        except Refusal as refusal:
            if refusal.code != ErrorCode.STATE_ALREADY_EXISTS:  # made since the snapshot
                raise
    message = f"There is something named {name} already. Choose another name."
    raise Refusal(ErrorCode.STATE_ALREADY_EXISTS, message)


def _check_name(name: str) -> None:
    layout.check_task_name(name, "The name")
    if name.startswith("-"):
        message = "The name starts with a dash, so a command would take it for an option."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)


def name_for(snapshot: Snapshot, title: str) -> str:
    """Returns the name that a new task with this title would get now."""
    return next(_free_names(_taken_names(snapshot), title))


def _free_names(taken: set[str], title: str) -> Iterator[str]:
    return (name for name in numbered(name_from(title)) if name.casefold() not in taken)


def _taken_names(snapshot: Snapshot) -> set[str]:
    """Returns the reserved names and those of all tasks and workflows, case-folded.

    It covers every work tree, so that a merge brings no clash. Some file systems ignore case.
    """
    names = [*layout.RESERVED_NAMES]
    for workspace in snapshot.workspaces:
        names += workspace.tasks
        names += map(workflow_name, workspace.workflows.values())
    return {name.casefold() for name in names}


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
    """Fetches an issue with the person's `gh`, which picks the repository. Raises Refusal."""
    require_person(root)
    for workspace in snapshot.workspaces:
        for item in workspace.active_runs:
            if item.run.issue == number and item.root == root:
                message = f"Issue #{number} is the task {item.target} already."
                raise Refusal(ErrorCode.STATE_ALREADY_EXISTS, message)
    return gh_json(Issue, root, "issue", "view", str(number), "--json=number,title,body,url")

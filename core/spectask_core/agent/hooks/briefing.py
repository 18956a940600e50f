"""The text that the prompt hook adds: the fixed rules, and the status of the work."""

from collections.abc import Iterator

from spectask_core.agent.budget import size_in_bytes
from spectask_core.code.ours import CONFIG_FILE
from spectask_core.errors import Refusal
from spectask_core.faults import logged
from spectask_core.items.record import RecordItem
from spectask_core.items.snapshot import WorkspaceView
from spectask_core.project.config import Config
from spectask_core.sessions.bindings import SessionWork
from spectask_core.tasks.artifacts import Requirements

_FIRMNESS = {
    "low": "You may track longer work with the spectask tools; small jobs need no task.",
    "medium": "Track work of more than a few steps with the spectask tools; less needs no task.",
    "high": (
        "You MUST track all work with the spectask tools. "
        "Change no file before its task is running."
    ),
}
LEAST_STATUS_BYTES = 1_000  # are kept for the status lines, however many decisions there are
_LONGEST_LINE = 700
_MORE = "… and {} more: task_list shows them."


def rules(config: Config) -> str:
    """Returns the rules for agents. They are the same on every call, so hosts can cache them."""
    required = " and ".join(config.tracking.required)[:200] or "brief"
    lines = [
        f"spectask: a person supervises this workspace live. {_FIRMNESS[config.tracking.level]}",
        f"A task: task_create (with {required}, steps and start), then finalize in task_verify. "
        "Never edit status.yaml, state.json or spec-task/config.yaml.",
    ]
    if config.approvals.require_human:
        lines.append("Only a person approves a gate here.")
    return "\n".join(lines)


def briefing_lines(
    workspace: WorkspaceView, own: SessionWork | None, bytes_left: int, *, is_known: bool
) -> list[str]:
    """Returns as many status lines as fit: the session's own work first, then the most recent."""
    workflows = [item for item in workspace.readable_workflows() if item.is_unfinished]
    live: list[RecordItem] = [*workspace.active_runs, *workflows]
    own_file = own.file() if own else ""
    live.sort(key=lambda item: (item.file != own_file, -item.last_sign_of_life))
    lines: list[str] = []
    bytes_left -= len(_MORE) + 10
    for number, line in _lines_about(workspace, live, own_file if is_known else None):
        line = " ".join(line.split())
        line = line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…"
        if (bytes_left := bytes_left - size_in_bytes(line) - 1) < 0:
            return [*lines, _MORE.format(len(live) - number)]
        lines.append(line)
    return lines


def _lines_about(
    workspace: WorkspaceView, live: list[RecordItem], own_file: str | None
) -> Iterator[tuple[int, str]]:
    """Yields each status line, with the number of items that came before it.

    Only the session's own work gets its next step. Without a session, any work may be its own.
    """
    for problem in workspace.problems()[:2]:
        yield 0, f"{problem.file} cannot be read ({problem.cause}). Tell the person."
    if not (live or own_file) and all(
        problem.file.endswith(CONFIG_FILE) for problem in workspace.problems()
    ):
        yield 0, "Every task has ended." if workspace.tasks else "There is no task yet."
    required = Requirements(workspace.root, workspace.config.tracking.required)
    task_dirs = {item.task_dir for item in workspace.active_runs}
    instructed = False
    for number, item in enumerate(live):
        is_own = own_file in (None, item.file)
        yield number, item.briefing(is_own=is_own)
        if not is_own:
            continue
        missing = []
        with logged(
            "Reading the schema", Refusal
        ):  # a broken schema; task_instructions names the cause
            missing = required.missing(item.work_folder) if item.work_folder in task_dirs else []
        if missing:
            first = missing[0]
            how = "See task_instructions." if instructed else first.instruction
            path = f"{item.work_folder}/{first.generates}"
            yield number, f"Its {first.id} is missing: write {path}. {how}"
            instructed = True

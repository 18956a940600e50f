"""Gathers evidence for a verdict: diffs of documents and graphs, and who waits for a lock."""

import difflib
import os

from spectask_core.items.workflow import ExecuteTaskItem
from spectask_core.storage.documents import Document
from spectask_core.workflows import execute, review
from spectask_core.workflows.model import Approval, GraphShape, Reviewed, TaskStatus


def lock_waiters(item: ExecuteTaskItem) -> dict[str, list[str]]:
    """Returns, for each file that the task has locked, the pending tasks that will write it too."""
    workflow = item.owner.workflow
    waiters = {}
    for file in item.locked_files:
        key = execute.lock_key(file, item.root)
        waiters[file] = [
            other.id
            for other in workflow.tasks.values()
            if other.id != item.task.id
            and other.status == TaskStatus.PENDING
            and any(execute.lock_key(each, item.root) == key for each in other.files_write)
        ]
    return waiters


def changes_since(judgement: Approval, now: Reviewed) -> list[str]:
    """Returns a unified diff from what a person judged to what is there now."""
    then = judgement.reviewed or Reviewed((), {})
    lines = []
    if not review.same_documents(then, now):
        before = {os.path.basename(each.path): each for each in then.documents}
        after = {os.path.basename(each.path): each for each in now.documents}
        for name in dict.fromkeys([*before, *after]):
            lines += _document_diff(
                name, before.get(name, Document(name, "")), after.get(name, Document(name, ""))
            )
    return lines + _text_diff("graph", _graph_lines(then.graph), _graph_lines(now.graph))


def _document_diff(name: str, old: Document, new: Document) -> list[str]:
    if old.digest == new.digest:
        return []
    if problem := (old.problem if old.digest != "missing" else "") or new.problem:
        return [f"=== {name}", f"It has changed, but cannot be compared: it {problem}."]
    return _text_diff(name, old.text.splitlines(), new.text.splitlines())


def _text_diff(name: str, old: list[str], new: list[str]) -> list[str]:
    hunks = list(difflib.unified_diff(old, new, lineterm="", n=2))[2:]
    return [f"=== {name}", *hunks] if hunks else []


def _graph_lines(graph: GraphShape) -> list[str]:
    return [
        f"{task_id} needs {', '.join(graph[task_id].depends) or 'nothing'}; "
        f"writes {', '.join(graph[task_id].files_write) or 'nothing'}"
        for task_id in sorted(graph)
    ]

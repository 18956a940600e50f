"""What a person judges by: the differences in documents, graphs and code."""

import difflib
import os
import re
import subprocess

from spectask_core.storage.documents import Document, read_document
from spectask_core.workflows import execute, review
from spectask_core.workflows.model import Approval, GraphShape, Reviewed, TaskStatus
from spectask_core.workspace.items.execute_task import ExecuteTaskItem

LONGEST_DIFF = 400_000  # bytes
GIT_SECONDS = 10
GIT_HEADER = re.compile(r"(?m)^diff --git a/.* b/(.*)\nindex .*\n--- .*\n\+\+\+ .*\n")


def lock_waiters(item: ExecuteTaskItem) -> dict[str, list[str]]:
    """For each file that the task has locked, the unfinished tasks that are to write it too."""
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
    """A unified diff from what a person judged to what is there now."""
    then = judgement.reviewed or Reviewed((), {})
    lines = []
    if not review.same_documents(then, now):
        before = {os.path.basename(each.path): each for each in then.documents}
        after = {os.path.basename(each.path): each for each in now.documents}
        for name in dict.fromkeys([*before, *after]):
            lines += document_diff(
                name, before.get(name, Document(name, "")), after.get(name, Document(name, ""))
            )
    return lines + text_diff("graph", graph_lines(then.graph), graph_lines(now.graph))


def document_diff(name: str, old: Document, new: Document) -> list[str]:
    if old.digest == new.digest:
        return []
    if problem := (old.problem if old.digest != "missing" else "") or new.problem:
        return [f"=== {name}", f"It has changed, but cannot be compared: it {problem}."]
    return text_diff(name, old.text.splitlines(), new.text.splitlines())


def text_diff(name: str, old: list[str], new: list[str]) -> list[str]:
    hunks = list(difflib.unified_diff(old, new, lineterm="", n=2))[2:]
    return [f"=== {name}", *hunks] if hunks else []


def graph_lines(graph: GraphShape) -> list[str]:
    return [
        f"{task_id} needs {', '.join(graph[task_id].depends) or 'nothing'}; "
        f"writes {', '.join(graph[task_id].files_write) or 'nothing'}"
        for task_id in sorted(graph)
    ]


def git_diff(item: ExecuteTaskItem) -> list[str]:
    """The changes to `files_changed`, or one line that says why they cannot be shown."""
    files = [execute.lock_key(each, item.root) for each in item.task.files_changed]
    if not files:
        return ["The agent has listed no changed files."]
    inside = [file for file in files if not os.path.isabs(file)]
    try:
        if git(item.root, "rev-parse", "--git-dir") is None:
            return ["This folder is not a git repository, so there is no diff."]
        lines = changes_to(item.root, inside) if inside else []
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        return [f"git could not be run: {error}"]
    return lines or ["git shows no change in these files."]


def changes_to(root: str, files: list[str]) -> list[str]:
    """The uncommitted ones, else the last commit's."""
    options = ("--no-color", "--no-ext-diff", "--no-textconv")
    lines = (git(root, "diff", *options, "HEAD", "--", *files) or "").splitlines()
    untracked = git(root, "ls-files", "-z", "--others", "--", *files) or ""
    for file in filter(None, untracked.split("\0")[:50]):
        new = read_document(f"{root}/{file}")
        lines += document_diff(f"{file} (new)", Document(file, "missing"), new)
    if lines:
        return lines
    heading = "--format==== committed in %h: %s"
    return (git(root, "log", "-1", "-p", *options, heading, "--", *files) or "").splitlines()


def git(folder: str, *arguments: str) -> str | None:
    command = [
        "git",
        "--literal-pathspecs",
        "--no-optional-locks",
        "-c",
        "core.quotePath=false",
        *arguments,
    ]
    done = subprocess.run(
        command, cwd=folder, capture_output=True, timeout=GIT_SECONDS, check=False
    )
    cut = "\n… the rest is too long to show" if len(done.stdout) > LONGEST_DIFF else ""
    output = GIT_HEADER.sub(r"=== \1\n", done.stdout[:LONGEST_DIFF].decode(errors="replace"))
    return None if done.returncode else output + cut

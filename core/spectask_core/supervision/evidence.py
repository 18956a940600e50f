"""What a person judges by: documents, differences, and the things that do not add up."""

import difflib
import os
import re
import subprocess
from contextlib import suppress

from spectask_core.storage.documents import Document, read_document
from spectask_core.storage.files import is_within
from spectask_core.tasks.layout import task_names
from spectask_core.workflows import execute, review
from spectask_core.workflows.model import Approval, GraphShape, Reviewed
from spectask_core.workspace.items import ExecuteTaskItem, Item, RunItem, Unreadable, WorkflowItem

USUAL_ORDER = ("brief.md", "spec.md", "plan.md")
LONGEST_DIFF = 400_000  # bytes
GIT_SECONDS = 10
GIT_HEADER = re.compile(r"(?m)^diff --git a/.* b/(.*)\nindex .*\n--- .*\n\+\+\+ .*\n")


def document_paths(item: Item) -> list[str]:
    """Everything there is to read about an item."""
    if isinstance(item, Unreadable):
        return [item.file]
    if isinstance(item, ExecuteTaskItem):
        return document_paths(item.owner)
    if isinstance(item, WorkflowItem):
        phases = [each for each in item.workflow.phases.values() if each.status != "pending"]
        due = {
            path
            for each in phases
            for path in review.document_paths(item.workflow, each.name, item.file, item.root)
        }
        return [path for path, mtime in item.documents.items() if mtime or path in due]
    paths = [f"{item.task_dir}/{name}" for name in USUAL_ORDER]
    with suppress(OSError):
        for folder in (item.task_dir, item.folder):
            paths += [f"{folder}/{name}" for name in task_names(folder) if name.endswith(".md")]
        for folder in (f"{item.task_dir}/outputs", f"{item.folder}/outputs"):
            paths += [f"{folder}/{name}" for name in task_names(folder)]
    return list(dict.fromkeys([*filter(os.path.isfile, paths), *output_paths(item)]))


def output_paths(item: RunItem) -> list[str]:
    return [os.path.normpath(os.path.join(item.folder, each)) for each in item.run.outputs]


def warnings_of(item: Item) -> list[str]:
    if isinstance(item, RunItem):
        missing = [path for path in output_paths(item) if not os.path.exists(path)]
        return [
            f"The output {review.relative(path, item.root)} does not exist." for path in missing
        ]
    if isinstance(item, ExecuteTaskItem):
        allowed = [execute.lock_key(each, item.root) for each in item.task.files_write]
        changed = [execute.lock_key(each, item.root) for each in item.task.files_changed]
        outside = [path for path in changed if not any(is_within(path, each) for each in allowed)]
        return [f"{path} was changed, but is not in files_write." for path in outside]
    return (
        [f"Graph: {problem}." for problem in item.graph.problems]
        if isinstance(item, WorkflowItem)
        else []
    )


def lock_waiters(item: ExecuteTaskItem) -> dict[str, list[str]]:
    """For each file that the task has locked, the unfinished tasks that are to write it too."""
    workflow, waiters = item.owner.workflow, dict[str, list[str]]()
    for file in workflow.locks_of(item.task.id):
        key = execute.lock_key(file, item.root)
        waiters[file] = [
            other.id
            for other in workflow.tasks.values()
            if other.id != item.task.id
            and other.status == "pending"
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
        f"{task_id} needs {', '.join(needs) or 'nothing'}; writes {', '.join(files) or 'nothing'}"
        for task_id, (needs, files) in sorted(graph.items())
    ]


def git_diff(item: ExecuteTaskItem) -> list[str]:
    """The uncommitted changes to `files_changed`, else the last commit's. Or one line that says why not."""
    files = [execute.lock_key(each, item.root) for each in item.task.files_changed]
    if not files:
        return ["The agent has listed no changed files."]
    try:
        if git(item.root, "rev-parse", "--git-dir") is None:
            return ["This folder is not a git repository, so there is no diff."]
        options, inside = (
            ("--no-color", "--no-ext-diff", "--no-textconv"),
            [f for f in files if not os.path.isabs(f)],
        )
        lines = (
            (git(item.root, "diff", *options, "HEAD", "--", *inside) or "").splitlines()
            if inside
            else []
        )
        untracked = git(item.root, "ls-files", "-z", "--others", "--", *inside) if inside else ""
        for file in filter(None, (untracked or "").split("\0")[:50]):
            lines += document_diff(
                f"{file} (new)", Document(file, "missing"), read_document(f"{item.root}/{file}")
            )
        if not lines and inside:
            last = git(
                item.root,
                "log",
                "-1",
                "-p",
                *options,
                "--format==== committed in %h: %s",
                "--",
                *inside,
            )
            lines = (last or "").splitlines()
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        return [f"git could not be run: {error}"]
    return lines or ["git shows no change in these files."]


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

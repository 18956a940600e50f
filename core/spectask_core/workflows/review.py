"""The documents behind a gate, and whether they are still what a person approved."""

import os
import re
from collections.abc import Mapping
from enum import StrEnum, auto

from msgspec.structs import asdict, replace

from spectask_core.storage.documents import Document, read_document
from spectask_core.storage.fields import Doc
from spectask_core.storage.files import is_within, signature
from spectask_core.storage.repository import WorkTree, same_place_in, work_tree_of
from spectask_core.wording import shortened
from spectask_core.workflows.model import (
    EXECUTE,
    GATES,
    Reviewed,
    TaskShape,
    Verdict,
    Workflow,
    WorkflowSettings,
    approval_block,
)

USUAL_DOCUMENTS = {
    "architecture": "architecture.md",
    "dev_design": "dev-design.md",
    "plan": "plan.md",
}
_OLDER_PREFIX = "feature-"
# Every later write carries the copy, so of a longer document only the digest is kept.
_LONGEST_COPY = 256 * 1024
_LONGEST_PLAN = 8_000  # characters that an agent is handed with its task


class GateChange(StrEnum):
    """How a gate differs from what a person approved."""

    DOCUMENTS = auto()
    GRAPH = auto()
    FIRST_GRAPH = auto()
    RESTORED = auto()  # back to what was approved, but the agent was told meanwhile to wait


def document_paths(workflow: Workflow, phase: str, file: str, root: str) -> list[str]:
    """Returns the paths of a phase's documents.

    They are in the work tree of the agent that asked, as long as that tree has them.
    """
    paths = _own_document_paths(workflow, phase, file, root)
    tree_id = workflow.phases[phase].work_tree
    home = None if tree_id is None else work_tree_of(file)
    tree = home.sibling(tree_id) if home and tree_id is not None else None
    if tree is None:
        return paths
    theirs = _paths_in(tree, workflow, phase, file, root)
    return [path if os.path.exists(path) else own for path, own in zip(theirs, paths, strict=True)]


def _paths_in(tree: WorkTree, workflow: Workflow, phase: str, file: str, root: str) -> list[str]:
    return _own_document_paths(
        workflow, phase, same_place_in(tree, file), same_place_in(tree, root)
    )


def _own_document_paths(workflow: Workflow, phase: str, file: str, root: str) -> list[str]:
    outputs = workflow.phases[phase].outputs or usual_outputs(phase, file)
    return [_locate(each, workflow, os.path.dirname(file), root) for each in outputs]


def usual_outputs(phase: str, file: str) -> tuple[str, ...]:
    """Returns a phase's default documents.

    The older layout puts `feature-` before every name, though a plain name is accepted too.
    """
    if phase not in USUAL_DOCUMENTS:
        return ()
    folder, file_name = os.path.split(file)
    names = [USUAL_DOCUMENTS[phase]]
    if file_name.startswith(_OLDER_PREFIX):
        names.insert(0, _OLDER_PREFIX + names[0])
    name = next((each for each in names if os.path.exists(f"{folder}/{each}")), names[0])
    return (f"{{kb_dir}}/{name}",)


def tree_with_documents(
    workflow: Workflow, phase: str, file: str, root: str, named: str, agent_cwd: str
) -> WorkTree | None:
    """Returns the other work tree in which an agent has written a phase's documents, or None.

    That is the work tree whose copy of the workflow it has `named`, or else the one that it works
    in, if the documents there are newer.
    """

    def last_written(tree: WorkTree) -> int:
        paths = _paths_in(tree, workflow, phase, file, root)
        return max((signature(path)[0] for path in paths), default=0)

    home = work_tree_of(file)
    if home is None:
        return None
    for path, must_be_newer_than in ((named, 0), (agent_cwd, last_written(home))):
        tree = work_tree_of(path)
        is_sibling = tree and tree.common_dir == home.common_dir and tree.id != home.id
        if tree and is_sibling and last_written(tree) > must_be_newer_than:
            return tree
    return None


def _locate(path: str, workflow: Workflow, kb_dir: str, root: str) -> str:
    path = path.replace("{kb_dir}", kb_dir)
    places = [os.path.normpath(os.path.join(base, path)) for base in (root, kb_dir)]
    former = os.path.normpath(os.path.join(root, workflow.kb_dir))
    if workflow.kb_dir and is_within(places[0], former):  # the folder may have moved since
        places.append(kb_dir + places[0].removeprefix(former))
    return next(filter(os.path.exists, places), places[0] if os.sep in path else places[1])


def under_review(workflow: Workflow, phase: str, file: str, root: str) -> Reviewed:
    """Reads what a person reviews at this phase: its documents and, for plan, the graph."""
    documents = tuple(map(read_document, document_paths(workflow, phase, file, root)))
    tasks = workflow.tasks.values() if phase == "plan" else ()
    graph = {
        task.id: TaskShape(tuple(sorted(task.depends)), tuple(sorted(task.files_write)))
        for task in tasks
    }
    return Reviewed(documents, graph)


def as_one(parts: Mapping[str, Reviewed]) -> Reviewed:
    """Merges what several gates have under review. A document that they share comes once."""
    documents = {each.path: each for part in parts.values() for each in part.documents}
    return Reviewed(tuple(documents.values()), [*parts.values()][-1].graph)


def same_documents(one: Reviewed, other: Reviewed) -> bool:
    """Returns whether the documents have the same content. Moving the folder changes nothing."""
    return sorted(each.digest for each in one.documents) == sorted(
        each.digest for each in other.documents
    )


def changed_gates(
    workflow: Workflow, file: str, settings: WorkflowSettings
) -> dict[str, GateChange]:
    """Returns the gates that have changed since a person approved them, and how."""
    changed = {}
    awaited = workflow.phases[EXECUTE].blocked_by if EXECUTE in workflow.phases else ()
    for gate in GATES:
        judgement = workflow.last_judgement(gate)
        approved = (
            judgement.reviewed if judgement and judgement.decision == Verdict.APPROVED else None
        )
        if approved is None or gate not in workflow.phases:
            continue
        now = under_review(workflow, gate, file, settings.root)
        if not same_documents(approved, now):
            changed[gate] = GateChange.DOCUMENTS
        elif approved.graph != now.graph and (approved.graph or settings.require_human):
            changed[gate] = GateChange.GRAPH if approved.graph else GateChange.FIRST_GRAPH
        elif approval_block(gate) in awaited:
            changed[gate] = GateChange.RESTORED
    return changed


def stored_form(reviewed: Reviewed, root: str) -> Doc:
    def copy_of(document: Document) -> Doc:
        if len(document.text) > _LONGEST_COPY:
            document = replace(document, text="", problem="was too long to keep a copy of")
        fields = asdict(replace(document, path=relative(document.path, root)))
        return {key: value for key, value in fields.items() if value}

    graph = {
        task_id: {"depends": list(shape.depends), "files_write": list(shape.files_write)}
        for task_id, shape in reviewed.graph.items()
    }
    return {"documents": [copy_of(each) for each in reviewed.documents], "graph": graph}


def relative(path: str, root: str) -> str:
    return os.path.relpath(path, root) if is_within(path, root) else path


def plan_for(workflow: Workflow, task_id: str, file: str, root: str) -> str:
    """Returns the plan, or of a long one the sections that name this task."""
    paths = document_paths(workflow, "plan", file, root) if "plan" in workflow.phases else []
    whole = "\n\n".join(filter(None, (read_document(path).text for path in paths)))
    if len(whole) <= _LONGEST_PLAN:
        return whole
    names = filter(None, (task_id, workflow.tasks[task_id].name))
    naming = re.compile("|".join(rf"(?<!\w){re.escape(each)}(?!\w)" for each in names))
    parts = [each for each in re.split(r"(?m)^(?=#+ )", whole) if naming.search(each)]
    if sum(map(len, parts)) > _LONGEST_PLAN:  # one long list of all tasks
        parts = [each for each in re.split(r"(?m)^(?=\S)", "".join(parts)) if naming.search(each)]
    return shortened("".join(parts) or whole, _LONGEST_PLAN)

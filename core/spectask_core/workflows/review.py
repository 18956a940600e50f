"""The documents behind a gate, and whether they are still what a person approved."""

import os

from msgspec.structs import asdict, replace

from spectask_core.storage.documents import Document, read_document
from spectask_core.storage.fields import Doc
from spectask_core.storage.files import is_within
from spectask_core.workflows.model import GATES, Reviewed, Workflow, WorkflowSettings

USUAL_DOCUMENTS = {
    "architecture": "architecture.md",
    "dev_design": "dev-design.md",
    "plan": "plan.md",
}
LONGEST_COPY = (
    256 * 1024
)  # every later write carries the copy; a longer document keeps only its digest


def document_paths(workflow: Workflow, phase: str, file: str, root: str) -> list[str]:
    usual = [f"{{kb_dir}}/{USUAL_DOCUMENTS[phase]}"] if phase in USUAL_DOCUMENTS else []
    return [
        locate(each, workflow, os.path.dirname(file), root)
        for each in workflow.phases[phase].outputs or usual
    ]


def locate(path: str, workflow: Workflow, kb_dir: str, root: str) -> str:
    path = path.replace("{kb_dir}", kb_dir)
    places = [os.path.normpath(os.path.join(base, path)) for base in (root, kb_dir)]
    former = os.path.normpath(os.path.join(root, workflow.kb_dir))
    if workflow.kb_dir and is_within(places[0], former):  # the folder may have moved since
        places.append(kb_dir + places[0].removeprefix(former))
    return next(filter(os.path.exists, places), places[0] if os.sep in path else places[1])


def under_review(workflow: Workflow, phase: str, file: str, root: str) -> Reviewed:
    documents = tuple(map(read_document, document_paths(workflow, phase, file, root)))
    nodes = workflow.tasks.values() if phase == "plan" else ()
    return Reviewed(
        documents, {n.id: (tuple(sorted(n.depends)), tuple(sorted(n.files_write))) for n in nodes}
    )


def same_documents(one: Reviewed, other: Reviewed) -> bool:
    """By content alone: moving the folder changes nothing that was read."""
    return sorted(each.digest for each in one.documents) == sorted(
        each.digest for each in other.documents
    )


def changed_gates(workflow: Workflow, file: str, settings: WorkflowSettings) -> dict[str, str]:
    """For each gate that differs from what a person approved: `documents`, `graph` or `first graph`.

    Or `restored`: it is as approved again, but the agent was told meanwhile to wait for a new approval.
    """
    changed, awaited = (
        {},
        workflow.phases["execute"].blocked_by if "execute" in workflow.phases else (),
    )
    for gate in GATES:
        judgement = workflow.last_judgement(gate)
        if (
            gate in workflow.phases
            and judgement
            and judgement.decision == "approved"
            and judgement.reviewed
        ):
            then, now = judgement.reviewed, under_review(workflow, gate, file, settings.root)
            if not same_documents(then, now):
                changed[gate] = "documents"
            elif then.graph != now.graph and (then.graph or settings.require_human):
                changed[gate] = "graph" if then.graph else "first graph"
            elif f"{gate}_approval" in awaited:
                changed[gate] = "restored"
    return changed


def stored_form(reviewed: Reviewed, root: str) -> Doc:
    def copy_of(document: Document) -> Doc:
        if len(document.text) > LONGEST_COPY:
            document = replace(document, text="", problem="was too long to keep a copy of")
        fields = asdict(replace(document, path=relative(document.path, root)))
        return {key: value for key, value in fields.items() if value}

    graph = {
        key: {"depends": [*needs], "files_write": [*files]}
        for key, (needs, files) in reviewed.graph.items()
    }
    return {"documents": [copy_of(each) for each in reviewed.documents], "graph": graph}


def relative(path: str, root: str) -> str:
    return os.path.relpath(path, root) if is_within(path, root) else path

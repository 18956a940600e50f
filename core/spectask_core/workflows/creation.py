"""Starting a workflow, as a draft or in its folder, and renaming one."""

import itertools
import os
import time
from contextlib import suppress

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.faults import logged
from spectask_core.storage.events import Actor
from spectask_core.storage.fields import Doc
from spectask_core.storage.files import is_within, sync_folder, write_durably
from spectask_core.storage.locking import locked
from spectask_core.storage.times import format_time
from spectask_core.workflows.assess import THIS_WORKFLOW
from spectask_core.workflows.layout import DRAFTS, STATE_FILES, exists, state_file
from spectask_core.workflows.model import PhaseStatus, approval_block
from spectask_core.workflows.phases import EXECUTE_WAITS_FOR
from spectask_core.workflows.review import USUAL_DOCUMENTS
from spectask_core.workflows.store import WORKFLOW_STORE


def create_workflow(kb_dir: str, name: str, requirement: str, actor: Actor) -> Doc:
    file = state_file(kb_dir)
    os.makedirs(os.path.dirname(file), exist_ok=True)
    with locked(os.path.realpath(file)):
        _require_vacant(kb_dir)
        doc = _first_document(kb_dir, name, requirement, format_time(actor.clock()))
        doc |= actor.named_as("created_by")
        data = WORKFLOW_STORE.encode(file, doc)
        with WORKFLOW_STORE.recorded(file, doc, data):
            write_durably(file, data)
    return doc


def _require_vacant(kb_dir: str) -> None:
    if exists(file := state_file(kb_dir)):
        raise Refusal(
            ErrorCode.STATE_ALREADY_EXISTS,
            f"{file} exists. Go on with get_state, or choose another folder.",
        )


def _first_document(kb_dir: str, name: str, requirement: str, now: str) -> Doc:
    # A literal {kb_dir} stays true when the folder moves.
    phases: Doc = {
        gate: {"status": PhaseStatus.PENDING, "outputs": [f"{{kb_dir}}/{doc}"]}
        for gate, doc in USUAL_DOCUMENTS.items()
    }
    phases["architecture"]["user_interactions_done"] = False
    for gate in EXECUTE_WAITS_FOR:
        phases[gate]["approval"] = {"status": "pending", "approved_at": None, "summary": None}
    phases["execute"] = {
        "status": PhaseStatus.BLOCKED,
        "blocked_by": [approval_block(gate) for gate in EXECUTE_WAITS_FOR],
        "current_task": None,
        "dag": {},
        "tasks": {},
        "file_locks": [],
        "updated_at": None,
    }
    phases["build"] = {"status": PhaseStatus.PENDING}
    phases["doc"] = {"status": PhaseStatus.PENDING, "outputs": ["{kb_dir}/summary.md"]}
    return {
        "name": name,
        "kb_dir": kb_dir,
        "requirement": requirement,
        "entry_points": [],
        "excludes": [],
        "acceptance_criteria": [],
        "created_at": now,
        "updated_at": now,
        "current_phase": "architecture",
        "approval_history": [],
        "phases": phases,
    }


def new_draft_folder(root: str, actor: Actor) -> str:
    os.makedirs(f"{root}/{DRAFTS}", exist_ok=True)
    stem = f"{root}/{DRAFTS}/{time.strftime('%Y%m%d-%H%M%S', time.gmtime(actor.clock()))}"
    numbers = itertools.count(2)
    folder = stem
    while True:
        with suppress(FileExistsError):
            os.mkdir(folder)
            return folder
        folder = f"{stem}-{next(numbers)}"


def only_draft(root: str) -> str:
    names = sorted(os.listdir(f"{root}/{DRAFTS}")) if os.path.isdir(f"{root}/{DRAFTS}") else []
    drafts = [
        folder for name in names if os.path.isfile(state_file(folder := f"{root}/{DRAFTS}/{name}"))
    ]
    if not drafts:
        raise Refusal(
            ErrorCode.STATE_NOT_FOUND,
            "No kb_dir was given and there is no draft. Pass kb_dir, or call init.",
        )
    if len(drafts) > 1:
        raise Refusal(
            ErrorCode.INVALID_PARAMS,
            f"kb_dir: there are several drafts, so name one of {', '.join(drafts)}.",
        )
    return drafts[0]


def update_info(
    file: str, root: str, name: str | None, kb_dir_new: str | None, actor: Actor
) -> tuple[Doc, str]:
    """Sets the workflow's name or folder, and returns the document and the file that holds it.

    Only a draft is moved on disk.
    """
    moving = (
        kb_dir_new
        if is_within(file, f"{root}/{DRAFTS}") and kb_dir_new != os.path.dirname(file)
        else None
    )
    with WORKFLOW_STORE.edit(file, actor) as edit:
        if edit.before.hold and edit.before.hold.is_cancel:
            raise edit.before.hold.agent_refusal(THIS_WORKFLOW)
        if name:
            edit.doc[
                "feature_name" if "feature_name" in edit.doc and "name" not in edit.doc else "name"
            ] = name
        if kb_dir_new:
            edit.doc["kb_dir"] = kb_dir_new
        if moving:
            edit.discard()
            edit.doc["updated_at"] = edit.now
            file = _move_draft(file, moving, edit.doc)
    return edit.doc, file


def _move_draft(file: str, kb_dir: str, doc: Doc) -> str:
    draft = os.path.dirname(file)
    target = f"{kb_dir}/{STATE_FILES[0]}"
    if is_within(kb_dir, draft):
        raise Refusal(
            ErrorCode.INVALID_PARAMS, "kb_dir_new: a draft cannot move into its own folder."
        )
    documents = [
        name for name in os.listdir(draft) if not name.startswith(".") and name not in STATE_FILES
    ]
    os.makedirs(kb_dir, exist_ok=True)
    with locked(os.path.realpath(target)):
        _require_vacant(kb_dir)
        if taken := [name for name in documents if os.path.lexists(f"{kb_dir}/{name}")]:
            raise Refusal(
                ErrorCode.INVALID_PARAMS,
                f"kb_dir_new already holds {', '.join(taken)}. Choose another folder.",
            )
        for name in documents:
            os.rename(f"{draft}/{name}", f"{kb_dir}/{name}")
        os.rename(file, target)
        write_durably(target, WORKFLOW_STORE.encode(target, doc))
    sync_folder(draft)
    with logged("Tidying up after a move", OSError):
        os.unlink(f"{draft}/.{os.path.basename(file)}.flock")
        os.rmdir(draft)
    return target

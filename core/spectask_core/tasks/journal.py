"""Logs an agent's errors, blocks, outputs and alerts. Each function returns the tool's answer."""

import os
import re

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.storage.fields import Doc, count, list_at, text
from spectask_core.tasks import machine, policies
from spectask_core.tasks.model import SUPERVISOR, RunEdit
from spectask_core.tasks.settings import TaskSettings


def log_error(edit: RunEdit, step: str, message: str) -> Doc:
    errors = list_at(edit.doc, "errors")
    error = {"step": step, "message": message, "retry_count": 0, "timestamp": edit.now}
    errors.append(error | edit.actor.named_as("agent"))
    return {"step": step, "total_errors": len(errors)}


def log_retry(edit: RunEdit, settings: TaskSettings, step: str) -> Doc:
    errors = list_at(edit.doc, "errors")
    created = all(text(error, "step") != step for error in errors)
    if created:
        log_error(edit, step, "Retried, with no error logged")
    first = next(error for error in errors if text(error, "step") == step)
    first["retry_count"] = retries = count(first, "retry_count") + 1
    edit.record("retry", f"retry {retries} of step {step}", subject=step)
    policy = policies.after_retry(edit, settings, step, retries)
    return {"step": step, "retry_count": retries, "created": created, "policy": policy}


def log_block(edit: RunEdit, settings: TaskSettings, task: str, reason: str) -> Doc:
    if any(block.task == task for block in edit.before.blocks):
        raise Refusal(
            ErrorCode.DUPLICATE_BLOCK,
            f"The run is already blocked by {task}. Remove that block first.",
        )
    machine.add_block(edit, task, reason)
    return {"task": task, "policy": policies.after_block(edit, settings, task, reason)}


def lift_block(edit: RunEdit, settings: TaskSettings, task: str) -> Doc:
    blockers = [block.task for block in edit.before.blocks]
    if task not in blockers:
        raise Refusal(
            ErrorCode.BLOCK_NOT_FOUND,
            f"No block comes from {task}. Blocks: {', '.join(blockers) or 'none'}.",
        )
    if task == SUPERVISOR and (
        refusal := machine.assess_current(edit, settings).supervisor_refusal()
    ):
        raise refusal
    machine.remove_block(edit, task)
    return {"task": task}


def log_output(edit: RunEdit, path: str | None, roots: list[str]) -> Doc:
    """Adds a file to the run's outputs.

    A relative path starts at the run's folder, unless it exists only under one of the roots.
    """
    name = (
        path or f"outputs/{re.sub('[^0-9]', '', edit.now)[:14]}-{len(edit.before.outputs) + 1}.md"
    )
    starts = [os.path.dirname(edit.path), *(roots if path else ())]
    places = [os.path.normpath(os.path.join(start, name)) for start in starts]
    absolute = next(filter(os.path.exists, places), places[0])
    if absolute in edit.before.outputs:
        raise Refusal(ErrorCode.DUPLICATE_OUTPUT, f"{absolute} is already listed as an output.")
    edit.doc["outputs"] = [*edit.before.outputs, absolute]
    edit.record("output", f"output {name}", subject=absolute)
    return {"path": absolute, "total_outputs": len(edit.doc["outputs"])}


def log_alert(edit: RunEdit, kind: str, message: str) -> Doc:
    edit.record("alert", f"alert ({kind}): {message}", subject=kind)
    return {"type": kind}

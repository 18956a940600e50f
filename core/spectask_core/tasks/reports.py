"""The Markdown that an archive writes about a run: its history, its lessons and its extracted spec."""

import re

from spectask_core.storage.events import effects_of
from spectask_core.storage.times import format_time
from spectask_core.tasks.model import Run

SYNTAX = re.compile(r"[\\`*\[\]<>|~&$]|(?<!\w)_|_(?!\w)|^[#+=-]|#$")
CONTROLS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


def literal(text: str) -> str:
    """One line that a Markdown renderer shows as it was typed."""
    escaped = SYNTAX.sub(r"\\\g<0>", CONTROLS.sub(" ", text).strip())
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", escaped)


def report(title: str, facts: list[str], sections: dict[str, list[str]]) -> str:
    parts = [f"# {literal(title)}", bullets(facts)]
    parts += [f"## {heading}\n\n{bullets(lines)}" for heading, lines in sections.items() if lines]
    return "\n\n".join(parts) + "\n"


def bullets(lines: list[str]) -> str:
    return "\n".join(f"- {literal(line)}" for line in lines)


def errors(run: Run) -> list[str]:
    return [
        f"Step {each.step}: {each.message} (retries: {each.retry_count})" for each in run.errors
    ]


def results(run: Run) -> list[str]:
    return [
        f"{each.result}: {each.criterion}"
        + (f" ({detail})" if (detail := each.evidence or each.reason) else "")
        for each in run.verification.criteria
    ]


def history(name: str, run: Run, agent: str) -> str:
    facts = [f"Task: {name}", f"Run: {run.run_id or 'only'}", f"Status: {run.status}"]
    facts += [
        f"Assigned to: {run.assigned_to}",
        f"Archived by: {agent}",
        f"Created: {format_time(run.created)}",
    ]
    facts += [
        f"Progress: {run.progress.completed} of {run.progress.total} steps ({run.progress.percentage}%)"
    ]
    sections = {
        "Steps": [f"{step.id} {step.title} ({step.status})" for step in run.steps],
        "Verification": results(run),
        "Outputs": list(run.outputs),
        "Errors": errors(run),
    }
    return report(run.title, facts, sections)


def lessons(name: str, run: Run) -> str:
    blocks = [
        f"{event.actor} {effect.summary}" if effect.action == "remove-block" else effect.summary
        for event in run.events
        for effect in (event.effects or (event,))
        if effect.action in ("add-block", "remove-block")
    ]
    failed = [
        each.summary for each, _ in effects_of(run.events, "criterion") if each.result == "failed"
    ]
    sections = {
        "Errors": errors(run),
        "Blocks": blocks + [f"never lifted: {block.task}: {block.reason}" for block in run.blocks],
        "Failed criteria": list(dict.fromkeys(failed))
        or [line for line in results(run) if line.startswith("failed")],
        "What people said": [
            f"{each.action} by {each.quote}" for each in run.events if each.comment
        ],
    }
    facts = [f"Task: {name}", f"Run: {run.run_id or 'only'}", f"Status: {run.status}"]
    return report(f"Lessons: {run.title}", facts, sections)


def spec(run: Run) -> str:
    done = [step for step in run.steps if step.status == "completed"]
    sections = {
        "Decisions": [f"{step.id} {step.title}: {step.approach}" for step in done if step.approach],
        "Work": [
            f"{step.id} {step.title}" + (f": {step.content}" if step.content else "")
            for step in done
        ],
        "Results": results(run),
        "Outputs": list(run.outputs),
        "Errors": errors(run),
        "Sources": list(dict.fromkeys(source for step in run.steps for source in step.sources)),
    }
    return report(
        f"Spec: {run.title}", [f"Extracted from run {run.run_id or 'only'}, {run.status}"], sections
    )

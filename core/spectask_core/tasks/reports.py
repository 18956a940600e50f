"""The Markdown that archiving writes about a run: its history, lessons and extracted spec."""

import re

from spectask_core.storage.events import effects_of
from spectask_core.storage.times import format_time
from spectask_core.tasks.model import Criterion, Run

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
    return [result_line(each) for each in run.verification.criteria]


def result_line(criterion: Criterion) -> str:
    line = f"{criterion.result}: {criterion.criterion}"
    detail = criterion.evidence or criterion.reason
    return f"{line} ({detail})" if detail else line


def identity(name: str, run: Run) -> list[str]:
    return [f"Task: {name}", f"Run: {run.run_id or 'only'}", f"Status: {run.status}"]


def history(name: str, run: Run, agent: str) -> str:
    progress = run.progress
    facts = [
        *identity(name, run),
        f"Assigned to: {run.assigned_to}",
        f"Archived by: {agent}",
        f"Created: {format_time(run.created)}",
        f"Progress: {progress.completed} of {progress.total} steps ({progress.percentage}%)",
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
    failed_in_events = [
        each.summary for each, _ in effects_of(run.events, "criterion") if each.result == "failed"
    ]
    failed_now = [
        result_line(each) for each in run.verification.criteria if each.result == "failed"
    ]
    sections = {
        "Errors": errors(run),
        "Blocks": blocks + [f"never lifted: {block.task}: {block.reason}" for block in run.blocks],
        "Failed criteria": list(dict.fromkeys(failed_in_events)) or failed_now,
        "What people said": [
            f"{each.action} by {each.quote}" for each in run.events if each.comment
        ],
    }
    return report(f"Lessons: {run.title}", identity(name, run), sections)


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

"""The Markdown that archiving writes about a run: its history, lessons and extracted spec."""

import re
from collections.abc import Iterator

from spectask_core.questions import answered
from spectask_core.storage.events import Event, effects_of, in_force
from spectask_core.storage.times import format_time
from spectask_core.tasks.model import Criterion, Run

_SYNTAX = re.compile(r"[\\`*\[\]<>|~&$]|(?<!\w)_|_(?!\w)|^[#+=-]|#$")
_CONTROLS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+")


def literal(text: str) -> str:
    """Returns the text as one line, escaped so that a Markdown renderer shows it as typed."""
    escaped = _SYNTAX.sub(r"\\\g<0>", _CONTROLS.sub(" ", text).strip())
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", escaped)


def report(title: str, facts: list[str], sections: dict[str, list[str]]) -> str:
    parts = [f"# {literal(title)}", _bullets(facts)]
    parts += [f"## {heading}\n\n{_bullets(lines)}" for heading, lines in sections.items() if lines]
    return "\n\n".join(parts) + "\n"


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {literal(line)}" for line in dict.fromkeys(lines))


def without(report: str, earlier: str) -> str:
    """Returns the report without the lines that `earlier` has under the same heading.

    The title and the facts under it stay.
    """
    known = set(_lines_by_heading(earlier))
    new: dict[str, str] = {}
    for heading, line in _lines_by_heading(report):
        if (heading, line) not in known:
            new[heading] = f"{new.get(heading, '')}{line}\n"
    facts = report.partition("\n## ")[0]
    return facts + "".join(f"\n{heading}\n\n{lines}" for heading, lines in new.items())


def _lines_by_heading(text: str) -> Iterator[tuple[str, str]]:
    heading = ""
    for line in text.split("\n"):
        if line.startswith("#"):
            heading = line if line.startswith("## ") else ""
        elif heading and line:
            yield heading, line


def _errors(run: Run) -> list[str]:
    return [
        f"Step {each.step}: {each.message} (retries: {each.retry_count})" for each in run.errors
    ]


def _results(run: Run) -> list[str]:
    return [_result_line(each) for each in run.verification.criteria]


def _result_line(criterion: Criterion) -> str:
    line = f"{criterion.result}: {criterion.criterion}"
    detail = criterion.evidence or criterion.reason
    return f"{line} ({detail})" if detail else line


def _identity(name: str, run: Run) -> list[str]:
    return [f"Task: {name}", f"Run: {run.run_id or 'only'}", f"Status: {run.status}"]


def history(name: str, run: Run, agent: str, commits: list[str]) -> str:
    progress = run.progress
    facts = [
        *_identity(name, run),
        f"Assigned to: {run.assigned_to}",
        f"Archived by: {agent}",
        f"Created: {format_time(run.created)}",
        f"Progress: {progress.completed} of {progress.total} steps ({progress.percentage}%)",
    ]
    sections = {
        "Steps": [f"{step.id} {step.title} ({step.status})" for step in run.steps],
        "Verification": _results(run),
        "Commits": commits,
        "Outputs": list(run.outputs),
        "Errors": _errors(run),
    }
    return report(run.title, facts, sections)


def _saying(decision: Event, question: str) -> str:
    about = f"“{question}” answered" if question else decision.action
    return f"{about} by {decision.quote}"


def _blocks(run: Run) -> list[str]:
    """Returns the lines about the run's blocks, with each reason once.

    The reason for a pause is left to the section "What people said".
    """
    lines = []
    for event in in_force(run.events):
        for effect in event.effects or (event,):
            if effect.action == "add-block":
                lines.append(f"paused by {event.actor}" if event.is_decision else effect.summary)
            elif effect.action == "remove-block":
                lines.append(f"{event.actor} lifted the block from {effect.subject}")
    for block in run.blocks:
        is_told = any(each.subject == block.task for each, _ in effects_of(run.events, "add-block"))
        lines.append(f"never lifted: {block.task}" + ("" if is_told else f": {block.reason}"))
    return lines


def lessons(name: str, run: Run) -> str:
    questions = {answer.uid: question for question, answer in answered(run.events)}
    said = [each for each in in_force(run.events) if each.comment]
    failed_in_events = [
        each.summary for each, _ in effects_of(run.events, "criterion") if each.result == "failed"
    ]
    failed_now = [
        _result_line(each) for each in run.verification.criteria if each.result == "failed"
    ]
    sections = {
        "Errors": _errors(run),
        "Blocks": _blocks(run),
        "Failed criteria": list(dict.fromkeys(failed_in_events)) or failed_now,
        "What people said": [_saying(each, questions.get(each.uid, "")) for each in said],
    }
    return report(f"Lessons: {run.title}", _identity(name, run), sections)


def spec(run: Run) -> str:
    done = [step for step in run.steps if step.status == "completed"]
    sections = {
        "Decisions": [f"{step.id} {step.title}: {step.approach}" for step in done if step.approach],
        "Work": [
            f"{step.id} {step.title}" + (f": {step.content}" if step.content else "")
            for step in done
        ],
        "Results": _results(run),
        "Outputs": list(run.outputs),
        "Errors": _errors(run),
        "Sources": list(dict.fromkeys(source for step in run.steps for source in step.sources)),
    }
    return report(
        f"Spec: {run.title}", [f"Extracted from run {run.run_id or 'only'}, {run.status}"], sections
    )

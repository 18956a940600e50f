"""A task's run, as an item."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Self

from msgspec.structs import asdict, replace

from spectask_core.assessment import Party, Reason
from spectask_core.items.base import (
    Check,
    InboxContext,
    InboxItem,
    InboxKind,
    LogEntry,
    checks_in,
)
from spectask_core.items.record import RecordItem, question_items
from spectask_core.project.documents import TASK_DOCUMENTS
from spectask_core.storage.checkpoints import Landing
from spectask_core.storage.events import Actor, effects_of
from spectask_core.storage.fields import Doc
from spectask_core.tasks.advice import next_action
from spectask_core.tasks.assess import RunAssessment, assess_run
from spectask_core.tasks.changes import change_run
from spectask_core.tasks.family import read_family
from spectask_core.tasks.layout import task_names
from spectask_core.tasks.model import (
    ENDED,
    HAND_OUT,
    PLANNED_STEPS,
    Revision,
    Run,
    RunEdit,
    RunStatus,
)
from spectask_core.tasks.store import RUN_STORE
from spectask_core.traits import Act
from spectask_core.workflows.review import relative


class RunItem(RecordItem, frozen=True):
    """A task's run, as an item.

    The latest run has the task's folder as its key, so a selection stays when a run is added.
    """

    task_dir: str
    assessment: RunAssessment

    noun = "a task"
    store = RUN_STORE

    @property
    def run(self) -> Run:
        return self.assessment.run

    @property
    def record(self) -> Run:
        return self.assessment.run

    @property
    def work_folder(self) -> str:
        return self.task_dir

    @property
    def resume_call(self) -> str:
        return "task_resume with task_dir"

    @property
    def is_latest(self) -> bool:
        return not self.assessment.family.later_run

    @property
    def is_unassigned(self) -> bool:
        """Whether it waits for an agent, still pending and with no assignee or steps."""
        run = self.run
        is_untouched = run.status == RunStatus.PENDING and not (run.assigned_to or run.steps)
        return is_untouched and self.assessment.waits_for == Party.AGENT

    @property
    def is_listed(self) -> bool:
        return self.is_latest

    @property
    def title(self) -> str:
        return self.run.title

    @property
    def status(self) -> str:
        return self.run.status

    @property
    def is_unfinished(self) -> bool:
        return self.assessment.waits_for != Party.NOBODY

    @property
    def landing(self) -> Landing | None:
        return self.last_landing if self.status == RunStatus.COMPLETED else None

    @property
    def basis(self) -> object:
        return self.run.status, self.run.latest_revision

    @property
    def commands(self) -> list[str]:
        criteria = self.run.verification.criteria
        return list(dict.fromkeys(each.command for each in criteria if each.command))

    def latest_checks(self) -> dict[str, Check]:
        undone_at = {each.time for each in self.events if each.action == Act.UNDO}
        starts = [
            each
            for each in self.run.revisions
            if each.status_after == RunStatus.RUNNING and each.time not in undone_at
        ]
        checks = {}
        for result, decision in checks_in(self.events):
            if not starts:
                is_current = True
            elif result.revision:
                is_current = result.revision >= starts[-1].id
            else:  # a status file need not give a check its revision
                is_current = (
                    decision.time >= starts[-1].time or result.subject in self.run.failed_checks
                )
            if is_current:
                checks[result.subject] = Check(self.root, self.record_id, result, decision)
        return checks

    def aliases(self) -> list[str]:
        if not self.is_latest:
            return []
        has_run_folder = self.folder != self.task_dir
        run_id = os.path.basename(self.folder) if has_run_folder else self.run.run_id
        return [os.path.basename(self.task_dir), f"{self.target}@{run_id}"]

    def documents(self) -> list[str]:
        paths = [f"{self.task_dir}/{name}" for name in TASK_DOCUMENTS]
        with suppress(OSError):
            for folder in (self.task_dir, self.folder):
                paths += [f"{folder}/{name}" for name in task_names(folder) if name.endswith(".md")]
            for folder in (f"{self.task_dir}/outputs", f"{self.folder}/outputs"):
                paths += [f"{folder}/{name}" for name in task_names(folder)]
        return list(dict.fromkeys([*filter(os.path.isfile, paths), *self.output_paths()]))

    def output_paths(self) -> list[str]:
        return [os.path.normpath(os.path.join(self.folder, each)) for each in self.run.outputs]

    def warnings(self) -> list[str]:
        from spectask_core.tasks.verification import criteria_without_result

        missing = [path for path in self.output_paths() if not os.path.exists(path)]
        outputs = (f"The output {relative(path, self.root)} does not exist." for path in missing)
        has_verdict = self.run.verification.verified_at
        lacking = criteria_without_result(self.task_dir, self.run) if has_verdict else []
        criteria = (f"The brief's criterion “{each}” has no result." for each in lacking)
        return [*super().warnings(), *outputs, *criteria]

    def summary(self) -> Doc:
        return {
            "target": self.target,
            "title": self.title,
            "status": self.status,
            "run_id": self.run.run_id or None,
            "progress": asdict(self.run.progress),
            "dir": self.folder,
            "landed": self.landed,
        }

    def add_to_status(self, report: dict[str, list[Doc]]) -> None:
        report["tasks"].append(self.summary())

    def briefing(self, *, is_own: bool) -> str:
        progress = self.run.progress
        if self.run.is_unread_issue:
            return f"Task {self.target}: blocked. Leave it."  # omits the untrusted issue title
        task = f"Task {self.target} “{self.title[:80]}” (task_dir {self.folder})"
        if self.is_unassigned:
            return f"{task}: unassigned. Take it only if you are asked to, with task_resume."
        advice = (
            next_action(self.assessment)
            if is_own
            else "Leave it unless you are asked to resume it."
        )
        return f"{task}: {self.status}, {progress.completed}/{progress.total} steps. {advice}"

    def waits(self, context: InboxContext) -> Iterator[InboxItem]:
        for waiting in filter(None, [*question_items(self), self.waiting_item(context)]):
            names = {os.path.basename(self.task_dir), self.target}
            tasks_above = self.target.count("/")  # none of which can complete before it
            blocked = sum(context.blocks_from[name] for name in names)
            yield replace(waiting, holds_up=tasks_above + blocked)
        if self.run.has_decisions and self.status not in ENDED:
            yield from self.overdue_decision(context)

    def waiting_item(self, context: InboxContext) -> InboxItem | None:
        run = self.run
        reason = self.assessment.reason
        if reason == Reason.FAILED:
            words = f"failed: {run.errors[-1].message}" if run.errors else "failed"
            return InboxItem(InboxKind.FAILED, self, words, self.last_move, action=Act.RETRY)
        if run.status == RunStatus.BLOCKED or run.blocks:
            return self.blocked_item()
        if reason == Reason.VERIFICATION:
            return self.finished_item(
                f"verify: {self.code_state.sizes.get('') or 'steps finished'}", Act.VERIFY
            )
        if reason in (Reason.SIGN_OFF, Reason.COMPLETION):
            ground = "verification passed" if run.verification.passed else "steps finished"
            return self.finished_item(
                f"sign off: {self.code_state.sizes.get('') or ground}", Act.APPROVE
            )
        is_at_work = (
            reason in (Reason.WORK, Reason.REWORK) and self.assessment.waits_for == Party.AGENT
        )
        if is_at_work and self.last_sign_of_life < context.silent_before:
            return InboxItem(InboxKind.STALE, self, "silent", self.last_sign_of_life)
        return None

    def blocked_item(self) -> InboxItem:
        run = self.run
        words = "; ".join(block.reason or block.task for block in run.blocks)
        if not run.hold:  # a pause's reason already says that it is paused
            words = f"blocked: {words}" if words else "blocked"
        if run.status == RunStatus.BLOCKED:
            since = self.last_move
        else:
            added = [event.time for _, event in effects_of(run.events, "add-block")]
            since = max(added, default=self.last_sign_of_life)
        return InboxItem(InboxKind.BLOCKED, self, words, since, action=Act.UNBLOCK)

    def finished_item(self, words: str, action: str) -> InboxItem:
        last_step = max(step.completed_at for step in self.run.steps) or self.run.updated
        return InboxItem(
            InboxKind.VERIFY, self, words, max(last_step, self.last_move), action=action
        )

    @property
    def last_move(self) -> float:
        """Returns the time of its last change of status."""
        revisions = self.run.revisions
        return (revisions[-1].time if revisions else 0.0) or self.run.updated or self.mtime

    def log_entries(self) -> list[LogEntry]:
        """Returns log entries from all that the file records, so the plugin's files work too."""
        run = self.run
        # One call can plan steps and complete them, and entries of the same time keep this order.
        entries = [self.event_entry(each) for each in run.events if each.action == PLANNED_STEPS]
        for step in run.steps:
            if step.completed_at:
                text = f"step {step.id} {step.status}: {step.title}"
                agent = step.completed_by or run.assigned_to
                entries.append(self.log_entry(f"step {step.id}", step.completed_at, agent, text))
        for index, error in enumerate(run.errors):
            text = f"error in step {error.step}: {error.message}"
            agent = error.agent or run.assigned_to
            entries.append(self.log_entry(f"error {index}", error.time, agent, text))
        verdict = run.verification
        if verdict.verified_at and not effects_of(run.events, "finalize"):
            text = f"verification {verdict.status}"
            entries.append(
                self.log_entry("verdict", verdict.verified_at, verdict.verified_by, text)
            )
        entries += [self.event_entry(each) for each in run.events if each.action != PLANNED_STEPS]
        decided = {event.time for event in run.events if event.is_decision}
        entries += [
            self.revision_entry(each)
            for each in run.revisions
            if each.time not in decided  # the decision's own entry covers it
        ]
        return entries

    def revision_entry(self, revision: Revision) -> LogEntry:
        actor = revision.agent or ("" if revision.trigger == HAND_OUT else revision.trigger)
        entry = self.log_entry(f"revision {revision.id}", revision.time, actor, revision.summary)
        entry = replace(entry, channel=revision.channel or entry.channel)
        if revision.status_after == RunStatus.RUNNING:
            return replace(entry, words="started work")
        if revision.channel:
            return replace(entry, words="wrote the task")
        is_routine = revision.status_after in ("", RunStatus.PENDING, RunStatus.ASSIGNED)
        return replace(entry, is_routine=is_routine)

    def commits_of(self, run: Run) -> list[str]:
        from spectask_core.code.commits import commit_lines

        return commit_lines(self.root, self.file, run)

    def reassessed(self, run: Run) -> Self:
        return replace(self, assessment=assess_run(run, read_family(self.file), self.config))

    def change(self, actor: Actor, apply: Callable[[RunEdit, Self], str]) -> str:
        def on_edit(edit: RunEdit) -> Doc:
            return {"summary": apply(edit, self.reassessed(edit.before))}

        answer = change_run(self.root, self.file, self.config, actor, on_edit, self.commits_of)
        return ". ".join(answer[key] for key in ("summary", "archive_error") if key in answer)

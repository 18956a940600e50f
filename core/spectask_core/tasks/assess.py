"""What a run is waiting for, and which moves that allows."""

from spectask_core.assessment import PARTY_OF, Assessment, Party, Reason, reason_under, strongest
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.questions import Question, open_questions
from spectask_core.tasks import layout
from spectask_core.tasks.family import Family, Subtask, read_family
from spectask_core.tasks.model import CLOSED, FINISHED_STEP, MOVES, Run, RunStatus
from spectask_core.tasks.settings import TaskSettings
from spectask_core.wording import abridged

_REASON_BY_STATUS: dict[str, Reason] = {
    RunStatus.PENDING: Reason.START,
    RunStatus.ASSIGNED: Reason.START,
    RunStatus.REVISED: Reason.START,
    RunStatus.BLOCKED: Reason.BLOCKED,
    RunStatus.COMPLETED: Reason.FINISHED,
    RunStatus.CANCELLED: Reason.CANCELLED,
}


class RunAssessment(Assessment, frozen=True):
    run: Run
    family: Family
    before_completion: Reason | None  # the first thing that a running run still lacks
    questions: tuple[Question, ...]

    @property
    def active_subtasks(self) -> list[str]:
        return [layout.target_of(each.file) for each in self.family.subtasks if each.is_active]

    def move_refusal(self, to: str, *, by_person: bool) -> Refusal | None:
        if refusal := self.illegal_move(to):
            return refusal
        if self.family.later_run and self.run.status == RunStatus.FAILED:
            message = f"A later run exists; go on with {self.family.later_run}."
            return Refusal(ErrorCode.INVALID_TRANSITION, message)
        if by_person:
            if self.run.status == RunStatus.FAILED and (refusal := self.restart_refusal()):
                return refusal
        elif refusal := self.refusal_of_any_move():
            return refusal
        return self.completion_refusal(by_person=by_person) if to == RunStatus.COMPLETED else None

    def illegal_move(self, to: str) -> Refusal | None:
        legal = MOVES.get(self.run.status, ())
        if to in legal:
            return None
        message = f"A {self.run.status} run cannot become {to}."
        if legal:
            message += f" Legal moves: {', '.join(legal)}."
        else:
            message += " There is no move out of that status."
        if self.hold:
            message += f" {self.hold.advice()}"
        return Refusal(ErrorCode.INVALID_TRANSITION, message)

    def refusal_of_any_move(self) -> Refusal | None:
        """Returns the refusal that keeps an agent from moving the run at all, or None."""
        if self.hold:
            return self.hold.agent_refusal()
        return self.supervisor_refusal() if self.run.status == RunStatus.BLOCKED else None

    def supervisor_refusal(self) -> Refusal | None:
        if block := self.run.supervisor_block:
            message = f"Only a person can lift this block ({block.reason}). Call task_wait."
            return Refusal(ErrorCode.APPROVAL_REQUIRED, message)
        return None

    def restart_refusal(self) -> Refusal | None:
        """Refuses even a person's restart of a subtask of cancelled work.

        Its agent could do nothing.
        """
        above = self.family.inherited_hold
        return above.person_refusal() if above and above.is_cancel else None

    def completion_refusal(self, *, by_person: bool) -> Refusal | None:
        match self.before_completion:
            case Reason.WORK:
                ids = [step.id for step in self.run.steps if step.status not in FINISHED_STEP]
                cause = f"Unfinished steps: {abridged(ids)}" if ids else "The run has no steps"
                message = f"{cause}. Completing needs steps, each completed or skipped."
                return Refusal(ErrorCode.STEPS_INCOMPLETE, message)
            case Reason.VERIFICATION:
                message = "Verification has not passed. Record the criteria and finalize."
                return Refusal(ErrorCode.VERIFICATION_REQUIRED, message)
            case Reason.SUBTASKS:
                names = abridged(self.active_subtasks)
                message = f"Subtasks are still under way: {names}. End them first."
                return Refusal(ErrorCode.SUBTASKS_ACTIVE, message)
            case Reason.SIGN_OFF if not by_person and self.reason == Reason.REWORK:
                message = "A person must sign the rework off. Hand it over by finalizing it."
                return Refusal(ErrorCode.APPROVAL_REQUIRED, message)
            case Reason.SIGN_OFF if not by_person:
                message = "A person must sign this run off. It is in their inbox."
                return Refusal(ErrorCode.APPROVAL_REQUIRED, message)
        return None

    def new_subtask_refusal(self) -> Refusal | None:
        if self.run.status in CLOSED:
            return ended_refusal(self.run, "It takes no new subtask.")
        return self.hold.agent_refusal("The parent") if self.hold else None


def assess_run(run: Run, family: Family, settings: TaskSettings) -> RunAssessment:
    hold = strongest(run.hold, family.inherited_hold)
    is_running = run.status == RunStatus.RUNNING
    lacking = before_completion(run, family, settings) if is_running else None
    if family.later_run:
        reason = Reason.LATER_RUN
    elif run.status == RunStatus.FAILED:
        reason = Reason.FINISHED if run.archived else Reason.FAILED
    elif is_running:
        is_rework = run.steps_finished and not run.is_handed_over
        reason = Reason.REWORK if is_rework else lacking or Reason.COMPLETION
    else:
        reason = _REASON_BY_STATUS.get(run.status, Reason.UNKNOWN_STATUS)
    reason = reason_under(hold, reason)
    questions = () if PARTY_OF[reason] == Party.NOBODY else open_questions(run.events)
    return RunAssessment(reason, hold, run, family, lacking, questions)


def assess_run_file(file: str, run: Run, settings: TaskSettings) -> RunAssessment:
    """Assesses the run with its family as on disk. Reads subtasks only once the steps are done."""
    return assess_run(run, read_family(file, with_subtasks=run.steps_finished), settings)


def before_completion(run: Run, family: Family, settings: TaskSettings) -> Reason | None:
    """Returns the first thing that the run lacks to be completed, or None."""
    if not run.steps_finished:
        return Reason.WORK
    if settings.completion.requires_verification and not run.verification.passed:
        return Reason.VERIFICATION
    if any(subtask.is_active for subtask in family.subtasks):
        return Reason.SUBTASKS
    objected = run.has_objection or any(map(_was_dropped_after_objection, family.subtasks))
    return Reason.SIGN_OFF if settings.completion.requires_human or objected else None


def _was_dropped_after_objection(subtask: Subtask) -> bool:
    """Returns whether a subtask that a person objected to is neither completed nor held by them.

    Dropping such a subtask does not meet their objection.
    """
    run = subtask.run
    return bool(run and run.status != RunStatus.COMPLETED and not run.hold and run.has_objection)


def ended_refusal(run: Run, consequence: str) -> Refusal:
    by = ""
    if hold := run.hold:
        by = f" by {hold.quote}"
    elif run.revisions:
        by = f" by {run.revisions[-1].trigger} ({run.revisions[-1].summary})"
    return Refusal(ErrorCode.TASK_ENDED, f"This run was {run.status}{by}. {consequence}")

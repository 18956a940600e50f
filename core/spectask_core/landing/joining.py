"""Lands a queued workflow's finished tasks in its tree, and then hands the workflow over."""

import time

from msgspec.structs import replace

from spectask_core.code.capture import SnapshotCache
from spectask_core.code.take_checkpoints import Review
from spectask_core.errors import ErrorCode, as_refusal
from spectask_core.items.base import Work
from spectask_core.items.snapshot import Snapshot
from spectask_core.items.workflow import WorkflowItem
from spectask_core.landing.land import land
from spectask_core.landing.leftovers import Leftover
from spectask_core.landing.plan import Choices, plan_landing
from spectask_core.landing.sending_back import SentBack
from spectask_core.storage.events import AUTOMATIC, Actor, Channel
from spectask_core.storage.queue import Start
from spectask_core.supervision.actions.perform import note_code
from spectask_core.supervision.checks import Progress, Stopped
from spectask_core.supervision.queue.backlog import QueueView, awaits_hand_over
from spectask_core.supervision.queue.starts import note_start
from spectask_core.wording import abridged
from spectask_core.workflows.model import COMPLETED, WorkflowEdit
from spectask_core.workflows.phases import update_current_phase

# No person is present to vet the agent's commands, or to choose to keep both sides of a conflict.
_CHOICES = Choices(own_checks_only=True, send_back=True)


def join(snapshot: Snapshot, queue: QueueView, task: Work, progress: Progress) -> str:
    """Lands a finished task in its workflow's tree, and returns what was done, in words.

    Any refusal other than a send-back, a stop or a stale view is stored as the task's failure,
    which leaves the task to the person.
    """
    try:
        plan = plan_landing(snapshot, task, _CHOICES, SnapshotCache())
        plan = replace(plan, leftovers=tuple(map(_with_only_its_set_up, plan.leftovers)))
        return land(plan, Actor(AUTOMATIC, Channel.CONSOLE), progress)
    except (SentBack, Stopped):
        raise
    except Exception as error:
        refusal = as_refusal(error)
        if refusal.code != ErrorCode.STALE_VIEW:
            starts = (each.start for each in queue.queued if each.item.key == task.key)
            start = next(starts, None) or Start(0.0)
            note_start(task, replace(start, time=time.time(), failure=refusal.message))
        raise refusal from None


def _with_only_its_set_up(leftover: Leftover) -> Leftover:
    """Returns the leftover with only the ignored files that the tree was seeded with.

    Nobody confirms a list of files to delete, so an ignored file that the agent made keeps the
    tree.
    """
    seeded = leftover.made.seeded
    return leftover._replace(ignored=tuple(each for each in leftover.ignored if each in seeded))


def hand_over(workflow: WorkflowItem) -> str:
    """Asks for the person's sign-off of the workflow, as its agent would. Raises Refusal."""
    edits: list[WorkflowEdit] = []

    def apply(edit: WorkflowEdit, now: WorkflowItem) -> str:
        if not awaits_hand_over(now):  # another console was first
            edit.discard()
            return "it has been handed over already"
        tasks = (f"{each.id} {each.name}".strip() for each in now.workflow.tasks.values())
        summary = f"Every task has joined: {abridged(tasks)}."
        update_current_phase(edit, now.config.for_workflows(now.root), COMPLETED, summary)
        edits.append(edit)
        return "handed over for your sign-off"

    done = workflow.change(Actor("the queue"), apply)
    for edit in edits:
        note_code(workflow, edit, Review(), SnapshotCache())
    return done

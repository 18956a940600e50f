"""The first prompt of an agent that is handed work. It has all that the agent needs to begin."""

from collections.abc import Iterator

from spectask_core.agent.handed_work import HandedWork
from spectask_core.items.base import Work
from spectask_core.items.run import RunItem
from spectask_core.items.workflow import ExecuteTaskItem
from spectask_core.storage.documents import read_document
from spectask_core.storage.events import in_force
from spectask_core.tasks.advice import NO_STEPS, next_steps
from spectask_core.tasks.model import Result, RunStatus
from spectask_core.workflows.review import plan_for

_LONGEST_DETAILS = 8_000  # bytes; tmux takes no command of more than 16,000
_WHO_COMMITS = "You need not commit: the person reviews your change, and spectask commits it."


def prompt_for(item: Work) -> str:
    if isinstance(item, ExecuteTaskItem):
        work = HandedWork(item.owner.folder, item.task.id)
        details = _about_execute_task(item)
        rest = f"The rest is in {item.file} and the plan beside it."
        finish = (
            "Do no other task. When it is done, call the spectask tool state with the action "
            "update_task, status done and a summary."
        )
    else:
        assert isinstance(item, RunItem)
        work = HandedWork(item.task_dir)
        details = _about_task(item)
        rest = "The spectask tool task_resume has the rest."
        finish = next_steps(item.run) if item.run.progress.current_step else NO_STEPS
    whole = "\n\n".join(filter(None, details)).replace("\0", "").encode(errors="replace")
    told = whole[:_LONGEST_DETAILS].decode(errors="ignore")
    return "\n\n".join(
        [
            f"{work.opening} It is running; change code in your own working folder.",
            told if len(whole) <= _LONGEST_DETAILS else f"{told}…\n{rest}",
            f"{finish} {_WHO_COMMITS}" if item.code.home else finish,
        ]
    )


def _about_task(item: RunItem) -> Iterator[str]:
    brief = read_document(f"{item.task_dir}/brief.md").text.strip()
    yield "" if brief.startswith(item.title) else item.title
    yield from _about_earlier_work(item)
    criteria = item.run.verification.criteria
    unmet = [each.criterion for each in criteria if each.result == Result.FAILED]
    yield _listed("These criteria are not met yet", unmet)
    yield brief


def _about_execute_task(item: ExecuteTaskItem) -> Iterator[str]:
    task = item.task
    yield "\n".join(filter(None, (task.name, task.description)))
    yield from _about_earlier_work(item)
    yield _listed("Write only these files", task.files_write)
    yield _listed("Its criteria", task.criteria)
    yield _listed("Its test commands", task.test_commands)
    yield plan_for(item.owner.workflow, task.id, item.file, item.root).strip()


def _about_earlier_work(item: Work) -> Iterator[str]:
    """Yields an earlier agent's summary and the person's comments that were delivered to it.

    The hook passes on the comments that have not been delivered yet.
    """
    if item.code.started or item.status == RunStatus.RUNNING:
        yield "Another agent has begun it." + (item.account and f" Its summary: “{item.account}”")
    said = [
        f"{each.traits.noun}: “{each.full_comment}”"
        for each in in_force(item.events)
        if each.is_decision and each.full_comment and each.uid in item.delivered
    ]
    yield _listed("What the person has said so far, the latest first", said[::-1][:5])


def _listed(heading: str, entries: list[str] | tuple[str, ...]) -> str:
    return "\n- ".join([f"{heading}:", *entries]) if entries else ""

"""Handing a person's decisions to an agent. Only what was shown whole gets a receipt."""

from collections.abc import Iterable

from spectask_core.agent.budget import Budget, in_words, size_in_bytes
from spectask_core.agent.sources import Source
from spectask_core.errors import Refusal
from spectask_core.faults import logged
from spectask_core.sessions.receipts import Receipts
from spectask_core.storage.events import Event
from spectask_core.storage.fields import Doc
from spectask_core.tasks.layout import task_folder

_MORE_IN_ANSWER = (
    "More decisions wait than fit here. Call task_wait now; "
    "if you gave `after`, give the last id that you have read whole."
)
_MORE_IN_HOOK = "More follows: call task_wait if you have a task, or else go on and it will come."


def deliver(sources: Iterable[Source], budget: Budget, *, is_shown: bool = True) -> list[Doc]:
    """Returns the unseen decisions that fit, and writes their receipts.

    It writes none unless `is_shown`, because the host may not show them to the model.
    """
    return [each for source in sources for each in _hand_over(source, budget, is_shown=is_shown)]


def deliver_after(sources: Iterable[Source], budget: Budget, file: str, after: int) -> list[Doc]:
    """Like `deliver`, but returns this file's work's decisions after an id, seen or not."""

    def later(decisions: list[Event]) -> list[Event]:
        return [each for each in decisions if each.id > after]

    handed = []
    for source in sources:
        due = None
        if source.file and task_folder(source.file) == task_folder(file):
            source = source._replace(decisions=later(source.decisions))
            due = sorted([*later(source.foreign), *source.decisions], key=lambda each: each.id)
        handed += _hand_over(source, budget, due)
    return handed


def _hand_over(
    source: Source, budget: Budget, due: list[Event] | None = None, *, is_shown: bool = True
) -> list[Doc]:
    receipts = source.receipts.read()
    handed = None
    has_parts = any(budget.measure(source.described(each)) > budget.size for each in due or ())
    if is_shown and (has_parts or source.handover.is_due(receipts, source.decisions)):
        # If the receipt fails, the decision is delivered again, which is better than never.
        with logged("Writing a receipt", OSError, Refusal), source.receipts.changing() as current:
            handed = _take(source, current, budget, due)
    return _take(source, receipts, budget, due) if handed is None else handed


def _take(source: Source, receipts: Receipts, budget: Budget, due: list[Event] | None) -> list[Doc]:
    """Returns the decisions that fit in the budget, and records them in the receipts."""
    readers = source.handover.readers
    handed = []
    postponed = set()
    for decision in receipts.unseen(readers, source.decisions) if due is None else due:
        key = (source.receipts.record, decision.uid)
        name = f"{decision.uid} {readers[-1]}"  # by session, so a call continues a hook's part
        entry, shown = budget.admit(key, source.described(decision), receipts.partly.pop(name, 0))
        if entry:
            handed.append(entry)
        if shown is not None:
            postponed.add(decision.uid)
        if shown:
            receipts.partly[name] = shown
    source.handover.apply(
        receipts, [each for each in source.decisions if each.uid not in postponed]
    )
    return handed


def as_answer(handed: list[Doc], budget: Budget) -> Doc:
    """Returns the decisions as keys of a tool's answer, without the empty keys."""
    answer = {
        "decisions": [each for each in handed if "history" not in each],
        "history": [each for each in handed if "history" in each],
        "more_decisions": _MORE_IN_ANSWER if budget.is_spent else "",
    }
    return {key: value for key, value in answer.items() if value}


def as_lines(handed: list[Doc], budget: Budget) -> list[str]:
    lines = [f"- {in_words(each)}" for each in handed]
    return [*lines, _MORE_IN_HOOK] if budget.is_spent else lines


def hook_budget(*other_texts: str) -> Budget:
    """Returns the budget that is left for decisions in a hook that also prints these texts."""
    return Budget.for_hook(sum(size_in_bytes(each) + 2 for each in (*other_texts, _MORE_IN_HOOK)))

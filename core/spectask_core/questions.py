"""An agent's questions to a person. They and their answers are events, and change no status.

An answer is a decision whose subject is the question's uid, and whose comment is the answer.
"""

from collections.abc import Collection, Sequence
from typing import Any

from msgspec.structs import replace

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.storage.events import Event, View, in_force
from spectask_core.storage.transaction import Edit
from spectask_core.traits import Act

ASK = "ask"
COLLECT = "collect-answer"
_ENDS_A_TASKS_QUESTIONS = ("pending", "reviewed", "done")


class Question(View, frozen=True):
    uid: str
    text: str
    options: tuple[str, ...]
    task_id: str  # the execute task that it is about, if any
    by: str
    time: float
    answer: Event | None

    def is_asked_by(self, text: str, options: Sequence[str], task_id: str) -> bool:
        """Returns whether these arguments repeat this question. A repeat may omit the options."""
        is_same = _topic(text, task_id) == _topic(self.text, self.task_id)
        return is_same and tuple(options) in ((), self.options)

    def option(self, number: int) -> str:
        """Returns the option with this number, counted from 1. Raises Refusal if there is none."""
        if not 1 <= number <= len(self.options):
            listed = "".join(f"\n  {n}. {each}" for n, each in enumerate(self.options, 1))
            choices = f"Its options:{listed}\n" if listed else "It has none: answer in words."
            message = f"“{self.text}” has no option {number}. {choices}"
            raise Refusal(ErrorCode.INVALID_PARAMS, message)
        return self.options[number - 1]


def _topic(text: str, task_id: str) -> tuple[str, str]:
    return " ".join(text.casefold().split()), task_id


def _questions_in(events: tuple[Event, ...]) -> list[Question]:
    """Returns the questions that are open or have an uncollected answer, oldest first.

    A question with new options replaces the earlier one.
    """
    if not any(event.action == ASK for event in events):
        return []
    asked: dict[tuple[str, str], Event] = {}
    answers: dict[str, Event] = {}
    collected = set()
    for event in in_force(events):
        if event.action == ASK:
            asked[_topic(event.subject, event.task_id)] = event
        elif event.action == Act.ANSWER and event.is_decision:
            answers[event.subject] = event
        elif event.action == COLLECT and event.subject in answers:  # unless it was undone
            collected.add(event.subject)
        elif _ends_all_questions(event):
            asked = {}
        elif ended := _tasks_ended_by(event):
            asked = {key: each for key, each in asked.items() if each.task_id not in ended}
    return [
        Question(
            each.uid,
            each.subject,
            each.options,
            each.task_id,
            each.actor,
            each.time,
            answers.get(each.uid),
        )
        for each in asked.values()
        if each.uid not in collected
    ]


def _ends_all_questions(event: Event) -> bool:
    """Returns whether the event cancels, reopens or completes the whole work.

    Completion counts so that reopened work brings no old question back.
    """
    if event.is_decision:
        return event.action in (Act.CANCEL, Act.REOPEN) and not event.task_id
    return event.action == "current_phase" and event.result == "completed"


def _tasks_ended_by(event: Event) -> set[str]:
    """Returns the execute tasks that the event finishes, cancels or returns to the pool."""
    if event.is_decision and event.action == Act.CANCEL:
        return {event.task_id}
    moves = (each for each in event.effects or (event,) if each.action == "task")
    return {move.task_id for move in moves if move.result in _ENDS_A_TASKS_QUESTIONS}


def answered(events: tuple[Event, ...]) -> list[tuple[str, Event]]:
    """Returns the text of each question that has an answer in force, with that answer."""
    asked = {each.uid: each.subject for each in events if each.action == ASK}
    answers = (each for each in in_force(events) if each.action == Act.ANSWER and each.is_decision)
    return [(asked[each.subject], each) for each in answers if each.subject in asked]


def open_questions(events: tuple[Event, ...]) -> tuple[Question, ...]:
    return tuple(each for each in _questions_in(events) if each.answer is None)


def find_question(
    events: tuple[Event, ...], text: str, options: Sequence[str], task_id: str
) -> Question | None:
    matching = (each for each in _questions_in(events) if each.is_asked_by(text, options, task_id))
    return next(matching, None)


def follow(events: tuple[Event, ...], question: Question) -> Question | None:
    """Returns the question's current state, even if collected, or None if it ended unanswered."""
    for event in in_force(events):
        if event.action == Act.ANSWER and event.is_decision and event.subject == question.uid:
            return replace(question, answer=event)
    return next((each for each in _questions_in(events) if each.uid == question.uid), None)


def ask(
    edit: Edit[Any], text: str, options: Sequence[str], task_id: str, unseen: Collection[str]
) -> None:
    """Records the question, unless it is open or its answer is among the `unseen` decisions.

    An answer that has reached the agent, in whichever way, does not answer the same words again.
    """
    known = find_question(edit.before.events, text, options, task_id)
    if known and (known.answer is None or known.answer.uid in unseen):
        edit.discard()
        return
    summary = f"asked: {text}"
    edit.record(ASK, summary, subject=text, options=list(options) or "", task_id=task_id)


def collect(edit: Edit[Any], question: Question) -> None:
    """Records that the agent has got the answer, so that the same words are now a new question."""
    if any(each.uid == question.uid and each.answer for each in _questions_in(edit.before.events)):
        edit.record(COLLECT, "got the answer", subject=question.uid, task_id=question.task_id)
    else:
        edit.discard()

"""The dialogs for a host's request for permission, and for its questions."""

from spectask_core.sessions.channel import HostQuestion
from spectask_core.supervision.actions.base import Request
from spectask_tui.screens.confirm import Confirm, Job, Result
from spectask_tui.screens.question import Asking


class Permission(Confirm):
    DEFAULT_CLASSES = "-full-width"

    def is_at_end(self) -> bool:
        return self.body.scroll_offset.y >= self.body.max_scroll_y

    def action_confirm(self) -> None:
        if self.job.action.grants and not self.is_at_end():
            self.warn("There is more below. Read to the end with PgDn, then press Enter.")
        else:
            super().action_confirm()

    def action_page(self, pages: int) -> None:
        super().action_page(pages)
        self.warn("")


class HostQuestions(Asking[list[Result]]):
    """Asks a host's questions one after another, and sends all answers after the last."""

    def __init__(self, job: Job, questions: tuple[HostQuestion, ...]) -> None:
        self.job = job
        self.questions = questions
        self.place = 0
        self.answers: dict[str, str] = {}
        super().__init__(job.heading, *self.wording(questions[0]))

    def wording(self, question: HostQuestion) -> tuple[str, list[str]]:
        words = question.text
        if len(self.questions) > 1:
            words = f"{self.questions.index(question) + 1} of {len(self.questions)}: {words}"
        if question.takes_several:
            words += "\nYou can give several numbers, such as 1 3."
        pairs = zip(question.options, question.remarks, strict=True)
        return words, [f"{option} – {remark}" if remark else option for option, remark in pairs]

    def send(self, words: str) -> None:
        question = self.questions[self.place]
        numbers = self.field.comment.replace(",", " ").split()
        is_choice = self.chosen or question.takes_several
        if is_choice and set(numbers) <= self.options.keys():
            words = ", ".join(question.options[int(each) - 1] for each in dict.fromkeys(numbers))
        self.answers[question.text] = words
        self.place += 1
        if self.place < len(self.questions):
            self.ask(*self.wording(self.questions[self.place]))
        else:
            self.run_worker(self.finish())

    async def finish(self) -> None:
        request = Request("\n".join(self.answers.values()), answers=self.answers)
        self.close(await self.job.carry_out(request))

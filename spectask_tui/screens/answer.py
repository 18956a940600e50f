"""The dialog of the answer action."""

from spectask_core.supervision.actions.base import Request
from spectask_tui.screens.confirm import Job, Result
from spectask_tui.screens.question import Asking


class Answer(Asking[list[Result]]):
    def __init__(self, job: Job) -> None:
        question = job.targets[0].preview.question
        assert question is not None
        super().__init__(job.heading, question.text, question.options, job.draft)
        self.job = job

    def send(self, words: str) -> None:
        self.run_worker(self.finish(words))

    async def finish(self, words: str) -> None:
        self.close(await self.job.carry_out(Request(words)))

    def action_back(self) -> None:
        if not self.field.read_only:
            # A number would mean something else in the next dialog.
            self.job.keep_draft("" if self.chosen else self.field.text)
            self.close(None)

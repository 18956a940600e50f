"""Dialogs that ask a question, with numbered options and a field for the answer."""

from collections.abc import Sequence
from typing import TypeVar

from textual.binding import Binding
from textual.widget import Widget

from spectask_core.supervision.actions.base import Request
from spectask_tui.keyboard import TakesText
from spectask_tui.screens.confirm import Job, Result
from spectask_tui.screens.dialog import Dialog
from spectask_tui.text import fit
from spectask_tui.views.blocks import GAP, Block, Para
from spectask_tui.views.invisible import revealed

T = TypeVar("T")
_QUOTED_LENGTH = 30  # of the chosen option, in the line of keys


class Asking(Dialog[T], TakesText):
    """The base of a dialog that asks a question. It does not know who asks.

    The field holds all of its state: an option's number alone chooses it, and anything else is a
    free answer. Only Enter sends, so an answer may begin with a digit. Nothing is chosen at first.
    """

    # With priority, so that in a burst Enter does not overtake the choice.
    BINDINGS = [
        Binding("enter", "confirm", priority=True),
        Binding("down", "choose(1)", priority=True),
        Binding("up", "choose(-1)", priority=True),
    ]

    def __init__(
        self, heading: str, question: str, options: Sequence[str] = (), draft: str = ""
    ) -> None:
        from spectask_tui.widgets.comment_editor import CommentEditor  # slow to import

        self.question = question
        self.options = {str(number): each for number, each in enumerate(options, 1)}
        asks = "An option's number, or your own words" if options else "Your answer"
        self.field = CommentEditor(draft, asks, "comment")
        super().__init__(heading, self.page)
        self.add_class("-question")

    def ask(self, question: str, options: Sequence[str]) -> None:
        """Shows the next question and clears the field."""
        self.question = question
        self.options = {str(number): each for number, each in enumerate(options, 1)}
        self.field.read_only = False
        self.field.load_text("")
        self.on_text_area_changed()

    def send(self, words: str) -> None:
        """Sends the answer, which is an option's text or what was typed, and is never blank."""
        raise NotImplementedError

    @property
    def chosen(self) -> str:
        """The number of the chosen option, or an empty string."""
        typed = self.field.text.strip()
        return typed if typed in self.options else ""

    def page(self, width: int) -> list[Block]:
        page: list[Block] = [Para([(revealed(self.question), "bold")])]
        if self.options:
            page.append(GAP)
        for number, option in self.options.items():
            is_chosen = number == self.chosen
            lead = (f"{'▌' if is_chosen else ' '}{number}  ", "accent bold")
            page.append(Para([(revealed(option), "accent bold" if is_chosen else "")], [lead]))
        return page

    def fields(self) -> list[Widget]:
        return [self.body, self.field]

    def keys(self) -> dict[str, str]:
        does = "answer"
        if self.chosen:
            does += f" “{fit(self.options[self.chosen], _QUOTED_LENGTH).rstrip()}”"
        choosing = {"↑↓": "choose"} if self.options else {}
        return {**choosing, "Enter": does, "Esc": "back"}

    def on_mount(self) -> None:
        self.set_focus(self.field)  # now, for keys that are typed ahead

    def take_text(self, text: str) -> None:
        self.field.take_text(text)

    def on_text_area_changed(self) -> None:
        self.body.rebuild()
        self.warn("")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Lets the arrows choose only while no words are typed, which a choice would replace."""
        can_choose = bool(self.chosen or (self.options and not self.field.comment))
        return can_choose or action != "choose"

    def action_choose(self, rows: int) -> None:
        number = max(1, min(int(self.chosen or 0) + rows, len(self.options)))
        self.field.select_all()
        self.field.take_text(str(number))

    def action_confirm(self) -> None:
        words = self.options.get(self.chosen) or self.field.comment
        if not words:
            self.warn(
                "Type a number or your answer first." if self.options else "Type your answer first."
            )
        elif not self.field.read_only:
            self.field.read_only = True  # what is typed after Enter is not sent
            self.send(words)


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
            self.back_out(self.job.keep_draft("" if self.chosen else self.field.text))

"""Picks the dialog that an action opens, and carries the action out through the core."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from spectask_core.errors import as_refusal
from spectask_core.items.base import Author, Item
from spectask_core.items.host_prompt import HostPromptItem
from spectask_core.sessions.activity import PromptKind
from spectask_core.storage.events import Actor, Channel, LineComment
from spectask_core.supervision.actions.base import Action, Form, Request
from spectask_core.supervision.actions.catalog import ACTIONS
from spectask_core.supervision.actions.note import NOTE
from spectask_core.supervision.actions.on_prompts import PROMPT_ACTIONS
from spectask_core.supervision.actions.perform import perform, person_name
from spectask_core.supervision.drafts import Draft
from spectask_core.wording import counted, plain_names
from spectask_tui.host_prompts import HostPrompts
from spectask_tui.screens.confirm import Confirm, Job, Result
from spectask_tui.screens.dialog import Dialog
from spectask_tui.screens.drafts import Drafts
from spectask_tui.status_styles import DECISION_STYLES
from spectask_tui.views.blocks import GAP, Block
from spectask_tui.views.board import Board
from spectask_tui.views.preview import Target, preview_page, target_of


class Actions:
    def __init__(
        self,
        person: str,
        clock: Callable[[], float],
        catch_up: Callable[..., None],
        show_news: Callable[[], None],
        board: Callable[[], Board],
        prompts: HostPrompts,
    ) -> None:
        self.prompts = prompts
        self.person = person
        self.clock = clock
        self.catch_up = catch_up
        self.show_news = show_news
        self.board = board
        self.drafts = Drafts()

    def actor(self, root: str) -> Actor:
        """Returns the person as the actor of a decision. It may run git for their name."""
        return Actor(self.person or person_name(root), Channel.CONSOLE, self.clock)

    def latest(self, item: Item) -> Item | None:
        return self.board().snapshot.find(item.key)

    def meaning_of(self, name: str, items: list[Item]) -> tuple[Action, list[Item]]:
        """Returns the action that a name stands for, and the items that it acts on.

        On a single agent whose host is asking something, the keys that judge act on that prompt.
        """
        prompt = self.prompts.item_for(items[0]) if len(items) == 1 else None
        if prompt and name in PROMPT_ACTIONS:
            return PROMPT_ACTIONS[name], [prompt]
        return ACTIONS[name], items

    def dialog_for(self, action: Action, items: list[Item]) -> Dialog[list[Result]]:
        # Imported here, because the first frame needs none of these.
        from spectask_tui.screens.choose import ChooseMove
        from spectask_tui.screens.host_prompt import HostQuestions, Permission
        from spectask_tui.screens.question import Answer
        from spectask_tui.screens.verify import Verify

        now = self.clock()
        targets = [target_of(action, item) for item in items]
        name_of = self.board().name_of

        def page(width: int) -> list[Block]:
            blocks: list[Block] = []
            for target in targets:
                name = name_of(target.item) if len(targets) > 1 else ""
                blocks += [GAP, *preview_page(target, width, now, name)]
            return blocks

        job = self.job_for(action, targets)
        if isinstance(items[0], HostPromptItem):
            if questions := items[0].request.questions:
                return HostQuestions(job, questions)
            return Permission(job, page)
        match action.form:
            case Form.CONFIRM | Form.JUDGEMENT:
                return Confirm(job, page, large=any(target.is_long for target in targets))
            case Form.MOVE:
                return ChooseMove(job, page)
            case Form.VERDICTS:
                return Verify(job, now)
            case Form.ANSWER:
                return Answer(job)
            case Form.LANDING | Form.CHECKS:
                raise AssertionError("these run behind the screen, and have dialogs of their own")

    def needs_review(self, action: Action, items: list[Item]) -> bool:
        """Returns whether the action opens the review screen instead of a dialog.

        Drafted line comments need it too, because they are sent only from where they can be seen.
        """
        item = items[0]
        if isinstance(item, HostPromptItem):
            return item.request.kind == PromptKind.APPROVAL
        if len(items) > 1 or not isinstance(item, Author):
            return False
        if action.form == Form.JUDGEMENT:
            return True
        return action.takes_line_comments and bool(self.drafts.load(item).comments)

    def verdicts_in_review(
        self, action: Action, shown: Target, comments: Sequence[LineComment]
    ) -> Confirm:
        """Returns the Verify dialog as it is opened from a review.

        It is bound to the code that the review has shown, and sends the review's comments.
        """
        from spectask_tui.screens.verify import Verify

        target = target_of(action, shown.item)._replace(code=shown.code)
        job = self.job_for(action, [target], is_review=True)

        async def with_comments(request: Request) -> list[Result]:
            return await job.carry_out(replace(request, comments=tuple(comments)))

        count = f" · {counted(len(comments), 'comment')} on lines" if comments else ""
        return Verify(
            job._replace(heading=job.heading + count, carry_out=with_comments), self.clock()
        )

    def job_for(self, action: Action, targets: list[Target], *, is_review: bool = False) -> Job:
        item = targets[0].item
        label = "Review" if is_review and action is NOTE else action.label
        if look := DECISION_STYLES.get(action.name):
            label = f"{look.glyph} {label}"
        draft = self.drafts.load(item).comment
        return Job(
            action,
            targets,
            _heading(label, targets, self.board().name_of),
            draft=draft,
            keep_draft=partial(self.drafts.keep_comment, item, draft),
            carry_out=partial(self.carry_out, action, targets, is_review, draft),
        )

    async def carry_out(
        self, action: Action, targets: list[Target], is_review: bool, draft: str, request: Request
    ) -> list[Result]:
        """Performs the action on each target in a thread, and updates the stored drafts."""
        seen = list(targets)  # a copy, since the person has not seen code that is read later

        def each_in_turn() -> list[Result]:
            stored = self.drafts.load(seen[0].item)
            # A review saves its comment as it is typed. Keep one that another console saved.
            is_own = stored.comment.strip() == request.comment.strip()
            drafted = stored.comment if is_own else request.comment if is_review else draft
            results = [self.attempt(action, target, request) for target in seen]
            for result in results:
                if result.refused:
                    self.drafts.keep_comment(result.item, drafted, request.comment)
                elif is_review:  # a message does not end the review, so files stay seen
                    sent = Draft(drafted, request.comments, {} if action is NOTE else stored.seen)
                    self.drafts.change(result.item, sent, Draft())
                elif result is results[0]:
                    self.drafts.keep_comment(result.item, drafted, "")
            self.catch_up(*(target.item.file for target in seen))
            return results

        results = await asyncio.to_thread(each_in_turn)
        self.show_news()
        return results

    def attempt(self, action: Action, target: Target, request: Request) -> Result:
        """Performs the action on one target. An error is returned as a refused result."""
        item = target.item
        code = target.code.change if target.code else None
        request = replace(request, reviewed=target.preview.reviewed, code=code)
        try:
            return Result(item, perform(action, item, request, self.actor(item.root)).in_words)
        except Exception as error:
            refusal = as_refusal(error)
            return Result(item, plain_names(refusal.message), refusal.code)


def _heading(label: str, targets: list[Target], name_of: Callable[[Item], str]) -> str:
    if len(targets) > 1:
        return f"{label} {len(targets)} marked items"
    words = f"{label} {name_of(targets[0].item)}"
    subject = plain_names(targets[0].preview.subject)
    return f"{words} · {subject}" if subject else words

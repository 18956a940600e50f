"""The dialog in which a person passes or fails each criterion."""

from textual.binding import Binding
from textual.widget import Widget

from spectask_core.storage.events import CHECK_PASSED
from spectask_core.supervision.actions.base import Request
from spectask_core.tasks.model import Criterion, Result
from spectask_tui.screens.choose import Choose
from spectask_tui.screens.confirm import Job
from spectask_tui.status_styles import style_of_status
from spectask_tui.text import Line
from spectask_tui.views import blocks
from spectask_tui.views.blocks import BEFORE_CHANGE, Block, text


class Verify(Choose):
    BINDINGS = [
        Binding("space", "toggle_verdict", priority=True),
        Binding("p,y", "judge(True)", priority=True),
        Binding("f,n", "judge(False)", priority=True),
        Binding("a", "pass_all", priority=True),
    ]

    def __init__(self, job: Job, now: float) -> None:
        super().__init__(job, lambda width: self.about_criterion(now))
        self.add_class("-verify")
        target = job.targets[0]
        self.item = target.item
        self.checks = target.item.latest_checks()
        self.criteria = target.preview.criteria
        self.failed_by_checks = target.preview.failed_by_checks
        self.verdicts = dict.fromkeys(self.failed_by_checks, False)

    def on_mount(self) -> None:
        self.picked()

    def fields(self) -> list[Widget]:
        return [self.choices, self.body, self.comment]

    def result_of(self, criterion: Criterion) -> str:
        """Returns the person's verdict, else the recorded one, else an empty string."""
        if criterion.criterion not in self.verdicts:
            return criterion.result
        return Result.PASSED if self.verdicts[criterion.criterion] else Result.FAILED

    def source_of(self, criterion: Criterion) -> str:
        is_failed = self.result_of(criterion) == Result.FAILED
        if is_failed and criterion.criterion in self.failed_by_checks:
            return "by your check"
        if criterion.criterion in self.verdicts:
            return "by you"
        check = self.checks.get(criterion.command)
        if check and check.outcome == CHECK_PASSED:
            return f"checked {BEFORE_CHANGE}" if criterion.command in self.outdated else "checked"
        return f"claimed {BEFORE_CHANGE}" if criterion.criterion in self.outdated else "claimed"

    @property
    def outdated(self) -> frozenset[str]:
        return self.job.targets[0].outdated

    def show_code_facts(self) -> None:
        self.choices.fill([self.row(criterion) for criterion in self.criteria])
        self.body.rebuild()

    def row(self, criterion: Criterion) -> tuple[Line, Line]:
        result = self.result_of(criterion)
        marker = style_of_status(result or Result.PENDING)
        state = f" {result}, {self.source_of(criterion)}" if result else " not judged"
        return [(f"{marker.glyph} ", marker.style), (criterion.criterion, "")], [
            (state, marker.style)
        ]

    def about_criterion(self, now: float) -> list[Block]:
        if not self.criteria:
            words = "There is nothing to judge: the run has no steps, and its brief no criteria."
            return [text(words, "warn")]
        criterion = self.criteria[self.choices.place]
        page: list[Block] = [text(criterion.criterion, "bold")]
        page += blocks.fact("Evidence", criterion.evidence)
        page += blocks.fact("Reason", criterion.reason)
        if not criterion.result:
            words = "Offered from the brief or the steps. It is left out unless you judge it."
            page.append(text(words, "muted"))
        if criterion.command:
            check = self.checks.get(criterion.command)
            page += blocks.command_with_check(
                criterion.command, check, now, self.outdated, with_output=False
            )
        return page + blocks.attention(self.item, [], now)

    def picked(self) -> None:
        self.choices.fill([self.row(criterion) for criterion in self.criteria])
        self.body.rebuild()
        self.warn("")

    def action_judge(self, passed: bool) -> None:
        if self.criteria:
            self.verdicts[self.criteria[self.choices.place].criterion] = passed
            self.action_pick(1)

    def action_toggle_verdict(self) -> None:
        if self.criteria:
            each = self.criteria[self.choices.place]
            result = self.result_of(each)
            self.verdicts[each.criterion] = result != Result.PASSED
            if result == Result.FAILED and not each.result:
                del self.verdicts[each.criterion]
            self.picked()

    def action_pass_all(self) -> None:
        """Passes every criterion except those that the person or their checks have failed."""
        self.verdicts = {each.criterion: True for each in self.criteria} | self.verdicts
        self.picked()

    def keys(self) -> dict[str, str]:
        return {
            "p": "pass",
            "f": "fail",
            "a": "pass all",
            "Tab": "comment",
            "Enter": "conclude",
            "Esc": "back",
        }

    def request(self) -> Request | str:
        if not any(map(self.result_of, self.criteria)):
            return "Judge a criterion first: p passes, f fails, a passes all."
        return Request(self.comment.comment, verdicts=self.verdicts)

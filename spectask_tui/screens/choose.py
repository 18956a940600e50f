"""The dialogs with a list: a menu of moves, and the criteria of a verification."""

from typing import NamedTuple

from textual.binding import Binding
from textual.widget import Widget

from spectask_core.supervision import checks
from spectask_core.supervision.actions import on_execute_tasks, on_runs, on_workflows
from spectask_core.supervision.actions.base import Request
from spectask_core.workspace.items import ExecuteTaskItem, Item, RunItem, WorkflowItem
from spectask_tui.screens.confirm import Confirm, Job
from spectask_tui.status_styles import style_of_status
from spectask_tui.text import Line, spread
from spectask_tui.views import blocks
from spectask_tui.views.blocks import Block, text
from spectask_tui.widgets.page import Build
from spectask_tui.widgets.rows import Rows


class Choices(Rows[tuple[Line, Line]]):
    def fill(self, rows: list[tuple[Line, Line]]) -> None:
        self.set_rows(rows, [str(number) for number in range(len(rows))])
        self.point_at(str(self.place))

    def draw(self, row: tuple[Line, Line], width: int) -> Line:
        return spread(*row, width)


class Choose(Confirm):
    AUTO_FOCUS = "#choices"
    BINDINGS = [
        Binding("tab,shift+tab", "switch", priority=True),
        Binding("down,j", "pick(1)", priority=True),
        Binding("up,k", "pick(-1)", priority=True),
    ]

    def __init__(self, job: Job, build: Build) -> None:
        super().__init__(job, build)
        self.comment.placeholder = "Tab, then a comment for the agent (optional)"
        self.choices = Choices("choices")

    def fields(self) -> list[Widget]:
        return [self.body, self.choices, self.comment]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.focused is self.choices or action not in (
            "pick",
            "judge",
            "toggle_verdict",
            "pass_all",
        )

    def action_switch(self) -> None:
        self.set_focus(self.comment if self.focused is self.choices else self.choices)

    def action_pick(self, rows: int) -> None:
        self.choices.move(rows)
        self.picked()

    def action_move(self, rows: int) -> None:
        self.action_pick(rows)

    def on_rows_clicked(self) -> None:
        self.picked()

    def picked(self) -> None:
        self.warn("")


class Move(NamedTuple):
    to: str
    refusal: str
    phase: str = ""


def moves_of(item: Item) -> list[Move]:
    if isinstance(item, WorkflowItem):
        phases = sorted(item.workflow.phases, key=lambda name: name != item.workflow.current_phase)
        return [
            Move(to, str(no or ""), name)
            for name in phases
            for to, no in on_workflows.legal_moves(item, name).items()
        ]
    assert isinstance(item, RunItem | ExecuteTaskItem)
    legal = (
        on_runs.legal_moves(item)
        if isinstance(item, RunItem)
        else on_execute_tasks.legal_moves(item)
    )
    return sorted(
        (Move(to, str(no or "")) for to, no in legal.items()), key=lambda move: bool(move.refusal)
    )


class ChooseMove(Choose):
    def __init__(self, job: Job, build: Build) -> None:
        super().__init__(job, build)
        self.moves = moves_of(job.items[0])

    def on_mount(self) -> None:
        def row(move: Move) -> Line:
            look = style_of_status(move.to)
            to = (f"{look.glyph} {move.to}", "faint" if move.refusal else look.style)
            return [
                (f"{move.phase:<13}" * bool(move.phase) + "→ ", "muted"),
                to,
                (f"  {move.refusal}", "faint"),
            ]

        self.choices.fill([(row(move), []) for move in self.moves])

    def keys(self) -> dict[str, str]:
        return {"↑↓": "choose", "Tab": "comment", "Enter": "move", "Esc": "back"}

    def request(self) -> Request | str:
        if not self.moves:
            return "There is no move to make."
        move = self.moves[self.choices.place]
        return move.refusal or Request(self.comment.value.strip(), to=move.to, phase=move.phase)


class Verify(Choose):
    BINDINGS = [
        Binding("space", "toggle_verdict", priority=True),
        Binding("p,y", "judge(True)", priority=True),
        Binding("f,n", "judge(False)", priority=True),
        Binding("a", "pass_all", priority=True),
    ]

    def __init__(self, job: Job, item: RunItem, now: float) -> None:
        super().__init__(job, lambda width: self.about_criterion(now))
        self.add_class("-verify")
        self.item = item
        self.criteria = on_runs.offered_criteria(item)
        self.by_checks = on_runs.verdicts_of_checks(item)
        self.verdicts = self.by_checks.copy()

    def on_mount(self) -> None:
        self.picked()

    def fields(self) -> list[Widget]:
        return [self.choices, self.body, self.comment]

    def result_of(self, number: int) -> str:
        criterion = self.criteria[number]
        return {True: "passed", False: "failed", None: criterion.result}[
            self.verdicts.get(criterion.criterion)
        ]

    def about_criterion(self, now: float) -> list[Block]:
        if not self.criteria:
            return [
                text(
                    "There is nothing to judge: the run has no steps, and its brief no success criteria.",
                    "warn",
                )
            ]
        criterion = self.criteria[self.choices.place]
        page: list[Block] = [text(criterion.criterion, "bold")]
        page += blocks.fact("Evidence", criterion.evidence) + blocks.fact(
            "Reason", criterion.reason
        )
        if not criterion.result:
            page.append(
                text(
                    "Offered from the brief or the steps. It is left out unless you judge it.",
                    "muted",
                )
            )
        if criterion.command:
            page += blocks.command_with_check(self.item, criterion.command, now, with_output=False)
        return page + blocks.attention(self.item, [], now)

    def picked(self) -> None:
        rows, checked = [], checks.latest_checks(self.item)
        for number, each in enumerate(self.criteria):
            result, check = self.result_of(number), checked.get(each.command)
            look = style_of_status(result or "pending")
            source = "by you" if each.criterion in self.verdicts else "claimed" if result else ""
            if result == "failed" and each.criterion in self.by_checks:
                source = "by your check"
            elif check and source == "claimed" and check[0].result == "0":
                source = "checked"
            state = (f" {result}, {source}" if result else " not judged", look.style)
            rows.append(([(f"{look.glyph} ", look.style), (each.criterion, "")], [state]))
        self.choices.fill(rows)
        self.body.rebuild()
        self.warn("")

    def action_judge(self, passed: bool) -> None:
        if self.criteria:
            self.verdicts[self.criteria[self.choices.place].criterion] = passed
            self.action_pick(1)

    def action_toggle_verdict(self) -> None:
        if self.criteria:
            each, result = self.criteria[self.choices.place], self.result_of(self.choices.place)
            self.verdicts[each.criterion] = result != "passed"
            if result == "failed" and not each.result:
                del self.verdicts[each.criterion]
            self.picked()

    def action_pass_all(self) -> None:
        """What the person has failed stays failed."""
        self.verdicts = {each.criterion: True for each in self.criteria} | self.verdicts
        self.picked()

    def keys(self) -> dict[str, str]:
        return {
            "p": "pass",
            "f": "fail",
            "a": "pass all",
            "Tab": "comment",
            "Enter": "finalize",
            "Esc": "back",
        }

    def request(self) -> Request | str:
        if not any(map(self.result_of, range(len(self.criteria)))):
            return "Judge a criterion first: p passes, f fails, a passes all."
        return Request(self.comment.value.strip(), verdicts=self.verdicts)

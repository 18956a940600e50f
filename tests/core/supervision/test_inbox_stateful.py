"""Whatever agents and the person do, an empty inbox can be believed, and so can each row."""

import random
import time

import pytest

from spectask_core.items.base import Work
from spectask_core.loading.reading import read_snapshot
from spectask_core.supervision.actions.catalog import ACTIONS
from spectask_core.supervision.inbox import inbox

A_MINUTE = 61  # by then, a wake has started a turn and a dialog has been answered
FINALIZE = {"action": "finalize", "criteria": [{"criterion": "It works", "result": "passed"}]}


class Player:
    """One agent, which does only what a host would let it do in its state."""

    def __init__(self, repo, session, name):
        self.repo, self.session, self.name = repo, session, name
        self.state = "working"
        self.tasks = [name]  # the one at hand comes last

    @property
    def task_dir(self):
        return f"spec-task/{self.tasks[-1]}"

    def moves(self):
        at_work = [self.edit, self.create, self.tick, self.finalize, self.stop, self.stop]
        return {
            "working": [*at_work, self.break_off, self.show_dialog, self.turn_to_another],
            "idle": [self.prompt, self.prompt, self.prompt, self.die],
            "dialog": [self.go_on],
            "gone": [],
        }[self.state]

    def edit(self):
        path = self.repo.root / f"{self.name}.py"
        if "block" not in self.session.hook(
            "before-tool-call", tool="Edit", params={"path": str(path)}
        ):
            path.write_text(f"{time.time()}\n")

    def create(self):
        self.call(
            "task_create", task_name=self.tasks[-1], brief="Do it.", steps=["One"], start=True
        )

    def turn_to_another(self):
        self.tasks.append(f"{self.name}-{len(self.tasks)}")
        self.create()

    def tick(self):
        self.call(
            "steps_update", task_dir=self.task_dir, changes=[{"id": 1, "status": "completed"}]
        )

    def finalize(self):
        self.call("task_verify", task_dir=self.task_dir, action=FINALIZE)

    def call(self, tool, **params):
        if "block" not in self.session.hook("before-tool-call", tool=tool, params=params):
            self.repo.call(tool, **params)

    def stop(self):
        self.state = "working" if self.session.stop().get("block") else "idle"

    def break_off(self):
        self.session.hook("status", status="failed", error="Overloaded")
        self.state = "idle"

    def show_dialog(self):
        self.session.hook("status", status="waiting")
        self.state = "dialog"

    def go_on(self):
        self.session.hook("status", status="working")
        self.state = "working"

    def prompt(self):
        self.session.prompt()
        self.state = "working"

    def die(self):
        self.session.kill()
        self.state = "gone"


def check(repo, players):
    snapshot = read_snapshot([str(repo.root)])
    rows = inbox(snapshot, time.time() + A_MINUTE)
    listed = {row.item.target for row in rows}
    work = {item.target: item for item in snapshot.items() if isinstance(item, Work)}
    for player in players:
        own = [work[name] for name in player.tasks if name in work]
        has_row = bool({*player.tasks, player.session.target} & listed)
        has_more_to_do = any(each.is_unfinished for each in own)
        if player.state == "dialog" or (player.state != "working" and has_more_to_do):
            assert has_row, player.name
        agent = repo.item(player.session.target) if player.state == "idle" else None
        assert has_row or not (agent and any(each.wakes for each in agent.record.untold))
        if player.state == "working" and own:
            assert own[-1].assessment.waits_for != "agent" or own[-1].target not in listed
            assert not [row for row in rows if row.item in own and row.kind == "stale"]
    for item in snapshot.live_authors:
        if item.waits_to_land or getattr(item, "awaits_review", False):
            assert item.target in listed
    for row in rows:
        assert not (row.action and ACTIONS[row.action].refusal(row.item)), row
    return rows


def step_in(repo, chance):
    """The person does something that the inbox has not asked for."""
    offered = [
        (action, item.target)
        for item in read_snapshot([str(repo.root)]).live_authors
        for action in ("note", "pause", "unblock", "cancel", "retry", "undo")
        if not ACTIONS[action].refusal(item)
    ]
    if offered:
        repo.act(*chance.choice(offered), "Because")


@pytest.mark.parametrize("seed", range(4))
def test_what_is_not_at_work_has_a_row_and_each_row_can_be_acted_on(repo, new_session, seed):
    chance = random.Random(seed)
    repo.configure(completion={"requires_human": True})
    repo.commit()
    players = [Player(repo, new_session(name), name) for name in ("one", "two")]
    for _ in range(60):
        asked = [row for row in check(repo, players) if row.action in ("approve", "unblock")]
        moves = [move for player in players for move in player.moves()]
        if asked and chance.random() < 0.3:
            row = chance.choice(asked)
            action = (
                chance.choice([row.action, "reject"]) if row.action == "approve" else row.action
            )
            repo.cli("diff", row.item.target)
            repo.act(action, row.item.target, "Because")
        elif chance.random() < 0.2:
            step_in(repo, chance)
        elif moves:
            chance.choice(moves)()

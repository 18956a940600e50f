"""Tries what each surface recommends, and takes it back, for the stateful test."""

import re
import shutil
import time
from contextlib import contextmanager

from spectask_core.loading.reading import read_snapshot
from spectask_core.storage.events import Actor
from spectask_core.supervision.actions.base import Request
from spectask_core.supervision.actions.catalog import ACTIONS
from spectask_core.supervision.actions.check import CHECK
from spectask_core.supervision.actions.land import LAND
from spectask_core.supervision.actions.perform import perform
from spectask_core.supervision.checks import CheckResult
from spectask_core.supervision.inbox import inbox


@contextmanager
def taken_back(project):
    saved = shutil.copytree(project.root, f"{project.root}.saved")
    try:
        yield
    finally:
        shutil.rmtree(project.root)
        shutil.move(saved, project.root)


def accepts(project, action, item):
    """Raises unless the action goes through with what its dialog offers first."""
    rule = action.rule_for(item)
    assert " will " in rule.effect(item), "A dialog must not say that it has happened."
    preview = rule.preview(item)
    moves = [move for move in preview.moves if not move.refusal]
    request = Request(
        "Because",
        to=moves[0].to if moves else "",
        phase=moves[0].phase if moves else "",
        verdicts={each.criterion: True for each in preview.criteria},
        reviewed=preview.reviewed,
        checks=(CheckResult("true", "0", ""),) if action is CHECK else (),
    )
    with taken_back(project):
        assert perform(action, item, request, Actor("tester", "console"))


def try_the_inbox(project):
    for waiting in inbox(read_snapshot([str(project.root)]), time.time()):
        assert waiting.action, waiting
        accepts(project, ACTIONS[waiting.action], waiting.item)


def try_the_footer(project, item):
    for action in ACTIONS.values():
        if action is not LAND and not action.refusal(item):  # which needs git
            accepts(project, action, item)


def try_the_advice_on_a_run(project, task_dir):
    answer = project.ok("task_resume", task_dir=task_dir)
    advice = answer["next_action"]
    if "in their inbox" in advice or "sign-off" in advice:
        target = project.item(answer["task_dir"]).target
        assert target in [listed for _, listed in project.inbox()]
    with taken_back(project):
        if "task_archive" in advice:
            project.ok("task_archive", task_dir=task_dir, dry_run=True)
        if "task_verify" in advice:
            project.criterion(task_dir, "c")
            project.finalize(task_dir)
        if "remove the block" in advice:
            for block in answer["blocked_by"]:
                project.log(task_dir, "remove-block", task=block["task"])
        if "task_resume" in advice:
            assert project.ok("task_resume", task_dir=task_dir, start=True)["status"] == "running"
        project.move(task_dir, *re.findall(r"(?:[Mm]ove it|and then) to (\w+)", advice))


def try_the_ready_tasks(project, kb_dir):
    for task_id in project.state(kb_dir, "get_ready_tasks")["ready_tasks"]:
        with taken_back(project):
            project.execute_task(kb_dir, task_id, "running")


def is_held_by_the_hook(project, session, path):
    answer = project.hook("before-tool-call", session=session, tool="Edit", params={"path": path})
    return bool(answer.get("block"))


def is_held_by_the_tools(project, tool, **params):
    with taken_back(project):
        message = project.call(tool, **params).get("message", "")
    return bool(re.search("was (paused|cancelled) by tester", message))

"""Running the person's checks on work that is handed over, before they are asked about it."""

from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile

from spectask_core.errors import LedgerDamage
from spectask_core.items.base import Item, Work
from spectask_core.items.snapshot import Snapshot
from spectask_core.project.config import Config
from spectask_core.project.roots import ledger_of
from spectask_core.project.settings import commands_in_force
from spectask_core.storage.events import AUTOMATIC, Actor, Channel
from spectask_core.supervision.actions.base import Request
from spectask_core.supervision.actions.check import CHECK
from spectask_core.supervision.actions.perform import perform
from spectask_core.supervision.actions.reject import REJECT
from spectask_core.supervision.checks import NOT_FOUND, CheckResult, Progress, held_when_free
from spectask_core.supervision.same_code import require_code_in_place
from spectask_core.traits import Act
from spectask_core.wording import abridged

LOCK = ".checking.flock"


def awaits_checks(item: Item) -> bool:
    """It reads the ledger, but only for work that has just been handed over."""
    if not (isinstance(item, Work) and item.assessment.asks_for_verdict):
        return False
    latest = takewhile(lambda each: each.is_decision, reversed(item.events))
    if any(each.action in (Act.CHECK, Act.UNDO) for each in latest):
        return False
    with suppress(LedgerDamage):  # it is an item of its own
        checks = commands_in_force(item.root).checks
        return checks.automatic and bool(checks.commands)
    return False


def check_automatically(key: str, latest: Callable[[], Snapshot], progress: Progress) -> None:
    """Of several consoles, one runs them. Raises Refusal or OSError."""
    if (item := latest().find(key)) is None:
        return
    lock_file = ledger_of(item.root).path_to_write(f"{item.record_id}/{LOCK}")
    with held_when_free(lock_file, progress):
        item = latest().find(key)
        if not (isinstance(item, Work) and awaits_checks(item)):
            return
        require_code_in_place(item)
        results: list[CheckResult] = []
        for command in commands_in_force(item.root).checks.commands:
            results.append(progress.run(command, item.command_folder()))
            progress.require_going_on()
        failed = [each for each in results if not each.passed]
        actor = Actor(AUTOMATIC, Channel.CONSOLE)
        can_be_mended = not any(each.outcome in NOT_FOUND for each in failed)
        if failed and can_be_mended and may_send_back(item, latest().workspace_of(item).config):
            commands = abridged(f"`{each.command}`" for each in failed)
            comment = f"The project's checks fail: {commands}. Fix that, and hand it over again."
            perform(REJECT, item, Request(comment, checks=tuple(results)), actor)
        else:
            perform(CHECK, item, Request(checks=tuple(results)), actor)


def may_send_back(item: Work, config: Config) -> bool:
    """The count starts again with each decision that the person makes themselves."""
    policy = config.failure_policy.verify_failed
    decisions = (each for each in reversed(item.events) if each.is_decision)
    rounds = takewhile(lambda each: each.actor == AUTOMATIC, decisions)
    sent_back = sum(each.action == Act.REJECT for each in rounds)
    return policy.strategy != "escalate" and sent_back < policy.max_retries

"""Runs the automatic checks, on the same code that a landing would check."""

from collections.abc import Callable

from spectask_core.code.branches import branch_named
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.history import History
from spectask_core.code.merging import merged, target_at, target_in
from spectask_core.code.patch import with_contents
from spectask_core.items.base import Work
from spectask_core.items.snapshot import Snapshot
from spectask_core.landing.checkout import checkout_for
from spectask_core.landing.merged_checks import checked
from spectask_core.landing.sending_back import may_send_back
from spectask_core.landing.trial import MergedCode
from spectask_core.project.roots import ledger_of
from spectask_core.project.settings import commands_in_force
from spectask_core.storage.events import AUTOMATIC, Actor, Channel
from spectask_core.storage.git import as_refusals
from spectask_core.supervision.actions.base import Request
from spectask_core.supervision.actions.check import CHECK
from spectask_core.supervision.actions.perform import perform
from spectask_core.supervision.actions.reject import REJECT
from spectask_core.supervision.automatic_checks import awaits_checks
from spectask_core.supervision.checks import NOT_FOUND, CheckResult, Progress, held_when_free
from spectask_core.supervision.code_under_test import run_checks
from spectask_core.supervision.same_code import require_code_in_place
from spectask_core.wording import abridged

_LOCK = ".checking.flock"


def check_automatically(key: str, latest: Callable[[], Snapshot], progress: Progress) -> None:
    """Runs the item's checks if they are due, and records the results or sends the work back.

    A lock lets only one of several consoles run them. Raises Refusal or OSError.
    """
    if (item := latest().find(key)) is None:
        return
    lock_file = ledger_of(item.root).path_to_write(f"{item.record_id}/{_LOCK}")
    with held_when_free(lock_file, progress):
        item = latest().find(key)
        if not (isinstance(item, Work) and awaits_checks(item)):
            return
        with as_refusals():
            results = _results_for(item, progress)
        failed = [each for each in results if not each.passed]
        actor = Actor(AUTOMATIC, Channel.CONSOLE)
        can_be_mended = not any(each.outcome in NOT_FOUND for each in failed)
        if failed and can_be_mended and may_send_back(item, latest().workspace_of(item).config):
            commands = abridged(f"`{each.command}`" for each in failed)
            comment = (
                f"The project's checks fail on your work, merged with its target: {commands}. "
                "Fix that, and hand it over again."
            )
            perform(REJECT, item, Request(comment, checks=results), actor)
        else:
            perform(CHECK, item, Request(checks=results), actor)


def _results_for(item: Work, progress: Progress) -> tuple[CheckResult, ...]:
    commands = commands_in_force(item.root).checks.commands
    if (code := _merged_code(item)) is None:
        require_code_in_place(item)
        return run_checks(commands, item.command_folder(), progress)
    return checked(code, commands, progress)


def _merged_code(item: Work) -> MergedCode | None:
    """Returns the work merged with its target. Raises GitFailed.

    Returns None if there is nothing to merge, or it does not merge cleanly.
    """
    if (home := item.code.home) is None:
        return None
    history = History(item.code, SnapshotCache())
    patch = with_contents(home, history.current_patch)
    if item.task_id and patch.trees - {home.id}:
        checkout, name = home, home.branch()
        target = target_in(home, history.snapshots.of(home), None)
    elif not item.task_id and patch.landing_files and (branch := branch_named(home, patch.target)):
        checkout, name = checkout_for(home, branch), branch.name
        target = target_at(history.store, branch.tip)
    else:
        return None
    result = merged(history.store, patch.landing_files, target)
    return (
        None
        if result.troubled
        else MergedCode(checkout, item.root, name, target.commit, result.tree)
    )

"""Runs checks on merged code. A pass is cached by git tree and commands, and not repeated."""

from collections.abc import Sequence

from spectask_core.code.cache import recall, remember
from spectask_core.handout.work_trees import prepare_tree, workspace_in
from spectask_core.landing.trial import MergedCode, trial_of
from spectask_core.project.settings import commands_in_force
from spectask_core.storage.events import CHECK_PASSED
from spectask_core.storage.git import LONG_SECONDS, git, object_id
from spectask_core.storage.repository import WorkTree, main_checkout
from spectask_core.supervision.checks import CheckResult, Progress
from spectask_core.supervision.code_under_test import run_check

_NOBODY = ("-c", "user.name=spectask", "-c", "user.email=spectask@example.invalid")


def _key(code: MergedCode, commands: Sequence[str]) -> tuple[str, ...]:
    set_up = commands_in_force(code.root).worktrees.setup
    return (
        "passed",
        workspace_in(main_checkout(code.checkout), code.root),
        code.tree,
        *set_up,
        "",
        *commands,
    )


def earlier_pass(code: MergedCode, commands: Sequence[str]) -> tuple[CheckResult, ...] | None:
    """Returns passing results if this code has passed before, or None if the commands must run."""
    if commands and not recall(*_key(code, commands)):
        return None
    return tuple(CheckResult(each, CHECK_PASSED, "") for each in commands)


def checked(
    code: MergedCode, commands: Sequence[str], progress: Progress
) -> tuple[CheckResult, ...]:
    """Returns an earlier pass, or else what `run_checks_in` gives in a new trial."""
    if (passed := earlier_pass(code, commands)) is not None:
        return passed
    with trial_of(code, progress) as trial:
        return run_checks_in(trial, code, commands, progress)


def run_checks_in(
    trial: WorkTree, code: MergedCode, commands: Sequence[str], progress: Progress
) -> tuple[CheckResult, ...]:
    """Sets the trial up, and runs the commands in it until one fails.

    Raises GitFailed, OSError or Refusal.
    """
    key = _key(code, commands)
    parents = ("-p", code.parent) if code.parent else ()
    commit = object_id(trial.top, *_NOBODY, "commit-tree", *parents, "-m", "Trial", code.tree)
    git(trial.top, "reset", "-q", "--hard", "--no-recurse-submodules", commit, seconds=LONG_SECONDS)
    prepare_tree(trial, main_checkout(code.checkout), code.root, progress)
    # The set-up may have rewritten a lock file or the like.
    git(trial.top, "reset", "-q", "--hard", "--no-recurse-submodules", commit, seconds=LONG_SECONDS)
    results = []
    for number, command in enumerate(commands, 1):
        progress.stage = f"check {number}/{len(commands)}"
        results.append(run_check(command, workspace_in(trial, code.root), code.checkout, progress))
        if not results[-1].passed:
            return tuple(results)
    remember(True, *key)
    return tuple(results)

"""Making the commit and checking it, away from everybody's work trees."""

import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from spectask_core.code.status import changes_between
from spectask_core.code.versions import printable_path
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.handout.work_trees import add_tree, prepare_tree
from spectask_core.landing.checkout import checkout_of
from spectask_core.landing.plan import Plan
from spectask_core.storage.files import list_folder, write_disposable
from spectask_core.storage.git import LONG_SECONDS, GitFailed, git, object_id
from spectask_core.storage.repository import (
    TRIAL,
    WorkTree,
    first_line,
    main_checkout,
    same_place_in,
)
from spectask_core.supervision.actions.base import not_now
from spectask_core.supervision.checks import NOT_FOUND, CheckResult, Progress, outcome_in_words
from spectask_core.wording import abridged, spelled_out

COMMIT_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit")


class CheckFailed(Exception):
    def __init__(self, results: tuple[CheckResult, ...]) -> None:
        self.results = results


def require_identity(home: WorkTree) -> None:
    try:
        for who in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"):
            git(home.top, "var", who)
    except GitFailed:
        message = "git does not know who you are. Set user.name and user.email with `git config`."
        raise Refusal(ErrorCode.INVALID_PARAMS, message) from None


def checked_commit(plan: Plan, parent: str, tree: str, message: str, progress: Progress) -> str:
    """Returns a commit that no ref reaches yet. Raises CheckFailed, GitFailed or Refusal.

    Without checks and hooks it needs no files, and then costs nothing in a large repository.
    """
    home = plan.home
    plan.store.export(tree, parent)
    hooks = hooks_folder(
        (checkout_of(home, plan.branch) if plan.branch else None) or main_checkout(home)
    )
    if not (plan.checks or any(os.access(f"{hooks}/{name}", os.X_OK) for name in COMMIT_HOOKS)):
        signs = git(home.top, "config", "--bool", "--default=false", "commit.gpgSign").strip()
        options = (*(["-p", parent] if parent else []), *(["-S"] if signs == b"true" else []))
        text = f"{message.strip()}\n".encode(errors="replace")
        made = git(home.top, "commit-tree", *options, tree, given=text, seconds=LONG_SECONDS)
        return made.decode().strip()
    with trial_tree(plan, parent, tree, progress) as trial:
        commit = commit_with_hooks(trial, hooks, message, progress)
        changed = changes_between(plan.store, home, tree, commit)
        if changed or object_id(trial.top, "rev-parse", f"{commit}^@") != parent:
            what = abridged(map(printable_path, changed)) or "the history"
            raise not_now(f"A commit hook has changed {what}, so nothing has landed.")
        run_checks(plan, trial, progress)
    return commit


def check_in_trial(plan: Plan, parent: str, tree: str, progress: Progress) -> None:
    """For code that lands without a commit."""
    if plan.checks:
        plan.store.export(tree, parent)
        with trial_tree(plan, parent, tree, progress) as trial:
            run_checks(plan, trial, progress)


def hooks_folder(tree: WorkTree) -> str:
    """The person's own, also where the setting is a path within a work tree."""
    found = git(
        tree.top, "rev-parse", "--path-format=absolute", "--git-path", "hooks", as_person=True
    )
    return os.fsdecode(found).removesuffix("\n")


@contextmanager
def trial_tree(plan: Plan, parent: str, tree: str, progress: Progress) -> Iterator[WorkTree]:
    """Yields a work tree that is ready to work in, with the result staged on top of its parent."""
    progress.say("Checking the merged code out…")
    top = os.path.realpath(tempfile.mkdtemp(prefix=TRIAL))
    try:
        start = parent or object_id(plan.home.top, "commit-tree", "-m", "Trial", tree)
        trial = add_tree(plan.home, top, ["--detach"], start, files_of=tree)
        if not parent:  # a first commit is made on a branch that has none
            git(top, "symbolic-ref", "HEAD", f"refs/worktree/{TRIAL}")
        prepare_tree(trial, main_checkout(plan.home), plan.item.root, progress)
        yield trial
    finally:
        shutil.rmtree(top, ignore_errors=True)
        remove_trial_trees(plan.home)


def remove_trial_trees(home: WorkTree) -> None:
    """Also those of a landing that was killed. The caller holds the lock on landing."""
    for name in list_folder(container := f"{home.common_dir}/worktrees"):
        if name.startswith(TRIAL):
            top = os.path.dirname(first_line(f"{container}/{name}/gitdir"))
            for folder in (top, f"{container}/{name}"):
                if os.path.basename(folder) == name:
                    shutil.rmtree(os.path.join(container, name, folder), ignore_errors=True)
    with suppress(OSError):  # git removes it with the last tree, too
        os.rmdir(container)


def commit_with_hooks(trial: WorkTree, hooks: str, message: str, progress: Progress) -> str:
    progress.say("Committing…")
    write_disposable(file := f"{trial.git_dir}/MESSAGE", message.encode(errors="replace"))
    settings = ["-c", f"core.hooksPath={hooks}", "-c", "gc.auto=0"]
    line = shlex.join(["git", *settings, "commit", "-q", "--cleanup=whitespace", "-F", file])
    result = progress.run_quietly(line, trial.top)
    progress.require_going_on()
    if not result.passed:
        said = result.output.strip() or outcome_in_words(result.outcome)
        raise Refusal(ErrorCode.IO_ERROR, f"git did not commit, so nothing has moved: {said}")
    return object_id(trial.top, "rev-parse", "HEAD")


def run_checks(plan: Plan, trial: WorkTree, progress: Progress) -> None:
    folder = same_place_in(trial, plan.item.root)
    os.makedirs(folder, exist_ok=True)
    results = []
    for command in plan.checks:
        results.append(result := progress.run(command, folder))
        progress.require_going_on()
        if result.outcome in NOT_FOUND:  # which the agent can do nothing about
            message = (
                f"`{spelled_out(command)}` cannot run in a fresh work tree, so nothing moved. "
                "Have worktrees.setup in the config install what it needs."
            )
            raise Refusal(ErrorCode.IO_ERROR, message)
        if not result.passed:
            raise CheckFailed(tuple(results))

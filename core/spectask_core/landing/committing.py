"""Makes a commit as `git commit` would: with the person's hooks, identity and signing."""

import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from spectask_core.code.store import ContentStore
from spectask_core.code.versions import printable_path
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.handout.local_files import copy_included
from spectask_core.landing.trial import MergedCode
from spectask_core.storage.files import content_of, write_disposable
from spectask_core.storage.git import LONG_SECONDS, GitFailed, git, words_in
from spectask_core.storage.repository import WorkTree
from spectask_core.supervision.actions.base import not_now
from spectask_core.supervision.checks import NO_TERMINAL, Progress
from spectask_core.supervision.code_under_test import python_path
from spectask_core.wording import abridged

_MESSAGE = ".git/COMMIT_EDITMSG"
BEFORE_COMMIT = {  # with their arguments
    "pre-commit": (),
    "prepare-commit-msg": (_MESSAGE, "message"),
    "commit-msg": (_MESSAGE,),
}
_TOOLS = ("node_modules", ".venv", "venv")  # where hooks look for what the person has installed


class HookRefused(Refusal):
    pass


def require_identity(checkout: WorkTree) -> None:
    try:
        for who in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"):
            git(checkout.top, "var", who)
    except GitFailed:
        message = "git does not know who you are. Set user.name and user.email with `git config`."
        raise Refusal(ErrorCode.INVALID_PARAMS, message) from None


def commit_hooks(checkout: WorkTree) -> set[str]:
    """Returns the events that have a hook, as a file or in git's config."""
    folder = _hooks_folder(checkout)
    events = (*BEFORE_COMMIT, "post-commit")
    asking = ("config", "-z", "--get-regexp", r"^hook\..*\.event$")
    entries = words_in(git(checkout.top, *asking, fine=(0, 1)))
    configured = {each.partition("\n")[2] for each in entries}
    return {each for each in events if each in configured or os.access(f"{folder}/{each}", os.X_OK)}


def _hooks_folder(checkout: WorkTree) -> str:
    asking = ("rev-parse", "--path-format=absolute", "--git-path", "hooks")
    return os.fsdecode(git(checkout.top, *asking, as_person=True)).removesuffix("\n")


def run_hooks(trial: WorkTree, code: MergedCode, message: str, progress: Progress) -> str:
    """Runs the commit hooks in the trial, and returns the message as they have left it.

    Raises GitFailed, OSError or Refusal.
    """
    progress.say("Running your commit hooks…", "hooks")
    write_disposable(trial.absolute(_MESSAGE), f"{message}\n".encode(errors="replace"))
    copy_included(code.checkout, trial)
    with _persons_tools(code.checkout, trial) as settings:
        variables = python_path("", trial.top, code.checkout)
        variables |= {"GIT_INDEX_FILE": f"{trial.git_dir}/index", "GIT_EDITOR": ":"}
        for name, arguments in BEFORE_COMMIT.items():
            words = ["git", *settings, "hook", "run", "--ignore-missing", name, "--", *arguments]
            result = progress.run_quietly(shlex.join(words), trial.top, **variables)
            progress.raise_if_stopped()
            if not result.passed:
                cause = f"Your {name} hook refused it, so nothing has moved: {result.complaint}"
                raise HookRefused(ErrorCode.IO_ERROR, cause)
    if changed := words_in(
        git(trial.top, "diff-index", "--cached", "--name-only", "-z", code.tree)
    ):
        names = abridged(map(printable_path, changed))
        raise not_now(f"A commit hook has changed {names}, so nothing has landed.")
    return content_of(trial.absolute(_MESSAGE)).decode(errors="replace")


@contextmanager
def _persons_tools(checkout: WorkTree, trial: WorkTree) -> Iterator[list[str]]:
    """Lends the person's hooks and installed tools to the trial, and yields the options for git.

    The tools are linked only while the hooks run, because a set-up would write to them.
    """
    links = {
        trial.absolute(name): checkout.absolute(name)
        for name in _TOOLS
        if os.path.isdir(checkout.absolute(name)) and not os.path.lexists(trial.absolute(name))
    }
    for link, folder in links.items():
        os.symlink(folder, link)
    hooks = _hooks_folder(checkout)
    if hooks == f"{checkout.common_dir}/hooks" and os.path.isdir(hooks):
        # Copies, because a hook may install itself again.
        present = (each for each in os.scandir(hooks) if os.path.exists(each))
        for each in present:
            copy = shutil.copytree if each.is_dir() else shutil.copy
            copy(each.path, f"{trial.git_dir}/hooks/{each.name}")
        yield []
    else:
        yield ["-c", f"core.hooksPath={hooks}"]
    for link in filter(os.path.islink, links):
        os.unlink(link)


def make_commit(code: MergedCode, message: str) -> str:
    """Returns a commit that no ref reaches yet. Raises GitFailed or Refusal."""
    top = code.checkout.top
    if not message.strip():
        raise not_now("The commit's message is empty, so nothing has landed.")
    ContentStore(code.checkout).export(code.tree, code.parent)
    signs = git(top, "config", "--bool", "--default=false", "commit.gpgSign").strip() == b"true"
    parents = (word for each in (code.parent, code.second_parent) if each for word in ("-p", each))
    options = (*parents, *(["-S"] if signs else []))
    text = git(top, "stripspace", given=message.encode(errors="replace"))
    made = git(
        top,
        "commit-tree",
        *options,
        code.tree,
        given=text,
        variables=NO_TERMINAL,
        seconds=LONG_SECONDS,
        as_person=True,
    )
    return made.decode().strip()


def run_post_commit(checkout: WorkTree, progress: Progress) -> None:
    """Runs the post-commit hook. As with git, its failure undoes nothing."""
    progress.say("Running your post-commit hook…")
    progress.run_quietly("git hook run --ignore-missing post-commit", checkout.top)

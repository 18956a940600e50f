"""Pushing an approved commit, and opening a pull request. Nothing else in spectask pushes."""

import os
import re
import shlex
import shutil
import tempfile
from typing import NamedTuple

from spectask_core.code.branches import Branch, tip_of
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.handout.names import name_from, numbered
from spectask_core.storage.git import git
from spectask_core.storage.repository import WorkTree
from spectask_core.supervision.checks import Progress


class Remote(NamedTuple):
    name: str
    branch: str  # the target, as the remote calls it
    tip: str  # as it was last fetched, so that no other commit of the person's is pushed


def find_remote(home: WorkTree, branch: Branch) -> Remote:
    """Raises GitFailed or Refusal."""
    if not shutil.which("gh"):
        message = "A pull request is opened with GitHub's `gh`, which is not installed."
        raise Refusal(ErrorCode.IO_ERROR, message)
    fields = "--format=%(upstream:remotename)%00%(upstream:remoteref)"
    upstream = os.fsdecode(git(home.top, "for-each-ref", fields, branch.ref)).strip()
    name, _, ref = upstream.partition("\0")
    remotes = os.fsdecode(git(home.top, "remote")).split()
    if name not in remotes:
        name, ref = (remotes[0] if len(remotes) == 1 else "origin"), branch.ref
    there = ref.removeprefix("refs/heads/")
    if not (tip := tip_of(home, f"refs/remotes/{name}/{there}")):
        message = f"{branch.name} is on no remote that is known here. Push or fetch it first."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    return Remote(name, there, tip)


def new_branch_name(home: WorkTree, remote: Remote, words: str) -> str:
    """Raises GitFailed."""
    taken = os.fsdecode(
        git(home.top, "for-each-ref", "--format=%(refname)", "refs/remotes")
    ).split()
    names = (f"spectask/{each}" for each in numbered(name_from(words)))
    return next(each for each in names if f"refs/remotes/{remote.name}/{each}" not in taken)


def push(home: WorkTree, remote: Remote, commit: str, name: str, progress: Progress) -> None:
    """Raises Refusal."""
    progress.say(f"Pushing to {name} on {remote.name}…", "pushing")
    options = ["-q", "--no-follow-tags", "--recurse-submodules=no"]
    line = shlex.join(["git", "push", *options, "--", remote.name, f"{commit}:refs/heads/{name}"])
    if not (result := progress.run_quietly(line, home.top)).passed:
        said = result.complaint
        raise Refusal(ErrorCode.IO_ERROR, f"The push was refused, and nothing has moved: {said}")


def open_pull_request(
    home: WorkTree, remote: Remote, branch: str, title: str, text: str, progress: Progress
) -> str:
    """Returns its address. Raises OSError or Refusal."""
    progress.say("Opening the pull request…")
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", errors="replace", suffix=".md") as file:
        file.write(text)
        file.flush()
        options = [f"--base={remote.branch}", f"--head={branch}", f"--title={title}"]
        line = shlex.join(["gh", "pr", "create", *options, f"--body-file={file.name}"])
        result = progress.run_quietly(line, home.top)
    if not (result.passed and (addresses := re.findall(r"https?://\S+", result.output))):
        said = result.complaint
        message = (
            f"{branch} was pushed, but gh opened no pull request. Try again after this: {said}"
        )
        raise Refusal(ErrorCode.IO_ERROR, message)
    return str(addresses[-1])

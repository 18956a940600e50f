"""Finds a pull request's remotes, and fetches and pushes. Nothing else in spectask pushes.

These functions raise GitFailed or Refusal.
"""

import os
import re
import shlex
from typing import NamedTuple

from spectask_core.code.branches import tip_of
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.handout.names import name_from, numbered
from spectask_core.storage.git import git
from spectask_core.storage.repository import WorkTree
from spectask_core.supervision.checks import CheckResult, Progress

_GH_PREFERS = ("upstream", "github", "origin")  # in this order, unless it has a default
_ADDRESS = re.compile(r"(?:\w+://[^/]+/|[^/]+:)/?([^/]+/[^/]+?)(?:\.git)?/?")
_NO_SUCH_REF = "2"  # the exit status of `ls-remote --exit-code`


class Remotes(NamedTuple):
    push: str  # the remote to which the person's `git push` would go
    base: str  # the one on which their `gh` would open a request
    branch: str  # the target branch's name on `base`
    tip: str  # as it was last fetched, so that no other commit of the person's is pushed
    fork_owner: str  # of `push`, if that is another repository

    @property
    def target(self) -> str:
        return f"{self.base}/{self.branch}"


def _words(home: WorkTree, *arguments: str) -> list[str]:
    return os.fsdecode(git(home.top, *arguments, fine=(0, 1))).split()


def _addresses(home: WorkTree, remote: str, *options: str) -> list[str]:
    return os.fsdecode(git(home.top, "remote", "get-url", *options, "--", remote)).splitlines()


def _repository(addresses: list[str]) -> str:
    """Returns `owner/name` from the first address that is on a host."""
    return next((found[1] for each in addresses if (found := _ADDRESS.fullmatch(each))), "")


def find_remotes(home: WorkTree, branch: str) -> Remotes:
    fields = "--format=%(push:remotename)%00%(upstream:remotename)%00%(upstream:remoteref)"
    tracking = os.fsdecode(git(home.top, "for-each-ref", fields, f"refs/heads/{branch}"))
    push, followed, ref = (tracking.strip() or "\0\0").split("\0")
    names = _words(home, "remote")
    if push not in names:
        push = names[0] if len(names) == 1 else "origin"
    if push not in names:
        raise Refusal(ErrorCode.INVALID_PARAMS, f"{branch} has no remote to push to. Add one.")
    repositories = {each: _repository(_addresses(home, each)) for each in names}
    base = _base_remote(home, repositories) or push
    there = ref.removeprefix("refs/heads/") if followed in names else branch
    if not (tip := tip_of(home, f"refs/remotes/{base}/{there}")):
        message = f"{base}/{there} is not known here. Push or fetch it first."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    head = _repository(_addresses(home, push, "--push")) or repositories[push]
    is_fork = head.casefold() != repositories[base].casefold()
    return Remotes(push, base, there, tip, head.partition("/")[0] if is_fork else "")


def _base_remote(home: WorkTree, repositories: dict[str, str]) -> str:
    """Returns the remote on which gh would open the pull request, or an empty string.

    It follows gh's own rule, so that the commit is made on the branch that the request is for.
    """
    hosted = [name for name, each in repositories.items() if each]
    hosted.sort(key=lambda name: (*_GH_PREFERS, name).index(name))
    wanted = os.environ.get("GH_REPO", "")
    for name in () if wanted else hosted:
        if default := _words(home, "config", f"remote.{name}.gh-resolved"):
            wanted = repositories[name] if default == ["base"] else default[0]
            break
    wanted = "/".join(wanted.removesuffix(".git").split("/")[-2:])
    fitting = [name for name in hosted if wanted.casefold() in ("", repositories[name].casefold())]
    if wanted and not fitting:
        message = f"gh would open the request on {wanted}. Add a remote for that, and fetch it."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    return next(iter(fitting), "")


def _run_git(home: WorkTree, progress: Progress, *arguments: str) -> CheckResult:
    """Runs git as the person would, with their hooks and credentials."""
    return progress.run_quietly(shlex.join(["git", *arguments]), home.top)


def _has_branch(home: WorkTree, remotes: Remotes, name: str, progress: Progress) -> bool:
    address = _addresses(home, remotes.push, "--push")[0]
    asking = ("ls-remote", "-q", "--exit-code", "--", address, f"refs/heads/{name}")
    result = _run_git(home, progress.showing_to(lambda _: None), *asking)
    if not (result.passed or result.outcome == _NO_SUCH_REF):
        raise Refusal(ErrorCode.IO_ERROR, f"{remotes.push} cannot be reached: {result.complaint}")
    return result.passed


def new_branch_name(home: WorkTree, remotes: Remotes, words: str, progress: Progress) -> str:
    names = (f"spectask/{each}" for each in numbered(name_from(words)))
    return next(each for each in names if not _has_branch(home, remotes, each, progress))


def _fetch(home: WorkTree, remote: str, name: str, addresses: list[str], progress: Progress) -> str:
    """Fetches the branch from the first address that answers, and returns its commit."""
    ref = f"refs/remotes/{remote}/{name}"
    options = ("-q", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no")
    complaints = []
    for address in addresses:
        result = _run_git(
            home, progress, "fetch", *options, "--", address, f"+refs/heads/{name}:{ref}"
        )
        if result.passed:
            return tip_of(home, ref)
        complaints.append(result.complaint)
    raise Refusal(ErrorCode.IO_ERROR, f"{remote}/{name} was not fetched: {complaints[0]}")


def fetch_pushed(home: WorkTree, remotes: Remotes, name: str, progress: Progress) -> str:
    """Fetches our branch from the push remote. Returns its commit, or "" if it is not there."""
    if not _has_branch(home, remotes, name, progress):
        return ""
    return _fetch(home, remotes.push, name, _addresses(home, remotes.push, "--push"), progress)


def fetch_target(home: WorkTree, remotes: Remotes, progress: Progress) -> str:
    """Fetches the target branch, and returns its commit. No local branch moves."""
    addresses = [remotes.base, *_addresses(home, remotes.base, "--push")]
    return _fetch(home, remotes.base, remotes.branch, addresses, progress)


def push(home: WorkTree, remotes: Remotes, commit: str, name: str, progress: Progress) -> None:
    """Pushes the commit to the branch `name`, never with force."""
    progress.say(f"Pushing to {name} on {remotes.push}…", "pushing")
    options = ("-q", "--no-follow-tags", "--recurse-submodules=no")
    result = _run_git(
        home, progress, "push", *options, "--", remotes.push, f"{commit}:refs/heads/{name}"
    )
    if not result.passed:
        said = result.complaint
        raise Refusal(ErrorCode.IO_ERROR, f"The push was refused, and nothing has moved: {said}")

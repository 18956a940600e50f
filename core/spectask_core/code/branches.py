"""The branch on which a piece of work is to land."""

import os
import re
from typing import NamedTuple

from spectask_core.code.made_trees import made_tree
from spectask_core.code.parcel import first_edit_in
from spectask_core.code.subject import Subject
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.storage.files import content_of, signature
from spectask_core.storage.git import git
from spectask_core.storage.repository import WorkTree, main_checkout

CREATED_FROM = re.compile(rb"\tbranch: Created from (?:refs/heads/)?(.+)")


class Branch(NamedTuple):
    name: str
    tip: str

    @property
    def ref(self) -> str:
        """A tag of the same name would hide the short one."""
        return f"refs/heads/{self.name}"


def target_name(subject: Subject, since: float = 0.0) -> str:
    """Returns the branch that the work started from, else the main checkout's. It starts no git."""
    home = subject.home
    assert home is not None
    main = main_checkout(home)
    place = subject.place()
    if place is None:
        return main.branch()
    tree = home.sibling(place.work_tree)
    lane = [each for each in subject.checkpoints if each.work_tree == place.work_tree]
    if place.work_tree == main.id:
        first_edit = first_edit_in([each for each in lane if each.time > since])
        before = [each for each in lane if each.time < first_edit] or lane[:1]
        return before[-1].branch or main.branch()
    made = made_tree(tree) if tree else None
    return (made.source_branch if made else created_from(home, place.branch)) or main.branch()


def created_from(home: WorkTree, branch: str) -> str:
    """git notes the start of a branch by name only if the person gave one."""
    found = CREATED_FROM.search(content_of(f"{home.common_dir}/logs/refs/heads/{branch}"))
    name = os.fsdecode(found[1]) if found else ""
    return name if os.path.isfile(f"{home.common_dir}/logs/refs/heads/{name}") else ""


def tip_of(home: WorkTree, ref: str) -> str:
    """Empty if there is no such ref. Raises GitFailed."""
    listed = git(home.top, "show-ref", "--verify", "--hash", "--", ref, fine=(0, 1, 128))
    return listed.decode().strip()


def find_branch(home: WorkTree, name: str) -> Branch:
    """Raises GitFailed or Refusal."""
    if not name:
        message = "The main checkout is on no branch. Switch it to one, or name one with --into."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    name = name.removeprefix("refs/heads/")
    if not (tip := tip_of(home, f"refs/heads/{name}")):
        message = f"There is no branch {name} with a commit. Name another with --into."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    return Branch(name, tip)


def refs_version(home: WorkTree, name: str) -> object:
    """It changes whenever the branch moves."""
    files = (f"refs/heads/{name}", "packed-refs", "reftable/tables.list")
    return name, *(signature(f"{home.common_dir}/{each}") for each in files)

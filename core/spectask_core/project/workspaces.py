"""The workspaces that belong together: a repository's work trees, and what is nested in them."""

import os
from collections.abc import Iterator

from spectask_core.code.ours import CONFIG_FILE, holds_tasks
from spectask_core.project import discovery, registered_folders
from spectask_core.project.roots import find_root, is_root, ledger_of, root_for
from spectask_core.project.settings import config_file
from spectask_core.storage.repository import (
    MAIN,
    is_git_dir,
    main_checkout,
    work_tree_of,
    work_trees,
)
from spectask_core.tasks.layout import task_names


def roots_at(folder: str) -> list[str]:
    """Returns the workspaces that a PATH argument names.

    It can be a workspace, a folder of workspaces, or a place inside a workspace.
    """
    if holds_tasks(folder):
        return [folder]
    if trees := _trees_of_bare_repository(folder):
        return trees
    children = [path for name in task_names(folder) if is_root(path := os.path.join(folder, name))]
    if is_root(folder) or not children:
        return [root_for(folder, folder)]
    # Submodules of a workspace are no folder of workspaces, unless they track tasks themselves.
    if any(map(holds_tasks, children)):
        enclosing = find_root(folder)
        return [enclosing, *children] if enclosing and work_tree_of(folder) else children
    return [find_root(folder) or folder]


def _trees_of_bare_repository(folder: str) -> list[str]:
    while not (is_git_dir(folder) or is_root(folder)):
        if folder == os.path.dirname(folder):
            return []
        folder = os.path.dirname(folder)
    return [tree.top for tree in work_trees(os.path.realpath(folder))] if is_git_dir(folder) else []


def project_roots(named: list[str], search_budget: float) -> list[str]:
    """Returns the named workspaces and all that belong with them, each main checkout first.

    With no budget for a search, only the nested repositories in which a tool was called are found.
    """
    as_named = {os.path.realpath(root): root for root in named}
    roots: dict[str, str] = {}  # by real path
    waiting = [root for each in named for root in (*_enclosing_project(each), each)]
    while waiting:
        root = waiting.pop(0)
        if os.path.realpath(root) in roots:
            continue
        for each in _with_work_trees(root):
            real_path = os.path.realpath(each)
            if real_path not in roots:
                roots[real_path] = as_named.get(real_path, each)
                is_searched = real_path in as_named or not is_linked(each)
                waiting += _nested_in(each, search_budget if is_searched else 0)
    return list(roots.values())


def is_linked(root: str) -> bool:
    """Returns whether the workspace is in a linked work tree, and not in the main checkout."""
    tree = work_tree_of(root)
    return tree is not None and tree.id != MAIN and main_checkout(tree).id != tree.id


def _enclosing_project(root: str) -> list[str]:
    """Returns the workspace whose config a repository goes by, as a list of at most one."""
    config = config_file(root) if work_tree_of(root) else None
    return [config.removesuffix(f"/{CONFIG_FILE}")] if config else []


def _with_work_trees(root: str) -> Iterator[str]:
    tree = work_tree_of(root)
    if tree is None:
        yield root
        return
    inner = tree.relative(root)
    for each in tree.all_trees():
        yield each.top
        if inner and holds_tasks(each.absolute(inner)):
            yield each.absolute(inner)
    yield root  # even if git has cleaned its `spec-task/` away


def _nested_in(root: str, budget: float) -> list[str]:
    if not (holds_tasks(root) or work_tree_of(root)):
        return []
    known = registered_folders.registered(ledger_of(root), registered_folders.NESTED)
    # A folder that merely has a `spec-task/`, such as a test's fixture, is no part of the project.
    found = [
        each for each in discovery.nested_roots(root, budget) if os.path.lexists(f"{each}/.git")
    ]
    return [*filter(os.path.isdir, known), *found]

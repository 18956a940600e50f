"""Runs a check so that it tests the code in one work tree, and no other."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence

from spectask_core.code.versions import printable_path
from spectask_core.items.base import Item
from spectask_core.project.settings import commands_in_force
from spectask_core.storage.files import content_of
from spectask_core.storage.git import LONG_SECONDS, as_refusals, git, words_in
from spectask_core.storage.repository import WorkTree, work_tree_of
from spectask_core.supervision.checks import CheckResult, Progress
from spectask_core.wording import abridged

EDITED = "edited files"  # the outcome of a check that has changed the code which it was to judge
_PATH_IN_COMMAND = re.compile(r"""["']([/~.][^"']*)["']|([^\s"';&|()<>=:]+)""")


def commands_for(item: Item) -> list[str]:
    """Returns the person's checks, and then those that the agent has recorded. Raises Refusal."""
    folder = item.command_folder()
    tree = work_tree_of(folder)
    recorded = (each for each in item.commands if trees_named(each, folder) <= {tree})
    return list(dict.fromkeys([*commands_in_force(item.root).checks.commands, *recorded]))


def trees_named(command: str, folder: str) -> set[WorkTree]:
    """Returns the repository's work trees that the command names by a path.

    The folder's own tree counts only if the path is absolute.
    """
    own = work_tree_of(folder)
    found = set()
    for word in _words(command):
        path = os.path.normpath(os.path.join(folder, word))
        tree = work_tree_of(os.path.realpath(path)) if word.startswith(("/", "..")) else None
        if own and tree and tree.common_dir == own.common_dir:
            found |= {tree} if tree != own or os.path.isabs(word) else set()
    return found


def run_checks(commands: Iterable[str], folder: str, progress: Progress) -> tuple[CheckResult, ...]:
    """Runs the commands in a real work tree, not a trial. Raises Refusal, also if it is stopped."""
    return tuple(run_check(each, folder, work_tree_of(folder), progress) for each in commands)


def run_check(command: str, folder: str, home: WorkTree | None, progress: Progress) -> CheckResult:
    """Runs one check, and fails it if tracked files changed while it ran. Raises Refusal.

    `home` is any work tree of the repository whose code the folder has.
    """
    tree = work_tree_of(folder)
    with as_refusals():
        before = _edited_files(tree)
        result = progress.run(command, folder, **python_path(command, folder, home))
        progress.raise_if_stopped()
        edited = {path for path, _ in before.items() ^ _edited_files(tree).items()}
    if not edited:
        return result
    names = abridged(map(printable_path, sorted(edited)))
    words = f"It has not passed on the code as it is, because these changed while it ran: {names}\n"
    progress.show(words)
    output = f"{result.output.rstrip()}\n{words}".lstrip()
    return CheckResult(command, EDITED if result.passed else result.outcome, output)


def _edited_files(tree: WorkTree | None) -> dict[str, object]:
    """Returns a hash of each tracked file that differs from HEAD.

    Status files are left out, because agents go on writing them.
    """
    if tree is None:
        return {}
    asking = ("status", "--porcelain", "-z", "-uno", "--no-renames", "--ignore-submodules=dirty")
    paths = (each[3:] for each in words_in(git(tree.top, *asking, seconds=LONG_SECONDS)))
    return {
        path: hash(content_of(tree.absolute(path))) if os.path.isfile(tree.absolute(path)) else None
        for path in paths
        if os.path.basename(path) not in ("status.yaml", "state.json")
    }


def python_path(command: str, folder: str, home: WorkTree | None) -> dict[str, str]:
    """Returns a PYTHONPATH that puts this tree ahead of an editable install of another tree."""
    tree = work_tree_of(folder)
    if not (tree and home):
        return {}
    inherited = list(filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
    own: list[str] = []
    for path in (*filter(os.path.isabs, inherited), *_editable_folders(_prefixes(command, folder))):
        other = work_tree_of(path := os.path.realpath(path))
        if other and other != tree and other.common_dir == home.common_dir:
            own += filter(os.path.isdir, [tree.absolute(other.relative(path))])
    return {"PYTHONPATH": os.pathsep.join(dict.fromkeys([*own, *inherited]))} if own else {}


def _words(command: str) -> Iterator[str]:
    for quoted, plain in _PATH_IN_COMMAND.findall(command):
        yield os.path.expanduser(os.path.expandvars(quoted or plain))


def _prefixes(command: str, folder: str) -> list[str]:
    """Returns the folders of the Python environments that the command may use."""
    named = (os.path.dirname(each) for each in _words(command))
    programs = (*os.get_exec_path(), *named, ".venv/bin", os.path.expanduser("~/.local/bin"))
    prefixes = (os.path.dirname(each) for each in programs if os.path.basename(each) == "bin")
    return list(dict.fromkeys(os.path.join(folder, each) for each in prefixes))


def _editable_folders(prefixes: Sequence[str]) -> Iterator[str]:
    """Yields the source folders of the editable installs in these Python environments.

    A `.pth` file lists folders to import from, and a finder names the packages in them.
    """
    for prefix in prefixes:
        for site in glob.glob(f"{glob.escape(prefix)}/lib/python*/*-packages"):
            for name in os.listdir(site):
                if name.endswith((".pth", ".egg-link")):
                    lines = os.fsdecode(content_of(f"{site}/{name}")).splitlines()
                    yield from filter(os.path.isabs, map(str.strip, lines))
                elif re.fullmatch(r"_+editable_.*\.py", name):
                    source = os.fsdecode(content_of(f"{site}/{name}"))
                    for path in re.findall(r"""["'](/[^"'\n]+)["']""", source):
                        yield os.path.dirname(path.removesuffix("/__init__.py"))

"""What git does to the paths that it is given.

Commands on the whole tree, such as reset, stash, clean and merge, count as no write.
"""

import os
import re

from spectask_core.agent.hooks.shell.command import SOME_FILES, Command, Options, is_known
from spectask_core.agent.hooks.shell.writes import Reach, Write, files_in_diff, text_in, writes_to
from spectask_core.storage.repository import work_tree_of

_GLOBAL_VALUED = "-C -c --git-dir --work-tree --namespace --config-env"
_READING = frozenset(
    {"log", "diff", "status", "show", "blame", "annotate", "grep", "shortlog", "describe"}
    | {"ls-files", "ls-tree", "cat-file", "rev-parse", "rev-list", "merge-base", "name-rev"}
    | {"show-ref", "for-each-ref", "diff-tree", "diff-files", "diff-index", "range-diff"}
    | {"check-ignore", "check-attr", "count-objects", "whatchanged", "cherry", "version"}
)
# What may follow these commands for them only to read.
_READING_VERBS = {
    "stash": (["list"], ["show"]),
    "worktree": (["list"],),
    "remote": ([], ["show"], ["get-url"]),
    "reflog": ([], ["show"], ["HEAD"]),
    "submodule": ([], ["status"]),
    "notes": ([], ["list"], ["show"]),
}
_LISTING_VALUED = "--contains --no-contains --merged --no-merged --points-at --sort --format"
_LISTING = (
    f"{_LISTING_VALUED} -l --list -r --remotes -a --all -v --verbose --show-current --color -n"
)


def _global_options(command: Command) -> Options:
    return Options(command.arguments, _GLOBAL_VALUED, in_front=True)


def subcommand(command: Command) -> Command:
    options = _global_options(command)
    return command.inside(options.values("-C"))._replace(words=options.operands or ["version"])


def writes_of(inner: Command) -> list[Write]:
    options = Options(inner.arguments, "-s --source -b -B --orphan --output")
    match inner.program:
        case "checkout":
            return _restored(_checked_out(options, inner), options, inner)
        case "restore" if options.has("-W --worktree") or not options.has("-S --staged"):
            return _restored(options.operands, options, inner)
        case "rm" if not options.has("--cached -n --dry-run"):
            return writes_to(_matching(options.operands), inner, Reach.TREE)
        case "apply":
            return _applied(inner)
        case "diff" | "log" | "show":
            return writes_to(options.values("--output"), inner)
    return []


def _checked_out(options: Options, inner: Command) -> list[str]:
    """Returns the paths that a checkout restores.

    Without `--`, the first operand may be a branch or a path.
    """
    if options.after_dashes is not None:
        return options.after_dashes
    if not options.operands or options.has("-b -B --orphan"):
        return []
    first = options.operands[0]
    could_be_path = "*" in first or os.path.lexists(inner.path(first))
    if could_be_path and not _is_revision(first, inner.cwd):
        return options.operands
    return options.operands[1:]


def _is_revision(name: str, cwd: str) -> bool:
    from spectask_core.storage.git import GitFailed, git  # seldom needed, so imported late

    try:
        git(cwd, "rev-parse", "--verify", "-q", name, seconds=2)
    except GitFailed:
        return False
    return True


def _restored(pathspecs: list[str], options: Options, inner: Command) -> list[Write]:
    writes = []
    for word in _matching(pathspecs):
        path = inner.path(word)
        if options.has("--ours --theirs -2 -3"):
            writes.append(Write(path, Reach.CONFLICT))
        elif os.path.lexists(os.path.join(path, ".git")):
            writes.append(Write(os.path.join(path, SOME_FILES)))
        else:
            writes.append(Write(path, Reach.TREE))
    return writes


def _matching(pathspecs: list[str]) -> list[str]:
    """Replaces each glob with SOME_FILES below its folder, because git matches globs itself."""
    return [re.sub(r"(?s)^:.*|[^/]*[*?].*", SOME_FILES, each) for each in pathspecs]


def _applied(inner: Command) -> list[Write]:
    options = Options(inner.arguments, "-p -C --directory --exclude --include --whitespace")
    if options.has("--check --stat --numstat --summary --cached") and not options.has("--apply"):
        return []
    diff = "\n".join(text_in(each, inner) for each in options.operands or ["-"])
    files = files_in_diff(diff, options.value("-p", "1"))
    tree = work_tree_of(inner.cwd) if is_known(inner.cwd) else None
    if tree and "diff --git " in diff:  # git's paths start at the top of the work tree
        inner = inner._replace(cwd=tree.top)
    return writes_to(files, inner.inside(options.values("--directory")))


def only_reads(command: Command) -> bool:
    outer = _global_options(command)
    settings = outer.values("-c")
    if outer.has("--config-env --exec-path") or not all(map(_is_for_display, settings)):
        return False
    inner = subcommand(command)
    options = Options(inner.arguments, _LISTING_VALUED)
    if options.has("--output --open-files-in-pager --ext-diff"):
        return False
    match inner.words[0]:
        case "grep":
            return not options.has("-O")
        case "branch" | "tag":
            is_listing = options.has("-l --list") or not options.operands
            return is_listing and options.has_only(_LISTING)
        case "config":
            is_query = options.has("--get --get-all --get-regexp -l --list")
            is_one_name = len(options.operands) == 1 and "." in options.operands[0]
            is_plain_query = is_one_name and options.has_only("--global --local --system")
            return is_query or is_plain_query or options.operands[:1] in (["get"], ["list"])
        case name if name in _READING_VERBS:
            return options.operands[:1] in _READING_VERBS[name]
    return inner.words[0] in _READING


def _is_for_display(setting: str) -> bool:
    setting = setting.lower()
    return setting.startswith(("color.", "core.quotepath=")) or setting == "core.pager=cat"

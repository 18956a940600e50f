"""`spectask prune`."""

from argparse import ArgumentParser, Namespace

from spectask_core.project.roots import root_for
from spectask_core.storage.repository import work_tree_of
from spectask_tui.cli.output import say

SUMMARY = "delete the ledger's copies of files that no change needs"


def add_arguments(parser: ArgumentParser) -> None:
    words = "delete every copy; a change then shows only the lines that git still has"
    parser.add_argument("--all", action="store_true", help=words)


def run(options: Namespace, cwd: str) -> int:
    from spectask_core.code.store import ContentStore
    from spectask_core.code.tidying import empty_store, store_size, tidy
    from spectask_core.sessions.caller import require_person

    root = root_for(cwd, cwd)
    require_person(root)
    if (tree := work_tree_of(root)) is None:
        say("Without git, no copies are kept.")
        return 0
    store = ContentStore(tree)
    before = store_size(store)
    if options.all:
        empty_store(store)
    else:
        tidy(store, unused_for=0)
    after = store_size(store)
    say(f"Freed {(before - after) / 2**20:,.1f} MiB. {after / 2**20:,.1f} MiB are left.")
    return 0

"""`spectask drop`."""

import os
import re
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.items.base import Author
from spectask_core.storage.events import Actor, Channel
from spectask_core.supervision.targets import resolve
from spectask_tui.cli.command import add_json_option, add_person_option
from spectask_tui.cli.json_output import print_json
from spectask_tui.cli.output import say
from spectask_tui.cli.snapshots import snapshot_for

if TYPE_CHECKING:
    from spectask_core.code.change import Change
    from spectask_core.code.dropping import Selection

SUMMARY = "take files or hunks out of a change"


def add_arguments(parser: ArgumentParser) -> None:
    add_person_option(parser)
    add_json_option(parser)
    parser.add_argument("target", metavar="TARGET")
    parser.add_argument(
        "paths", nargs="+", metavar="PATH[:LINE]", help="a file, or the hunk at that line of it"
    )


def run(options: Namespace, cwd: str) -> int:
    from spectask_core.code.change import whole_change
    from spectask_core.storage.git import as_refusals
    from spectask_core.supervision.actions.base import Request
    from spectask_core.supervision.actions.drop import DROP
    from spectask_core.supervision.actions.perform import perform, person_name

    item = resolve(snapshot_for(cwd, options.target), options.target, cwd)
    DROP.rule_for(item)
    assert isinstance(item, Author)
    with as_refusals():
        selections = _selections(item, whole_change(item.code), options.paths, cwd)
    person = Actor(options.person or person_name(item.root), Channel.CLI)
    done = perform(DROP, item, Request(dropped=selections), person).in_words
    if options.json:
        print_json(
            {"results": [{"target": item.target, "success": True, "message": done}]}, indent=2
        )
    else:
        say([("✓ ", "good"), (item.target, "bold"), (f": {done}", "")])
    return 0


def _selections(
    item: Author, change: "Change", places: list[str], cwd: str
) -> tuple["Selection", ...]:
    """Returns the files and hunks of the change that the PATH[:LINE] arguments name.

    A path is relative to the top of the work tree, or else to the current folder.
    """
    from spectask_core.code.dropping import Selection, hunk_at
    from spectask_core.supervision.comments import name_of

    files = {file.path: file for file in reversed(change.files)}
    chosen: dict[str, Selection] = {}
    for place in places:
        has_line = place not in files and re.fullmatch(r".+:\d+", place)
        path, _, line = place.rpartition(":") if has_line else (place, "", "")
        names = (os.path.normpath(path), name_of(item, os.path.normpath(os.path.join(cwd, path))))
        file = next((files[name] for name in names if name in files), None)
        if file is None or change.history is None:
            raise Refusal(ErrorCode.INVALID_PARAMS, f"{path} is no part of the change.")
        lines = hunk_at(change.history.store, file, int(line)) if line else None
        earlier = chosen.get(file.path, Selection(file, frozenset())).lines
        both = None if earlier is None or lines is None else earlier | lines
        chosen[file.path] = Selection(file, both)
    return tuple(chosen.values())

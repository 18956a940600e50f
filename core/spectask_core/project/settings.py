"""The config that is in force.

git, a script or an agent can take `config.yaml` away or loosen it. So the file counts only as long
as it is as strict as the text that the person last accepted. Otherwise that text stays in force.
"""

import os
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from spectask_core.code.ours import CONFIG_FILE, holds_tasks
from spectask_core.errors import Damaged, ErrorCode, LedgerDamage, Refusal, file_refusal, io_refusal
from spectask_core.faults import logged
from spectask_core.project.accepted import (
    accept_source,
    accepted_source,
    copy_path,
    other_accepted_roots,
)
from spectask_core.project.commands import accept_commands, accepted_commands
from spectask_core.project.config import (
    DEFAULTS,
    Commands,
    Config,
    commands_in,
    merged,
    parse_config,
    root_in_main_checkout,
    typed,
)
from spectask_core.project.config_edits import with_commands
from spectask_core.project.roots import find_root, ledger_of, roots_above
from spectask_core.project.user_install import (
    SAFE_SETTINGS,
    adopt,
    is_adopted,
    is_left_out,
    may_be_adopted,
)
from spectask_core.storage.fields import Doc
from spectask_core.storage.files import (
    cause_of,
    content_of,
    read_text,
    write_disposable,
    write_durably,
)
from spectask_core.storage.locking import locked

# The settings that give the person the last word, each with its strict value.
_GUARDS = {
    ("approvals", "require_human"): True,
    ("completion", "requires_human"): True,
    ("completion", "requires_verification"): True,
    ("runtime", "allow_agent_self_delegation"): False,
}


class Dispute(NamedTuple):
    """A workspace's config is missing or looser, or has other commands than the person accepted."""

    root: str
    accepted: str
    found: str | None  # None if the file is missing
    commands: Commands | None = None  # the accepted ones, if the file has others

    @property
    def path(self) -> str:
        return f"{self.root}/{CONFIG_FILE}"

    @property
    def loosened(self) -> list[str]:
        """Returns the keys of the guards that the file would turn off."""
        lost = _guards_in(self.accepted) - _guards_in(self.found or "")
        return sorted(".".join(keys) for keys in lost)


def load_config(root: str) -> Config:
    """Returns the config in force for the workspace. Raises Refusal."""
    return read_config(root)[1]


def last_good_config(root: str) -> Config:
    """Returns the config in force, or the last accepted one if the file is broken.

    It is for rules that must hold even then. Raises LedgerDamage.
    """
    try:
        return load_config(root)
    except LedgerDamage:
        raise
    except Refusal:
        return read_config(root, is_broken=True)[1]


def read_config(root: str, *, accepting: str = "", is_broken: bool = False) -> tuple[Doc, Config]:
    """Returns the merged document, unknown keys included, and the same as a `Config`.

    With `accepting`, it is what would be in force if the person accepted that workspace's file.
    """

    def sources_of(place: str) -> list[str]:
        """Returns a place's config texts. The first is in force; others can only tighten it."""
        if is_broken:
            return list(filter(None, [accepted_source(place)]))
        found = found_source(place)
        accepted = None if place == accepting else _still_accepted(place, found)
        return [each for each in (accepted, found) if each is not None]

    own, *stricter = next(filter(None, map(sources_of, _places_of_config(root))), [""])
    if (main := root_in_main_checkout(root)) != root:
        stricter += next(filter(None, map(sources_of, _places_of_config(main))), [])
    stricter += (source for place in _vanished_below(root) for source in sources_of(place))
    if is_adopted(root) or (not own and _is_due_for_adoption(root) and not is_left_out(root)):
        stricter.append(SAFE_SETTINGS)
    doc = merged(DEFAULTS, parse_config(own) if own else {})
    for section, key in set().union(*map(_guards_in, stricter)):
        doc[section][key] = _GUARDS[section, key]
    return doc, typed(doc, own)


def _is_due_for_adoption(root: str) -> bool:
    return may_be_adopted(root) and not config_file(root)


def adopt_if_due(root: str) -> None:
    if _is_due_for_adoption(root):
        adopt(root)


def _places_of_config(root: str) -> Iterator[str]:
    """Yields the workspace, its place in the main checkout, and the same for those around it."""
    for each in (*roots_above(root), *roots_above(root_in_main_checkout(root))):
        yield from dict.fromkeys([each, root_in_main_checkout(each)])


def _vanished_below(root: str) -> list[str]:
    """Returns the nested workspaces that have an accepted config but lost their `spec-task/`.

    They are plain folders now, but their guards must stay in force.
    """
    others = other_accepted_roots(root)
    return [each for each in others if os.path.isdir(each) and find_root(each) == root]


def config_file(root: str) -> str | None:
    """Returns the path of the config that the workspace goes by, even if git has taken the file."""
    for place in _places_of_config(root):
        if _has_config(place) or os.path.exists(copy_path(place)):
            return f"{place}/{CONFIG_FILE}"
    return None


def _has_config(root: str) -> bool:
    return os.path.lexists(f"{root}/{CONFIG_FILE}") and holds_tasks(root)


def found_source(root: str) -> str | None:
    """Returns the text of the workspace's own file. Raises Refusal unless it is a valid config."""
    if not _has_config(root):
        return None
    path = f"{root}/{CONFIG_FILE}"
    try:
        _guards_in(source := read_text(path))
    except (Damaged, OSError) as error:
        raise file_refusal(ErrorCode.CONFIG_INVALID, path, cause_of(error)) from None
    return source


@lru_cache(maxsize=8)
def _guards_in(source: str) -> frozenset[tuple[str, str]]:
    """Returns the guards that the config text turns on. Raises Damaged."""
    commands_in(source)
    config = typed(merged(DEFAULTS, parse_config(source)), source)
    return frozenset(
        (section, key)
        for (section, key), strict in _GUARDS.items()
        if getattr(getattr(config, section), key) == strict
    )


def _still_accepted(root: str, found: str | None) -> str | None:
    """Returns the accepted text if it stays in force because the file is missing or looser.

    Otherwise it accepts the file's text and returns None.
    """
    accepted = accepted_source(root)
    if found == accepted:
        return None
    if accepted is not None:
        is_looser = found is None or not _guards_in(accepted) <= _guards_in(found)
        is_from_main = found is not None and found == accepted_source(root_in_main_checkout(root))
        if is_looser and not is_from_main:
            return accepted
    # An empty file is not accepted, as an editor empties a file before it writes it. Nor is one
    # in a project without a ledger, because reading must not create one.
    if found and os.path.isdir(ledger_of(root).folder):
        with logged("Keeping the accepted config", OSError):
            accept_source(root, found)
    return None


def disputes(root: str) -> Iterator[Dispute]:
    """Yields the config changes that wait for the person to accept them. Raises Refusal.

    A change that would not affect what is in force is left out.
    """
    for place in (root, *_vanished_below(root)):
        found = found_source(place)
        accepted = _still_accepted(place, found)
        commands = _disputed_commands(place, found)
        if commands or (
            accepted is not None and read_config(root, accepting=place)[1] != load_config(root)
        ):
            yield Dispute(place, accepted or found or "", found, commands)


def _disputed_commands(root: str, found: str | None) -> Commands | None:
    """Returns the accepted commands if the file has others, or else None.

    A linked work tree's commands never count, since its agent can write them.
    """
    accepted = accepted_commands(root)
    is_same = root_in_main_checkout(root) != root or accepted == commands_in(found or "")
    return None if is_same else accepted


def _place_of_commands(root: str) -> str:
    main = root_in_main_checkout(root)
    file = config_file(main)
    return file.removesuffix(f"/{CONFIG_FILE}") if file else main


def commands_in_force(root: str) -> Commands:
    """Returns the accepted commands of the main checkout's config. Raises LedgerDamage."""
    return accepted_commands(_place_of_commands(root))


def keep_check(root: str, command: str) -> None:
    """Adds a check that the person has typed to the config, as accepted. Raises Refusal."""
    place = _place_of_commands(root)
    if any(disputes(place)):
        message = "The config has a change that waits in your inbox. Accept or restore that first."
        raise Refusal(ErrorCode.CONFIG_INVALID, message)
    known = accepted_commands(place)
    checks = replace(known.checks, commands=(*known.checks.commands, command))
    commands = replace(known, checks=checks)
    try:
        restore_config(place, found_source(place) or "", commands)
        accept_commands(place, commands)
    except OSError as error:
        raise io_refusal(error) from None


def restore_config(root: str, accepted: str, commands: Commands | None = None) -> None:
    """Writes the accepted text back, with these commands if given.

    What it replaces is kept in the ledger. Raises OSError or Refusal.
    """
    path = f"{root}/{CONFIG_FILE}"
    try:
        accepted = with_commands(accepted, commands) if commands else accepted
    except Damaged as error:
        raise file_refusal(ErrorCode.CONFIG_INVALID, path, str(error)) from None
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with locked(path):
        if replaced := content_of(path):
            write_disposable(f"{copy_path(root)}.replaced", replaced)
        write_durably(path, accepted.encode())

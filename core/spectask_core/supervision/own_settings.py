"""The person's own settings. They allow what a project's files must never be able to."""

import os
from collections.abc import Iterable

import msgspec
import platformdirs
from msgspec import Struct

from spectask_core.errors import Damaged, ErrorCode, file_refusal
from spectask_core.storage.files import cause_of, is_within, read_text
from spectask_core.storage.repository import work_tree_of


class OwnSettings(Struct, frozen=True, forbid_unknown_fields=True):
    grant_permissions: bool = False


def settings_file() -> str:
    return f"{platformdirs.user_config_dir('spectask')}/settings.toml"


def load_own_settings(roots: Iterable[str]) -> OwnSettings:
    """For work in these workspaces. Raises Refusal."""
    file = settings_file()
    if not os.path.lexists(file):
        return OwnSettings()
    try:
        if any(is_within(os.path.realpath(file), each) for each in agents_folders(roots)):
            raise Damaged("lies inside the project, where an agent can change it")
        return msgspec.toml.decode(read_text(file), type=OwnSettings)
    except (Damaged, OSError) as error:
        raise file_refusal(ErrorCode.INVALID_PARAMS, file, cause_of(error)) from None
    except msgspec.DecodeError as error:
        raise file_refusal(ErrorCode.INVALID_PARAMS, file, str(error)) from None


def agents_folders(roots: Iterable[str]) -> set[str]:
    folders = set(roots)
    for tree in filter(None, map(work_tree_of, [*folders])):
        folders.update(each.top for each in tree.all_trees())
    return set(map(os.path.realpath, folders))

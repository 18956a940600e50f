"""A folder of our files in a project: a skill, or a host's plugin."""

import hashlib
import json
import os
from abc import abstractmethod
from glob import glob

from spectask_core.agent.hosts.parts import Outcome, Part, write_or_remove
from spectask_core.resources import skills_dir
from spectask_core.storage.fields import Doc
from spectask_core.storage.files import read_bytes, read_text
from spectask_core.storage.json_dialect import parse_json

_MANIFEST = ".spectask.json"
_PLUGIN_DATA = "spectask.json"
_PLUGIN_RUNNER = "run_spectask.mjs"
_SKILL_NAMES = ("spec-task", "state")

Files = dict[str, bytes]  # contents by name


class Bundle(Part):
    """A folder of our files, with a manifest of their digests.

    The manifest tells our files from those the user wrote or edited, which are kept.
    """

    @abstractmethod
    def files(self, command: list[str]) -> Files: ...

    @abstractmethod
    def is_taken(self, folder: str) -> bool:
        """Returns whether the user has files of their own where ours would go."""

    def is_present(self, root: str) -> bool:
        return os.path.isfile(f"{root}/{self.path}/{_MANIFEST}")

    def install(self, root: str, command: list[str]) -> Outcome:
        was_present = self.is_present(root)
        if not was_present and self.is_taken(f"{root}/{self.path}"):
            return Outcome.USERS_OWN
        files = self.files(command)
        if not self.replace_files(root, files | {_MANIFEST: _manifest_of(files)}):
            return Outcome.UNCHANGED
        return Outcome.UPDATED if was_present else Outcome.CREATED

    def uninstall(self, root: str) -> Outcome:
        if self.is_present(root) and self.replace_files(root, {_MANIFEST: b""}):
            return Outcome.REMOVED
        return Outcome.UNCHANGED

    def edited_files(self, root: str) -> list[str]:
        edited = []
        for name, installed_digest in self.installed_digests(root).items():
            content = self.content(root, name)
            if content and _digest(content) != installed_digest:
                edited.append(f"{self.path}/{name}")
        return edited

    def content(self, root: str, name: str) -> bytes:
        file = f"{root}/{self.path}/{name}"
        return read_bytes(file) if os.path.exists(file) else b""

    def installed_digests(self, root: str) -> dict[str, str]:
        """Returns each file's digest as we wrote it, ignoring names outside the folder."""
        if not self.is_present(root):
            return {}
        listed = parse_json(read_text(f"{root}/{self.path}/{_MANIFEST}"))
        return {name: listed[name] for name in listed if ".." not in name.split("/")}

    def replace_files(self, root: str, files: Files) -> bool:
        """Writes these files and removes our others. Returns whether anything changed."""
        installed = self.installed_digests(root)
        changed = False
        manifest_last = sorted({*installed, *files}, key=lambda name: name == _MANIFEST)
        for name in manifest_last:
            content = self.content(root, name)
            wanted = files.get(name, b"")
            is_ours = not content or name == _MANIFEST or _digest(content) == installed.get(name)
            if is_ours and content != wanted:
                write_or_remove(root, f"{self.path}/{name}", wanted)
                changed = True
        return changed


class Skill(Bundle):
    is_shared = True

    def __init__(self, folder: str, name: str) -> None:
        self.path = f"{folder}/{name}"
        self.source = f"{skills_dir()}/{name}"

    def files(self, command: list[str]) -> Files:
        names = sorted(glob("**", root_dir=self.source, recursive=True))
        paths = {name: f"{self.source}/{name}" for name in names}
        return {name: read_bytes(path) for name, path in paths.items() if os.path.isfile(path)}

    def is_taken(self, folder: str) -> bool:
        return os.path.isdir(folder) and bool(os.listdir(folder))

    def is_outdated(self, root: str) -> bool:
        # White space is ignored, because git may have changed the line endings.
        return self.content(root, _MANIFEST).split() != _manifest_of(self.files([])).split()


class Plugin(Bundle):
    """A host's JavaScript, with the module that runs spectask and the data which that reads.

    Other plugins may lie in the same folder.
    """

    def __init__(self, path: str, own_files: Files, data: Doc | None = None) -> None:
        self.path = path
        self.command_file = f"{path}/{_PLUGIN_DATA}"
        self.code = own_files | {_PLUGIN_RUNNER: script(_PLUGIN_RUNNER)}
        self.data = data or {}

    def files(self, command: list[str]) -> Files:
        return self.code | {_PLUGIN_DATA: json_file({"command": command, **self.data})}

    def is_taken(self, folder: str) -> bool:
        return any(os.path.lexists(f"{folder}/{name}") for name in self.files([]))

    def is_outdated(self, root: str) -> bool:
        installed = self.installed_digests(root)
        return any(installed.get(name) != _digest(code) for name, code in self.code.items())


def script(name: str) -> bytes:
    """Returns the content of a JavaScript file that ships beside this module."""
    return read_bytes(f"{os.path.dirname(__file__)}/{name}")


def skills(folder: str) -> list[Skill]:
    return [Skill(folder, name) for name in _SKILL_NAMES]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _manifest_of(files: Files) -> bytes:
    return json_file({name: _digest(data) for name, data in files.items()})


def json_file(value: object) -> bytes:
    return json.dumps(value, indent=2).encode() + b"\n"

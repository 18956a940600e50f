"""The two kinds of thing that `init` puts into a project: entries in a settings file, and a folder of our files."""

import copy
import hashlib
import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import tomlkit
from msgspec import Struct

from spectask_core.errors import Damaged
from spectask_core.storage.files import read_bytes, read_text, remove, write_durably
from spectask_core.storage.json_dialect import dump_json, parse_json

MANIFEST = ".spectask.json"


class Settings(Struct, frozen=True):
    """A file that belongs to the user. Methods return what they did, and raise Damaged rather than guess."""

    path: str
    add: Callable[[Any, list[str]], None]
    strip: Callable[[Any], None]

    def is_present(self, root: str) -> bool:
        source, doc = self.read(root)
        return self.rewritten(source, doc, self.strip) is not None

    def install(self, root: str, command: list[str]) -> str:
        return self.change(root, lambda doc: self.add(doc, command))

    def uninstall(self, root: str) -> str:
        return self.change(root, self.strip)

    def read(self, root: str) -> tuple[str, Any]:
        source = read_text(f"{root}/{self.path}") if os.path.lexists(f"{root}/{self.path}") else ""
        try:
            return source, tomlkit.parse(source) if self.path.endswith(".toml") else parse_json(
                source.strip() or "{}"
            )
        except tomlkit.exceptions.TOMLKitError as error:
            raise Damaged(str(error)) from None

    def rewritten(self, source: str, doc: Any, change: Callable[[Any], None]) -> str | None:
        before = copy.deepcopy(doc)
        try:
            change(doc)
        except (AttributeError, TypeError):
            raise Damaged("does not have the shape that its host documents") from None
        if doc == before:
            return None
        if self.path.endswith(".toml"):
            return f"{text}\n" if (text := tomlkit.dumps(doc).rstrip()) else ""
        indent = found[1] if (found := re.search(r"\n([ \t]+)\S", source)) else "  "
        return (
            re.sub(r"(?m)^(?:  )+", lambda run: indent * (len(run[0]) // 2), dump_json(doc))
            if doc
            else ""
        )

    def change(self, root: str, change: Callable[[Any], None]) -> str:
        source, doc = self.read(root)
        text = self.rewritten(source, doc, change)
        return "" if text is None else put(root, self.path, text.encode())


class Bundle(Struct, frozen=True):
    """A folder of our files. Its manifest tells them from what the user has written or edited, which is kept."""

    path: str
    files: Callable[[list[str]], dict[str, bytes]]

    def is_present(self, root: str) -> bool:
        return os.path.isfile(f"{root}/{self.path}/{MANIFEST}")

    def install(self, root: str, command: list[str]) -> str:
        was_present, folder = self.is_present(root), f"{root}/{self.path}"
        if not was_present and os.path.isdir(folder) and os.listdir(folder):
            return "kept your own"
        files = self.files(command)
        changed = self.write(root, files | {MANIFEST: manifest_of(files)})
        return "" if not changed else "updated" if was_present else "created"

    def is_outdated(self, root: str, command: list[str]) -> bool:
        return self.content(root, MANIFEST).split() != manifest_of(self.files(command)).split()

    def content(self, root: str, name: str) -> bytes:
        return read_bytes(file) if os.path.exists(file := f"{root}/{self.path}/{name}") else b""

    def installed(self, root: str) -> dict[str, str]:
        """The digest of each file as we wrote it. A name that leads out of the folder is not ours."""
        listed = (
            parse_json(read_text(f"{root}/{self.path}/{MANIFEST}")) if self.is_present(root) else {}
        )
        return {name: listed[name] for name in listed if ".." not in name.split("/")}

    def edited(self, root: str) -> list[str]:
        """Those of our files that the user has changed."""
        contents = (
            (name, ours, self.content(root, name)) for name, ours in self.installed(root).items()
        )
        return [
            f"{self.path}/{name}" for name, ours, now in contents if now and digest(now) != ours
        ]

    def uninstall(self, root: str) -> str:
        return "removed" if self.is_present(root) and self.write(root, {MANIFEST: b""}) else ""

    def write(self, root: str, files: dict[str, bytes]) -> bool:
        installed, changed = self.installed(root), False
        for name in sorted({*installed, *files}, key=lambda each: each == MANIFEST):
            now = self.content(root, name)
            is_ours = not now or name == MANIFEST or digest(now) == installed.get(name)
            if is_ours and now != files.get(name, b""):
                changed = bool(put(root, f"{self.path}/{name}", files.get(name, b"")))
        return changed


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def manifest_of(files: dict[str, bytes]) -> bytes:
    return (
        json.dumps({name: digest(data) for name, data in files.items()}, indent=2).encode() + b"\n"
    )


def put(root: str, path: str, data: bytes) -> str:
    """Write a file. One that would be empty is removed, with the folders that this leaves empty."""
    file = f"{root}/{path}"
    if data or os.path.islink(file):
        verb = "updated" if os.path.lexists(file) else "created"
        os.makedirs(os.path.dirname(file), exist_ok=True)
        write_durably(file, data or b"{}\n" * path.endswith(".json"))
        return verb
    remove(file)
    with suppress(OSError):
        while path := os.path.dirname(path):
            os.rmdir(f"{root}/{path}")
    return "removed"

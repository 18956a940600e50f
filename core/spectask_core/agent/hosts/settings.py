"""Our entries in a JSON or TOML settings file that belongs to the user."""

import re
import shlex
from abc import abstractmethod
from codecs import BOM_UTF8
from collections.abc import Callable, Sequence

import tomlkit

from spectask_core.agent.hosts import jsonc
from spectask_core.agent.hosts.base import HOOK_TOOL, ON_PATH, SERVER_NAME, HookEntry
from spectask_core.agent.hosts.parts import FilePart
from spectask_core.errors import Damaged
from spectask_core.storage.fields import Doc
from spectask_core.storage.files import decoded, read_text

_HOOK_TIMEOUT_SECONDS = 10
_OUR_HOOK = re.compile(r"spectask(?:_tui)?'? hook [a-z-]+ --host ")


class SettingsPart(FilePart):
    def __init__(self, path: str) -> None:
        self.path = path
        self.command_file = path
        self.is_toml = path.endswith(".toml")

    @abstractmethod
    def add_entries(self, doc: Doc, command: list[str]) -> None: ...

    def lacks_entries(self, doc: Doc) -> bool:
        """Returns whether some of our entries are there, but not all that this version writes."""
        return False

    @abstractmethod
    def remove_entries(self, doc: Doc) -> None: ...

    def is_outdated(self, root: str) -> bool:
        return self.lacks_entries(self.parse(read_text(f"{root}/{self.path}")))

    def parse(self, source: str) -> Doc:
        return _parse_toml(source) if self.is_toml else jsonc.parse_jsonc(source)

    def text_of(self, source: str, doc: Doc) -> str:
        return _toml_text(doc) if self.is_toml else jsonc.with_content(source, doc)

    def with_ours(self, content: bytes, command: list[str]) -> bytes:
        return self.changed(content, lambda doc: self.add_entries(doc, command))

    def without_ours(self, content: bytes) -> bytes:
        return self.changed(content, self.remove_entries)

    def changed(self, content: bytes, change: Callable[[Doc], None]) -> bytes:
        source = decoded(content)
        doc = self.parse(source)
        try:
            change(doc)
        except (AttributeError, TypeError):
            raise Damaged("does not have the shape that its host documents") from None
        if doc == self.parse(source):
            return content
        text = self.text_of(source, doc)
        return text.encode("utf-8-sig" if text and content.startswith(BOM_UTF8) else "utf-8")


class ServerEntry(SettingsPart):
    """Our MCP server among those in `section`. `entry` describes it, given its command line."""

    def __init__(
        self,
        path: str,
        section: str,
        entry: Callable[[list[str]], Doc],
        of_new_file: Doc | None = None,
    ) -> None:
        super().__init__(path)
        self.of_new_file = of_new_file or {}
        self.section = section
        self.entry = entry

    def add_entries(self, doc: Doc, command: list[str]) -> None:
        """Adds our server or updates its command. Other values, like a tuned time-out, stay."""
        doc.update({} if doc else self.of_new_file)
        ours = doc.setdefault(self.section, {}).setdefault(SERVER_NAME, {})
        for key, value in self.entry([*command, "mcp"]).items():
            if key not in ours or (key in ("command", "args") and ours[key] != value):
                ours[key] = value

    def lacks_entries(self, doc: Doc) -> bool:
        return any(key not in doc[self.section][SERVER_NAME] for key in self.entry(["spectask"]))

    def remove_entries(self, doc: Doc) -> None:
        removed = doc.get(self.section, {}).pop(SERVER_NAME, None)
        if removed is not None and not doc[self.section]:
            del doc[self.section]
            if doc == self.of_new_file:
                doc.clear()


class HookEntries(SettingsPart):
    """Our hooks, in the layout `{"hooks": {EVENT: [{"matcher": …, "hooks": […]}]}}`."""

    def __init__(self, path: str, host: str, entries: Sequence[HookEntry]) -> None:
        super().__init__(path)
        self.host = host
        self.entries = entries
        self.flags: list[str] = []

    def add_entries(self, doc: Doc, command: list[str]) -> None:
        for entry in self.entries:
            groups = doc.setdefault("hooks", {}).setdefault(entry.event, [])
            if entry.server_input:
                _put_server_hook(groups, entry)
                continue
            line = self.line_of(entry, command)
            new = {"type": "command", "command": line, "timeout": _HOOK_TIMEOUT_SECONDS}
            matcher = {"matcher": entry.matcher} if entry.matcher else {}
            for group in groups:
                ours = _hooks_named(entry.hook, [group])
                for hook in ours:  # a time-out that the user has tuned is kept
                    hook.update(new | entry.options | hook | {"command": line})
                if not ours or group.get("matcher", "") == entry.matcher:
                    continue
                if group["hooks"] == ours:
                    group.pop("matcher", None)
                    group.update(matcher)
                else:  # the user's own hooks keep their matcher
                    group["hooks"] = [hook for hook in group["hooks"] if hook not in ours]
            if not _hooks_named(entry.hook, groups):
                groups.append({**matcher, "hooks": [new | entry.options]})

    def line_of(self, entry: HookEntry, command: list[str]) -> str:
        line = shlex.join([*command, "hook", entry.hook, "--host", self.host, *self.flags])
        if entry.shell_line:
            line = entry.shell_line.replace("{}", line)
        elif command == ON_PATH:  # `exec` keeps the host as the hook's parent
            line = f"exec {line}"
        return f"command -v spectask >/dev/null || exit 0; {line}" if command == ON_PATH else line

    def lacks_entries(self, doc: Doc) -> bool:
        return not all(self.has_entry(doc, entry) for entry in self.entries)

    def has_entry(self, doc: Doc, entry: HookEntry) -> bool:
        """Returns whether the settings have this hook as `init` writes it now.

        Only the end of its line is compared, because the start names this machine's program.
        """
        ending = self.line_of(entry, ON_PATH).rpartition(" hook ")[2]
        groups = doc["hooks"].get(entry.event, [])
        if entry.server_input:
            return any(_server_hook(entry) in _our_hooks(group) for group in groups)
        matching = [group for group in groups if group.get("matcher", "") == entry.matcher]
        return any(hook["command"].endswith(ending) for hook in _hooks_named(entry.hook, matching))

    def remove_entries(self, doc: Doc) -> None:
        """Removes our hooks, and any group, event or section that this leaves empty."""
        for event, groups in list(doc.get("hooks", {}).items()):
            for group in [each for each in groups if _our_hooks(each)]:
                group["hooks"] = [hook for hook in group["hooks"] if not _is_our_hook(hook)]
                if not group["hooks"]:
                    groups.remove(group)
                if not groups:
                    del doc["hooks"][event]
                if not doc["hooks"]:
                    del doc["hooks"]


class ListEntry(SettingsPart):
    """One value of ours in the list that `keys` lead to."""

    def __init__(self, path: str, keys: tuple[str, ...], value: str) -> None:
        super().__init__(path)
        self.keys = keys
        self.value = value

    def add_entries(self, doc: Doc, command: list[str]) -> None:
        for key in self.keys[:-1]:
            doc = doc.setdefault(key, {})
        values = doc.setdefault(self.keys[-1], [])
        if self.value not in values:
            values.append(self.value)

    def remove_entries(self, doc: Doc) -> None:
        _remove_from_list(doc, self.keys, self.value)


class Entries(SettingsPart):
    """Several kinds of entry in one file, which is then written and reported once."""

    def __init__(self, first: SettingsPart, *others: SettingsPart) -> None:
        super().__init__(first.path)
        self.parts = (first, *others)

    def add_entries(self, doc: Doc, command: list[str]) -> None:
        for part in self.parts:
            part.add_entries(doc, command)

    def remove_entries(self, doc: Doc) -> None:
        for part in self.parts:
            part.remove_entries(doc)

    def is_outdated(self, root: str) -> bool:
        return any(not part.is_present(root) or part.is_outdated(root) for part in self.parts)


def _remove_from_list(doc: Doc, keys: tuple[str, ...], value: str) -> bool:
    """Removes the value and whatever this leaves empty. Returns whether it was there."""
    key, inner_keys = keys[0], keys[1:]
    if inner_keys:
        was_there = _remove_from_list(doc.get(key, {}), inner_keys, value)
    elif was_there := value in doc.get(key, []):
        doc[key].remove(value)
    if was_there and not doc[key]:
        del doc[key]
    return was_there


def _our_hooks(group: Doc) -> list[Doc]:
    return [hook for hook in group.get("hooks", []) if _is_our_hook(hook)]


def _hooks_named(name: str, groups: list[Doc]) -> list[Doc]:
    ours = (hook for group in groups for hook in _our_hooks(group))
    return [hook for hook in ours if f" hook {name} " in hook.get("command", "")]


def _is_our_hook(hook: Doc) -> bool:
    is_in_server = (hook.get("server"), hook.get("tool")) == (SERVER_NAME, HOOK_TOOL)
    return is_in_server or bool(_OUR_HOOK.search(hook.get("command", "")))


def _server_hook(entry: HookEntry) -> Doc:
    place = {"server": SERVER_NAME, "tool": HOOK_TOOL}
    return {"type": "mcp_tool", **place, "input": entry.server_input, **entry.options}


def _put_server_hook(groups: list[Doc], entry: HookEntry) -> None:
    """Adds a hook that runs in our server, replacing any hook of ours on that event."""
    ours = [hook for group in groups for hook in _our_hooks(group)]
    for hook in ours:
        hook.clear()
        hook.update(_server_hook(entry))
    if not ours:
        groups.append({"hooks": [_server_hook(entry)]})


def _parse_toml(source: str) -> Doc:
    try:
        return tomlkit.parse(source)
    except tomlkit.exceptions.TOMLKitError as error:
        raise Damaged(str(error)) from None


def _toml_text(doc: Doc) -> str:
    text = tomlkit.dumps(doc).rstrip()
    return f"{text}\n" if text else ""

"""`spec-task/config.yaml`: the project's choices over the defaults."""

import os
import re
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from spectask_core.code.ours import CONFIG_FILE
from spectask_core.errors import Damaged
from spectask_core.resources import skills_dir
from spectask_core.storage.fields import Doc, plain
from spectask_core.storage.files import read_text, write_durably
from spectask_core.storage.locking import locked
from spectask_core.storage.repository import MAIN, main_checkout, work_tree_of
from spectask_core.tasks.settings import TaskSettings
from spectask_core.workflows.model import WorkflowSettings

T = TypeVar("T")

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_CONTEXT_SOURCES = ("AGENTS.md", "IDENTITY.md", "SOUL.md", "README.md", "CLAUDE.md")
_CONTEXT_LENGTH = 200
_TYPE_WORDS = {
    "float": "a number, without a unit",
    "int": "a whole number",
    "bool": "true or false",
    "str": "text",
    "array": "a list",
    "object": "a map of keys and values",
}
_WHO_DECIDES = {  # by whether gates need a person, and whether tasks do
    (True, True): "you pass gates and sign off tasks",
    (True, False): "you pass gates, agents complete tasks",
    (False, True): "agents may pass gates, you sign off tasks",
    (False, False): "agents may pass gates and complete tasks",
}


class Approvals(Struct, frozen=True):
    require_human: bool = False


class Workflows(Struct, frozen=True):
    paths: tuple[str, ...] = ()


class Landings(Struct, frozen=True):
    pull_request: bool = False


Command = Annotated[str, Meta(pattern=r"^[^\0]*\S[^\0]*$")]


class Checks(Struct, frozen=True):
    commands: tuple[Command, ...] = ()
    automatic: bool = False


class Worktrees(Struct, frozen=True):
    setup: tuple[Command, ...] = ()


class Commands(Struct, frozen=True):
    """The part of the config that has spectask run something. See `project.commands`."""

    checks: Checks = Checks()
    worktrees: Worktrees = Worktrees()


class Config(TaskSettings, frozen=True):
    approvals: Approvals = Approvals()
    workflows: Workflows = Workflows()
    landing: Landings = Landings()

    def for_workflows(self, root: str) -> WorkflowSettings:
        return WorkflowSettings(root, self.approvals.require_human, self.completion.requires_human)

    def who_decides(self, *, brief: bool = False) -> str:
        """Returns who passes gates and who completes tasks, in words for the person."""
        gates = self.approvals.require_human
        tasks = self.completion.requires_human
        if brief:
            return f"gates: {'you' if gates else 'agents'}, tasks: {'you' if tasks else 'agents'}"
        return _WHO_DECIDES[gates, tasks]


DEFAULTS: Doc = msgspec.to_builtins(Config())
NO_COMMANDS: Doc = msgspec.to_builtins(Commands())


def root_in_main_checkout(root: str) -> str:
    tree = work_tree_of(root)
    if tree is None or tree.id == MAIN:
        return root
    return main_checkout(tree).absolute(tree.relative(root))


@lru_cache(maxsize=8)  # every work tree has the same one
def parse_config(source: str) -> Doc:
    from spectask_core.storage.yaml_reader import parse_yaml

    given = plain(parse_yaml(source))
    if not isinstance(given, dict | None):
        raise Damaged("line 1: should hold a map of keys and values")
    return given or {}


def merged(default: Any, given: Any, key: str = "") -> Any:
    """Returns the given settings over the defaults, with loosely written values normalised."""
    if isinstance(default, dict) and isinstance(given, dict | None):
        given = given or {}
        if key == "rules":
            return {
                name: [rules] if isinstance(rules, str) else rules or []
                for name, rules in given.items()
            }
        known = {name: merged(value, given.get(name), name) for name, value in default.items()}
        return known | {name: value for name, value in given.items() if name not in known}
    if isinstance(given, str) and key in ("commands", "setup"):
        return [given]
    if isinstance(given, str) and isinstance(default, bool):
        return _BOOLEANS.get(given.strip().lower(), given)
    if isinstance(given, str) and isinstance(default, int) and re.fullmatch("[0-9]{1,9}", given):
        return int(given)
    if isinstance(given, str) and isinstance(default, str) and key != "context":
        return given.strip().lower()
    return default if given is None else given


def typed(doc: Doc, source: str) -> Config:
    """Converts a merged document to a `Config`. Raises Damaged, naming the line of `source`."""
    return _checked(doc, source, Config)


def commands_in(source: str) -> Commands:
    """Returns the commands in a config's text. Raises Damaged."""
    return _checked(merged(NO_COMMANDS, parse_config(source)), source, Commands)


def _checked(doc: Doc, source: str, kind: type[T]) -> T:
    try:
        return msgspec.convert(doc, kind, strict=False)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$.")
        keys = re.findall(r"[a-z_]+", place)
        wanted = re.match(r"Expected `(\w+)[^`]*`, got", cause)
        if wanted and wanted[1] in _TYPE_WORDS:
            cause = f"should be {_TYPE_WORDS[wanted[1]]}"
        elif "regex" in cause:
            cause = "should be a command, and is empty"
        elif "enum" in cause:
            cause += f"; accepted are {', '.join(_choices(keys))}"
        raise Damaged(f"line {_line_of(keys, source)}: {'.'.join(keys)}: {cause}") from None


def _choices(keys: list[str]) -> tuple[str, ...]:
    kind: Any = Config
    for key in keys:
        kind = next(field.type for field in msgspec.structs.fields(kind) if field.name == key)
    return tuple(kind.__args__)


def _line_of(keys: list[str], source: str) -> int:
    at = 0
    for key in keys:
        if found := re.compile(rf"(?m)^[^#\n]*?\b{key}['\"]?\s*:").search(source, at):
            at = found.start()
    return source.count("\n", 0, at) + 1


def unknown_keys(
    doc: Doc, known: Doc = DEFAULTS | NO_COMMANDS, prefix: str = ""
) -> dict[str, list[str]]:
    """Maps each unknown key in the document to the keys that are valid in its place."""
    found = {prefix + key: list(known) for key in doc if key not in known}
    for key, inner in known.items():
        if isinstance(inner, dict) and key != "rules" and isinstance(doc.get(key), dict):
            found |= unknown_keys(doc[key], inner, f"{prefix}{key}.")
    return found


def config_template(*, require_human: bool) -> str:
    template = read_text(f"{skills_dir()}/spec-task/config.yaml")
    return template.replace("require_human: false", f"require_human: {str(require_human).lower()}")


def create_config(root: str, *, require_human: bool = False) -> bool:
    """Writes the commented defaults unless the file exists. Returns whether this call wrote it."""
    path = f"{root}/{CONFIG_FILE}"
    if os.path.lexists(path):
        return False
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with locked(path):
        if os.path.lexists(path):  # another process was first
            return False
        write_durably(path, config_template(require_human=require_human).encode())
    return True


def project_context(root: str, config: Config) -> str:
    if config.context.strip():
        return config.context
    for name in _CONTEXT_SOURCES:
        with suppress(Damaged, OSError):
            uncommented = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", read_text(f"{root}/{name}"))
            lines = [
                line
                for line in map(str.strip, uncommented.splitlines())
                if line and not line.startswith("#")
            ]
            if lines:
                return "\n".join(lines)[:_CONTEXT_LENGTH]
    return ""

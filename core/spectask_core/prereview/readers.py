"""Runs a host as a read-only reviewer that executes none of the change's code.

An agent may just have edited the host's settings in its tree. Each host obeys those under its
obvious flags, so every option here is needed. `make hosts` tries them with planted programs.
"""

import json
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from spectask_core.agent.hosts.opencode import is_version_2
from spectask_core.agent.hosts.profiles import profile_of
from spectask_core.handout.start import program_of
from spectask_core.prereview.readings import Risk
from spectask_core.storage.files import content_of
from spectask_core.supervision.checks import Progress, outcome_in_words
from spectask_core.wording import shortened

READERS = ("claude", "codex", "opencode")
_LONGEST_CAUSE = 300


def _object(**properties: Any) -> dict[str, Any]:
    """Returns an object schema that requires every field and allows no other, as Codex demands."""
    shape = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **shape}


_TEXT = {"type": "string"}
_SCHEMA = _object(
    risk={"type": "string", "enum": ["low", "medium", "high"]},
    summary=_TEXT,
    findings={"type": "array", "items": _object(path=_TEXT, line={"type": "integer"}, text=_TEXT)},
)


class Reported(Struct):
    path: str
    line: int
    text: str


class Answer(Struct):
    risk: Risk
    summary: str
    findings: list[Reported]


class NoAnswer(Exception):
    """Raised when the reader gives no usable answer. Its message is the cause."""


class _Output(NamedTuple):
    printed: str
    failure: str  # empty if it exited with 0


class _Run(NamedTuple):
    program: list[str]
    scratch: str  # has the prompt, and an empty folder
    progress: Progress

    def __call__(self, *arguments: str, folder: str = "", **variables: str) -> _Output:
        prompt, output = (shlex.quote(f"{self.scratch}/{name}") for name in ("prompt", "output"))
        line = f"exec {shlex.join([*self.program, *arguments])} < {prompt} > {output}"
        folder = folder or f"{self.scratch}/empty"
        result = self.progress.run_quietly(line, folder, PWD=folder, **variables)
        self.progress.raise_if_stopped()
        last_words = "".join(result.output.strip().splitlines()[-1:])
        failure = "" if result.passed else f"{outcome_in_words(result.outcome)} {last_words}"
        return _Output(content_of(f"{self.scratch}/output").decode(errors="replace"), failure)


def reader_program(host: str, root: str) -> list[str]:
    """Returns the command that starts the host, or an empty list if it is not installed.

    The options that the person has set for agents are left out.
    """
    name, *words = takewhile(lambda each: not each.startswith("-"), program_of(host, root))
    return [os.path.abspath(found), *words] if (found := shutil.which(name)) else []


def ask_reader(host: str, root: str, tree: str, prompt: str, progress: Progress) -> Answer:
    """Runs the host on the prompt, and returns its answer. Raises NoAnswer, OSError or Refusal."""
    if not (program := reader_program(host, root)):
        raise NoAnswer(f"{host} is not installed")
    with tempfile.TemporaryDirectory(
        prefix="spectask-reader-", ignore_cleanup_errors=True
    ) as scratch:
        os.mkdir(f"{scratch}/empty")
        Path(scratch, "prompt").write_text(prompt, "utf-8", "replace")
        ask = {"claude": _claude, "codex": _codex, "opencode": _opencode}[host]
        text, failure = ask(_Run(program, scratch, progress), tree)
    if failure or not text.strip():
        raise NoAnswer(shortened(f"{host}: {failure.strip() or 'no answer'}", _LONGEST_CAUSE))
    found = re.search(r"\{.*\}", text, re.DOTALL)  # a model may put it into a code block
    try:
        return msgspec.json.decode(found[0] if found else text, type=Answer, strict=False)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise NoAnswer(f"{host}: its answer does not fit ({error})") from None


def _objects_in(printed: str) -> Iterator[dict[str, Any]]:
    for line in printed.split("\n"):
        with suppress(ValueError):
            if isinstance(found := json.loads(line), dict):
                yield found


def _claude(run: _Run, tree: str) -> _Output:
    # `--restricted` keeps it from the folder's settings, and also from the person's key and model.
    own = os.path.expanduser(f"{profile_of('claude')}/settings.json")
    printed, failure = run(
        *("-p", "--output-format", "json", "--json-schema", json.dumps(_SCHEMA)),
        *("--tools", "Read,Grep,Glob", "--safe-mode", "--restricted", "--strict-mcp-config"),
        *("--permission-mode", "dontAsk", "--permission-prompts", "none"),
        *(["--settings", own] if os.path.isfile(own) else []),
        "--no-session-persistence",
        folder=tree,
    )
    result = next(_objects_in(printed), {})
    if result.get("is_error"):
        failure = str(result.get("result") or result.get("subtype"))
    answer = result.get("structured_output")
    return _Output(json.dumps(answer) if answer else "", failure)


def _codex(run: _Run, tree: str) -> _Output:
    """Runs Codex in an empty folder, with the person's MCP servers off, since they could write."""
    listed, failure = run("mcp", "list", "--json")
    try:
        servers = [each["name"] for each in json.loads(listed)]
    except (ValueError, TypeError, KeyError):
        return _Output("", failure or "it did not list its MCP servers")
    off = ",".join(f"{json.dumps(name)}={{enabled=false}}" for name in servers)
    settings = ['approval_policy="never"', 'web_search="disabled"', f"mcp_servers={{{off}}}"]
    settings += [f"features.{name}=false" for name in ("hooks", "apps", "plugins")]
    Path(run.scratch, "schema").write_text(json.dumps(_SCHEMA))
    printed, failure = run(
        *("exec", "-s", "read-only", "--ephemeral", "--skip-git-repo-check", "--ignore-rules"),
        *("--json", "--output-schema", f"{run.scratch}/schema", "-o", f"{run.scratch}/answer"),
        *(word for each in settings for word in ("-c", each)),
        "-",
    )
    for event in _objects_in(printed):
        match event:
            case {"type": "turn.failed", "error": {"message": str(cause)}}:
                failure = cause
    return _Output(content_of(f"{run.scratch}/answer").decode(errors="replace"), failure)


def _opencode(run: _Run, tree: str) -> _Output:
    """Runs OpenCode in an empty folder, because it runs a folder's plugins whatever it is told."""
    allowed = dict.fromkeys(("read", "grep", "glob"), "allow")
    permission = {"*": "deny", **allowed, "external_directory": {f"{tree}/*": "allow"}}
    settings = {
        "mcp": {"spectask": {"enabled": False}},
        **dict.fromkeys(("lsp", "formatter", "snapshot"), False),
        "agent": {"spectask-review": {"mode": "primary", "permission": permission}},
    }
    # Version 2's background service would not have these variables.
    isolation = "--standalone" if is_version_2(run.program) else "--pure"
    printed, failure = run(
        *("run", isolation, "--agent", "spectask-review"),
        *("--format", "json", "--title", "review"),
        OPENCODE_DISABLE_PROJECT_CONFIG="1",
        OPENCODE_DB=":memory:",
        OPENCODE_CONFIG_CONTENT=json.dumps(settings),
    )
    text = ""
    for event in _objects_in(printed):
        match event:
            case {"type": "text", "part": {"text": str(words)}}:
                text = words
            case {"type": "error", "error": {"data": {"message": str(cause)}}}:
                failure = cause
    return _Output(text, failure)

"""What spectask knows about an agent host.

Every hook call imports its host's module. That module therefore imports `parts`, and anything
else that only the set-up needs, inside the method that uses it.
"""

from abc import ABC, abstractmethod
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from spectask_core.agent.hooks.formats import HookFormat, Json

if TYPE_CHECKING:
    from spectask_core.agent.hosts.parts import Part
    from spectask_core.sessions.guards import HookFiles

SERVER_NAME = "spectask"
HOOK_TOOL = "report_result"  # an unlisted tool of our server, which hooks call
ON_PATH = ["spectask"]  # the command that works on every machine that has spectask
CALL_TIMEOUT_SECONDS = 600
SHARED_SKILLS_FOLDER = ".agents/skills"


class HookEntry(NamedTuple):
    """One of our hooks, as an entry in a host's settings."""

    event: str
    hook: str
    matcher: str = ""
    options: Json = {}
    shell_line: str = ""  # with `{}` for the command, where that does not run as it is
    server_input: Json = {}  # if it has one, the host calls our server in place of a command


class Host(ABC):
    name: str  # the value of --host
    oldest_version: str  # that is known to have what the hooks need
    hook_format: HookFormat
    longest_wait = float(
        "inf"
    )  # seconds; a wait ends before the host stops listening for its answer
    mcp_client = ""  # the name under which it connects to `spectask mcp`
    call_id_meta_key = ""  # where an MCP call's `_meta` has the id that the tool hook was told
    prompt_option = ""  # what comes before a first prompt on its command line, if it takes one
    permissions_note = ""  # what `init` lets an agent do without a prompt

    @abstractmethod
    def parts(self, root: str) -> "list[Part]":
        """Returns what `init` puts into a project. The host is set up if the first is present."""

    @property
    @abstractmethod
    def hooks_in_files(self) -> "HookFiles":
        """The files and patterns that show whether the hooks are still installed and enabled."""

    def resume_arguments(self, session: str, folder: str) -> list[str]:
        """Returns the arguments that resume a session, or none if the host cannot."""
        return []

    def resume_options(self, command: list[str]) -> list[str]:
        """Returns the options that this installation needs beside `resume_arguments`."""
        return []

    def steps_after_init(self, root: str) -> list[str]:
        """Returns the steps outside the project that the person must take after `init`."""
        return []

    def steps_after_remove(self, root: str) -> list[str]:
        """Returns the person's steps after `init --remove`. Each continues "Left to do: "."""
        return []


def host_named(name: str) -> Host:
    """Returns the host of that name, importing only its module."""
    host: Host = import_module(f"{__package__}.{name}").HOST
    return host

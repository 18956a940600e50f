"""What the tool hook has found out about one edit or shell command."""

from typing import NamedTuple

from spectask_core.agent.hooks.formats import Json


class OwnCall(NamedTuple):
    """A `spectask tool …` call in a shell line, with its parameters and its folder."""

    tool: str
    params: Json
    cwd: str


class Effects(NamedTuple):
    refusal: str = ""  # why no agent may do this, whatever its work
    edited: tuple[str, ...] = ()  # real paths inside workspaces
    own_calls: tuple[OwnCall, ...] = ()
    is_harmless: bool = False  # it only reads, or calls our tools, so no hold stops it

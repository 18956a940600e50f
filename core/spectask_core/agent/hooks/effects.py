"""What an edit or a shell command would do, as far as a hook can tell."""

import os
from typing import NamedTuple

from spectask_core.agent.hooks.formats import HookInput, Json, ToolKind
from spectask_core.workspace.roots import absolute, find_root

PATH_KEYS = ("file_path", "path", "filePath", "notebook_path", "file")


class OwnCall(NamedTuple):
    """`spectask tool …` in a shell line."""

    tool: str
    params: Json
    cwd: str


class Effects(NamedTuple):
    refusal: str = ""  # why no agent may do this, whatever its work
    edited: tuple[str, ...] = ()  # real paths inside workspaces
    own_calls: tuple[OwnCall, ...] = ()
    is_harmless: bool = False  # it only reads, or calls our tools, so no hold stops it


def effects_of(given: HookInput, *, thorough: bool) -> Effects:
    """Unless `thorough`, a shell line's `edited` and `is_harmless` may be left out."""
    return edit(given) if given.tool_kind is ToolKind.EDIT else shell_command(given, thorough)


def edit(given: HookInput) -> Effects:
    from spectask_core.agent.hooks import protected

    texts = [value for value in given.params.values() if isinstance(value, str)]
    named = [given.params[key] for key in PATH_KEYS if isinstance(given.params.get(key), str)]
    named = named or protected.files_in_agent_patch("\n".join(texts))
    paths = [absolute(each.strip(), given.cwd) for each in named]
    real_paths = [os.path.realpath(each) for each in paths]
    writes_phases = any('"phases"' in each for each in texts)
    refusal = protected.write_refusal(paths + real_paths, given.cwd, writes_phases)
    return Effects(refusal, tuple(filter(find_root, real_paths)))


def shell_command(given: HookInput, thorough: bool) -> Effects:
    from spectask_core.agent.hooks.shell.relevance import can_matter

    try:
        line = line_of(given.params)
        cwd = folder_of(given)
        if not thorough and not can_matter(line, cwd):
            return Effects()
        from spectask_core.agent.hooks.shell.judgement import effects_of_line

        return effects_of_line(line, cwd)
    except Exception:  # a line that cannot be read is neither refused nor harmless
        if os.environ.get("SPECTASK_DEBUG"):
            raise
        return Effects()


def line_of(params: Json) -> str:
    line = params.get("command") or params.get("cmd") or ""
    if not isinstance(line, list):
        return str(line)
    import shlex

    return shlex.join(map(str, line))


def folder_of(given: HookInput) -> str:
    """Some hosts have already made `cwd` the call's `workdir`."""
    workdir = given.params.get("workdir")
    if isinstance(workdir, str) and os.path.isdir(folder := absolute(workdir, given.cwd)):
        return folder
    return given.cwd

"""What an edit or a shell command would do, as far as a hook can tell."""

import os
from typing import Any

from spectask_core.agent.hooks.findings import Effects
from spectask_core.agent.hooks.formats import HookInput, ToolKind
from spectask_core.project.roots import absolute, find_root

__all__ = ["Effects", "effects_of"]


def effects_of(given: HookInput, *, thorough: bool) -> Effects:
    """Returns what an edit or a shell command would do.

    Unless `thorough`, a shell line's `edited` and `is_harmless` may be left out.
    """
    return _edit(given) if given.tool_kind is ToolKind.EDIT else _shell_command(given, thorough)


def _edit(given: HookInput) -> Effects:
    from spectask_core.agent.hooks import protected

    texts = [value for value in given.params.values() if isinstance(value, str)]
    named = given.named_paths or protected.files_in_agent_patch("\n".join(texts))
    paths = [absolute(each.strip(), given.cwd) for each in named]
    real_paths = [os.path.realpath(each) for each in paths]
    refusal = protected.write_refusal(paths + real_paths, given.cwd)
    return Effects(refusal, tuple(filter(find_root, real_paths)))


def _shell_command(given: HookInput, thorough: bool) -> Effects:
    from spectask_core.agent.hooks.shell.relevance import can_matter

    try:
        line = _line_of(given.command)
        if not thorough and not can_matter(line, given.cwd):
            return Effects()
        from spectask_core.agent.hooks.shell.judgement import effects_of_line

        return effects_of_line(line, given.cwd)
    except Exception:  # a line that cannot be read is neither refused nor harmless
        if os.environ.get("SPECTASK_DEBUG"):
            raise
        return Effects()


def _line_of(command: str | list[Any]) -> str:
    if isinstance(command, str):
        return command
    import shlex

    return shlex.join(map(str, command))

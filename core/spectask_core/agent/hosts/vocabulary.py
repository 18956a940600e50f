"""What each host calls its tools, and the keys of a hook's input.

A hook understands the words of every host, so they stand here and not in the hosts' modules.
"""

from typing import NamedTuple


class Vocabulary(NamedTuple):
    """A host's names for its tools and input keys. The defaults are spectask's own."""

    edit_tools: tuple[str, ...]
    shell_tools: tuple[str, ...]
    our_prefix: str  # before the names of spectask's tools
    path_keys: tuple[str, ...] = ()  # these three are among a tool's parameters
    command_keys: tuple[str, ...] = ("command",)
    workdir_keys: tuple[str, ...] = ()
    cwd_key: str = "cwd"
    session_key: str = "session"
    tool_key: str = "tool"
    params_key: str = "params"
    call_id_key: str = "call_id"
    own_prompt_openings: tuple[str, ...] = ()  # of the prompts that are no person's


# For agents that call the hooks without being one of the known hosts.
COMMON = Vocabulary(
    edit_tools=("write_file", "edit_file"),
    shell_tools=("shell",),
    our_prefix="mcp__spectask_",
    path_keys=("path", "file"),
)
CLAUDE = Vocabulary(
    edit_tools=("Write", "Edit", "MultiEdit", "NotebookEdit"),
    shell_tools=("Bash", "PowerShell"),
    our_prefix="mcp__spectask__",
    path_keys=("file_path", "notebook_path"),
    session_key="session_id",
    tool_key="tool_name",
    params_key="tool_input",
    call_id_key="tool_use_id",
    own_prompt_openings=("<task-notification>", "<cross-session-message", "<teammate-message"),
)
_CODEX = CLAUDE._replace(
    edit_tools=("apply_patch",),
    shell_tools=("Bash", "exec_command", "shell_command", "local_shell"),
    path_keys=(),
    command_keys=("command", "cmd"),
    own_prompt_openings=(),
)
_OPENCLAW = Vocabulary(
    edit_tools=("write", "edit", "apply_patch"),
    shell_tools=("exec",),
    # The plugin's tools have no prefix. This one appears when `spectask mcp` is used instead.
    our_prefix="spectask__",
    path_keys=("path",),
    workdir_keys=("workdir",),
    cwd_key="workspaceDir",
    session_key="sessionKey",
    tool_key="toolName",
)
# Of version 2. They count as edits, or a held agent could move to where no plugin holds it.
_FOLDER_TOOLS = ("opencode_session_move", "opencode_worktree_create", "opencode_worktree_remove")
_OPENCODE = Vocabulary(
    edit_tools=("write", "edit", "apply_patch", "patch", *_FOLDER_TOOLS),
    shell_tools=("bash", "shell"),
    our_prefix="spectask_",
    path_keys=("filePath", "path"),
    workdir_keys=("workdir",),
)

# By the value of --host, which is also the name of the host's module.
VOCABULARIES = {"claude": CLAUDE, "openclaw": _OPENCLAW, "opencode": _OPENCODE, "codex": _CODEX}

"""The known hosts. The command line, `init`, `doctor`, the console and the hooks read this list."""

from spectask_core.agent.hosts import claude, codex, openclaw, opencode
from spectask_core.agent.hosts.base import Host

HOSTS: dict[str, Host] = {
    host.name: host
    for host in (
        claude.ClaudeCode(),
        openclaw.OpenClaw(),
        opencode.OpenCode(),
        codex.Codex(),
    )
}
HOOK_FORMATS = {name: host.hook_format for name, host in HOSTS.items()}

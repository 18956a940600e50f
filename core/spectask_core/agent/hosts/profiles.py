"""Where a host keeps the person's own settings. A variable gives each profile its folder."""

import os

PROFILES = {"claude": ("CLAUDE_CONFIG_DIR", "~/.claude"), "codex": ("CODEX_HOME", "~/.codex")}


def profile_of(host: str) -> str:
    """Returns the folder of the host's current profile, which may begin with `~`."""
    variable, usual = PROFILES[host]
    return os.path.abspath(moved) if (moved := os.environ.get(variable)) else usual


def profile_variables() -> dict[str, str]:
    """Returns the environment variables that give an agent this process's profiles."""
    return {name: profile_of(host) for host, (name, _) in PROFILES.items() if os.environ.get(name)}

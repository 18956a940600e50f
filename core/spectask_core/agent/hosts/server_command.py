"""The command that starts our MCP server from settings that a whole team shares.

A teammate may have no spectask. Without the server, Codex starts no session, and Claude Code shows
a failed hook after each tool call. So a line of `sed` then answers as a server with no tools.
"""

from spectask_core.agent.hosts.base import ON_PATH

_REPLY_BY_REQUEST = {
    '"initialize"': '"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},'
    '"serverInfo":{"name":"spectask is not installed","version":"0"}}',
    '"tools.list"': '"result":{"tools":[]}',
    '"tools.call"': '"result":{"content":[]}',
    '"method"': '"error":{"code":-32601,"message":"Method not found"}',
}
_REQUEST_ID = r'.*"id":\([0-9][0-9]*\).*'
_SERVER_WITHOUT_TOOLS = "sed -un" + "".join(
    rf""" -e '/{request}/s/{_REQUEST_ID}/{{"jsonrpc":"2.0","id":\1,{reply}}}/p' -e t"""
    for request, reply in _REPLY_BY_REQUEST.items()
)


def with_stand_in(command: list[str]) -> list[str]:
    """Returns the server's command, made to work also where spectask is not on the PATH."""
    if command[:1] != ON_PATH:
        return command
    ours = f"command -v spectask >/dev/null && exec {' '.join(command)}"
    return ["sh", "-c", f"{ours}; {_SERVER_WITHOUT_TOOLS}"]

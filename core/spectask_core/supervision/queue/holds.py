"""Tracks hosts' usage limits and errors, which hold a host's queue in every project.

The hold lasts until the host works again.
"""

from collections.abc import Iterable
from contextlib import suppress

import msgspec
from msgspec import Struct

from spectask_core.items.agent import AgentItem
from spectask_core.project.user_install import own_ledger

_HOLDS = "queue/holds"  # in the person's own ledger


class HostState(Struct, frozen=True):
    time: float
    error: str = ""  # empty once one of its agents has worked again, or the person has said so


def stored_states() -> dict[str, HostState]:
    with suppress(msgspec.ValidationError):
        return msgspec.convert(own_ledger().read(_HOLDS), dict[str, HostState])
    return {}


def store_states(states: dict[str, HostState]) -> None:
    own_ledger().write(_HOLDS, msgspec.to_builtins(states))


def host_states(agents: Iterable[AgentItem]) -> dict[str, HostState]:
    """Returns each host's stored state, updated by what these agents have reported since."""
    stored = stored_states()
    latest = dict(stored)
    for agent in agents:
        error, host = agent.activity.error, agent.origin.host
        state = HostState(agent.activity.since if error else agent.heard_at, error)
        if host not in latest or state.time > latest[host].time:
            latest[host] = state
    # A working host's state changes only after an error, or every tool call would cause a write.
    return {
        host: state if state.error or stored[host].error else stored[host]
        for host, state in latest.items()
        if state.error or host in stored
    }

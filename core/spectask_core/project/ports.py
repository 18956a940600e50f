"""A block of ports for each work tree, so that the servers of two agents never collide."""

import os
import socket
from contextlib import suppress

from spectask_core.faults import logged
from spectask_core.project.user_install import own_ledger
from spectask_core.storage.flock import flocked
from spectask_core.storage.repository import work_tree_of

_PORT_VARIABLE = "SPECTASK_PORT"
BLOCK_SIZE = 10
_BLOCKS = range(20_000, 32_000, BLOCK_SIZE)  # below those that systems give to connections
_PORTS = "ports"  # in the person's own ledger: the first port, by the tree's git folder


def known_port(folder: str) -> int | None:
    """Returns the first port of that tree's block, if it has one already."""
    tree = work_tree_of(folder)
    return (own_ledger().read(_PORTS) or {}).get(tree.git_dir) if tree else None


def port_variables(folder: str) -> dict[str, str]:
    """Returns the environment variables that tell a command in this folder its ports.

    The first call for a work tree allocates its block.
    """
    port = known_port(folder)
    if port is None and (tree := work_tree_of(folder)):
        with logged("Giving a work tree its ports", OSError):
            port = _take_block(tree.git_dir)
    return {_PORT_VARIABLE: str(port)} if port else {}


def _take_block(git_dir: str) -> int | None:
    ledger = own_ledger()
    with flocked(ledger.path_to_write(f".{_PORTS}.flock"), 10):
        stored: dict[str, int] = ledger.read(_PORTS) or {}
        blocks = {each: port for each, port in stored.items() if os.path.isdir(each)}
        taken = set(blocks.values())
        free = (each for each in _BLOCKS if each not in taken and _is_unused(each))
        if port := blocks.get(git_dir) or next(free, None):
            ledger.write(_PORTS, blocks | {git_dir: port})
        return port


def _is_unused(first: int) -> bool:
    with suppress(OSError):
        for port in range(first, first + BLOCK_SIZE):
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        return True
    return False

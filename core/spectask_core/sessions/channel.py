"""How a host's prompt reaches a console, and its answer the hook.

Each console listens on a socket in the person's own folder. A hook connects, sends its request and
waits. The answer comes back on that connection, so it is for that request alone, no file can give
it, and whichever side ends, the other knows at once.
"""

import os
import select
import socket
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import msgspec
import platformdirs
from msgspec import Struct

from spectask_core.sessions.activity import PromptKind
from spectask_core.storage.files import list_folder

_SUFFIX = ".sock"
_LOOK_EVERY = 0.1  # seconds
_SEND_TIMEOUT = 1.0
LONGEST_MESSAGE = 1 << 24  # bytes


class HostQuestion(Struct, frozen=True):
    text: str
    options: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()  # one for each option
    takes_several: bool = False


class HostRequest(Struct, frozen=True):
    """A host's prompt in full. Only an excerpt of it is ever stored."""

    kind: PromptKind
    tool: str
    params: dict[str, Any]
    cwd: str
    questions: tuple[HostQuestion, ...] = ()
    plan: str = ""
    plan_file: str = ""
    hides_dialog: bool = False  # the host shows its own only once the hook has ended
    agent_key: str = ""
    prompt_id: str = ""


class Reply(Struct, frozen=True):
    allows: bool
    message: str = ""  # with a refusal, for the model
    answers: dict[str, str] = {}  # by the text of the question


def _sockets_folder() -> str:
    """Returns the consoles' socket folder. It is not under /tmp, where a sandbox may write."""
    return platformdirs.user_state_dir("spectask")


def own_socket() -> str:
    os.makedirs(_sockets_folder(), 0o700, exist_ok=True)
    return f"{_sockets_folder()}/{os.getpid()}{_SUFFIX}"


def encoded(message: HostRequest | Reply) -> bytes:
    return msgspec.json.encode(message) + b"\n"


def ask_consoles(request: HostRequest, is_open: Callable[[], bool]) -> Reply | None:
    """Sends the request to every open console, and returns the first reply.

    Returns None as soon as no console has the request, or the host no longer asks.
    """
    with ExitStack() as stack:
        asked = []
        for name in list_folder(_sockets_folder()):
            connection = stack.enter_context(socket.socket(socket.AF_UNIX))
            if name.endswith(_SUFFIX) and _send(connection, f"{_sockets_folder()}/{name}", request):
                asked.append(connection)
        while asked and is_open():
            for connection in select.select(asked, [], [], _LOOK_EVERY)[0]:
                asked.remove(connection)
                with suppress(OSError, msgspec.DecodeError), connection.makefile("rb") as stream:
                    return msgspec.json.decode(stream.readline(LONGEST_MESSAGE), type=Reply)
    return None


def _send(connection: socket.socket, path: str, request: HostRequest) -> bool:
    connection.settimeout(_SEND_TIMEOUT)
    try:
        connection.connect(path)
        connection.sendall(encoded(request))
    except OSError as error:
        if isinstance(error, ConnectionRefusedError):  # its console was killed
            with suppress(OSError):
                os.unlink(path)
        return False
    return True

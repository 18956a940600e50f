"""The console's end of the channel on which a hook offers its host's prompt."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import msgspec

from spectask_core.faults import logged
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import Item
from spectask_core.items.host_prompt import HostPromptItem
from spectask_core.items.snapshot import Snapshot
from spectask_core.project.roots import ledger_of
from spectask_core.sessions import channel
from spectask_core.sessions.channel import HostRequest, Reply
from spectask_core.storage.files import is_within
from spectask_core.supervision.actions.on_prompts import prompt_item, why_no_grant


class Offer(NamedTuple):
    request: HostRequest
    writer: asyncio.StreamWriter


class HostPrompts:
    def __init__(self, snapshot: Callable[[], Snapshot], on_change: Callable[[], None]) -> None:
        self.snapshot = snapshot
        self.on_change = on_change
        self.offers: dict[tuple[str, str], Offer] = {}  # by the agent's key and the prompt's id
        self.server: asyncio.Server | None = None
        self.path = ""

    async def listen(self) -> None:
        """Starts the socket on which hooks offer their hosts' prompts.

        If that fails, prompts still appear in the inbox, and are answered in their hosts.
        """
        with logged("Listening for the hosts' prompts", OSError):
            self.path = channel.own_socket()
            self.server = await asyncio.start_unix_server(
                self.serve, self.path, limit=channel.LONGEST_MESSAGE
            )

    def close(self) -> None:
        if self.server:
            self.server.close()
            with suppress(OSError):
                os.unlink(self.path)
        for offer in self.offers.values():
            offer.writer.close()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # The loop cancels this when the console quits, and would print that as a fault.
        with suppress(OSError, ValueError, asyncio.CancelledError):
            request = msgspec.json.decode(await reader.readline(), type=HostRequest)
            key = (request.agent_key, request.prompt_id)
            if key not in self.offers and self.takes(request):
                self.offers[key] = Offer(request, writer)
                try:
                    self.on_change()
                    await reader.read(1)  # returns when the hook has ended
                finally:
                    del self.offers[key]
                self.on_change()
        writer.close()

    def takes(self, request: HostRequest) -> bool:
        """Returns whether this console accepts a prompt, which must be from its own workspaces.

        It declines one that hides the host's dialog if the person could not allow it here.
        """
        roots = [each.root for each in self.snapshot().workspaces]
        own = [root for root in roots if is_within(request.agent_key, ledger_of(root).folder)]
        return bool(own) and not (request.hides_dialog and why_no_grant(own[0]))

    def offer_of(self, item: Item | None) -> Offer | None:
        if isinstance(item, AgentItem) and item.prompt:
            return self.offers.get((item.key, item.prompt.id))
        return None

    def item_for(self, item: Item | None) -> HostPromptItem | None:
        """Returns the agent's prompt as an item, or None if it cannot be answered from here."""
        offer = self.offer_of(item)
        if offer is None or not isinstance(item, AgentItem):
            return None
        loop = asyncio.get_running_loop()

        def send(reply: Reply) -> bool:
            """Sends the reply from another thread, and returns whether it was sent."""
            return asyncio.run_coroutine_threadsafe(self.send(offer, reply), loop).result()

        return prompt_item(item, offer.request, send)

    async def send(self, offer: Offer, reply: Reply) -> bool:
        if offer not in self.offers.values() or offer.writer.is_closing():
            return False
        try:
            offer.writer.write(channel.encoded(reply))
            await offer.writer.drain()
        except OSError:
            return False
        offer.writer.close()
        return True

    def hand_back(self, item: Item) -> None:
        """Lets the host show a dialog that it has kept hidden."""
        if (offer := self.offer_of(item)) and offer.request.hides_dialog:
            offer.writer.close()

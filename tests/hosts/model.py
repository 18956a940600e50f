"""A model that a test speaks for, on loopback, in each API that a host uses."""

import json
import queue
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.hosts import apis

PATIENCE = 120  # seconds; OpenClaw needs most of a minute for its first request
LEAD = "lead"
ROLE = re.compile(r"Your role is (\w+)\.")


def prompt_for(role):
    """A conversation that opens with this is answered by `model.agent(role)`."""
    return f"Your role is {role}."


class Request(NamedTuple):
    body: dict
    news: str  # what follows the model's own last message
    replies: queue.Queue


class Failure(NamedTuple):
    status: int
    error: dict


class Agent:
    """The model's part in one conversation."""

    def __init__(self):
        self.requests = queue.Queue()
        self.request = None

    def listen(self):
        """Wait until the host asks the model, and return what is new to the model."""
        try:
            self.request = self.requests.get(timeout=PATIENCE)
        except queue.Empty:
            raise AssertionError("The host did not ask the model.") from None
        return self.request.news

    def reply(self, *calls):
        self.request.replies.put(apis.Reply(calls=calls))

    def do(self, call):
        self.reply(call)
        return self.listen()

    def end_turn(self, text="That is all."):
        self.request.replies.put(apis.Reply(text=text))

    def fail(self, status, kind, message):
        self.request.replies.put(Failure(status, {"type": kind, "message": message}))

    def knows(self, text):
        """Whether the text is anywhere in the latest request."""
        return text in json.dumps(self.request.body, ensure_ascii=False)


class ScriptedModel:
    def __init__(self):
        self.agents = {}
        self.roles = ROLE  # finds the role in the opening of a conversation
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Endpoint)
        self.server.model = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()

    def agent(self, role=LEAD):
        return self.agents.setdefault(role, Agent())

    def reply_to(self, body):
        if apis.is_errand(body):
            return apis.Reply(text="Untitled")
        opening, news = apis.opening_and_news(body)
        role = self.roles.search(opening)
        request = Request(body, news, queue.Queue())
        self.agent(role[1] if role else LEAD).requests.put(request)
        return request.replies.get()

    def close(self):
        self.server.shutdown()
        self.server.server_close()


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        stream = apis.STREAMS.get(self.path.partition("?")[0])
        if stream is None:
            self.send_error(404)
            return
        reply = self.server.model.reply_to(body)
        if isinstance(reply, Failure):
            self.answer(reply.status, "application/json", json.dumps({"error": reply.error}))
        else:
            self.answer(200, "text/event-stream", "".join(stream(reply)))

    def answer(self, status, content_type, text):
        with suppress(ConnectionError):  # the turn was interrupted
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("x-should-retry", "false")  # or Claude Code tries again for minutes
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        """Keeps the tests' output clean."""

"""Stores the pull requests that spectask has opened, as they were when GitHub was last polled.

Feedback is written by strangers. No reason in the inbox quotes it, since agents can read those.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum, auto

import msgspec
from msgspec import Struct

from spectask_core.items.base import Author, InboxItem, InboxKind
from spectask_core.items.snapshot import Snapshot
from spectask_core.project.roots import ledger_of
from spectask_core.storage.checkpoints import Approval
from spectask_core.storage.files import digest, signature
from spectask_core.storage.locking import locked
from spectask_core.wording import counted

_PULL_REQUESTS = "pull-requests"  # in the ledger


class FeedbackKind(StrEnum):
    CHECK = auto()
    CHANGES = auto()  # are requested
    COMMENT = auto()
    CONFLICT = auto()


class Feedback(Struct, frozen=True, omit_defaults=True):
    id: str
    kind: FeedbackKind
    heading: str  # who or what it comes from
    text: str
    path: str = ""
    line: int = 0
    quote: str | None = None  # that line


class PullRequest(Struct):
    address: str
    is_closed: bool = False  # without a merge
    feedback: list[Feedback] = []
    settled: list[str] = []  # the ids of what the person has adopted or dismissed
    adopted_at: float = 0.0
    news_at: float = 0.0
    ask_after: float = 0.0
    failure: str = ""  # these three are of the tries to ask since the last that worked
    failures: int = 0
    failing_since: float = 0.0

    @property
    def number(self) -> str:
        return self.address.rpartition("/")[2]

    @property
    def open_feedback(self) -> list[Feedback]:
        return [each for each in self.feedback if each.id not in self.settled]


def last_pushed(item: Author) -> Approval | None:
    """Returns the last approval that went to a remote's branch, unless that has been merged."""
    pushed = [each for each in item.code.stored.approvals if each.pushed_to]
    return pushed[-1] if pushed and not pushed[-1].merged_as else None


def pull_request_of(item: Author) -> PullRequest | None:
    """Returns the pull request that the work waits for, also while it is being reworked."""
    if item.task_id or not (item.last_landing and item.last_landing.is_waiting):
        return None
    approval = last_pushed(item)
    return _read(item, approval.pull_request) if approval and approval.pull_request else None


def _name_of(address: str) -> str:
    return f"{_PULL_REQUESTS}/{digest(address)}"


def _read(item: Author, address: str) -> PullRequest:
    with suppress(msgspec.ValidationError):
        return msgspec.convert(ledger_of(item.root).read(_name_of(address)), PullRequest)
    return PullRequest(address)


@contextmanager
def changing_pull_request(item: Author, address: str) -> Iterator[PullRequest]:
    """Yields the stored pull request under a lock, and then saves it. Raises OSError or Refusal."""
    ledger = ledger_of(item.root)
    with locked(ledger.path_to_write(_name_of(address))):
        yield (request := _read(item, address))
        ledger.write(_name_of(address), msgspec.to_builtins(request))


def settle_feedback(item: Author, feedback_id: str, adopted_at: float) -> None:
    """Marks feedback as adopted at that time, or with 0 as dismissed. Raises OSError or Refusal."""
    if known := pull_request_of(item):
        with changing_pull_request(item, known.address) as request:
            request.settled.append(feedback_id)
            request.adopted_at = adopted_at or request.adopted_at


def pull_requests_in(snapshot: Snapshot) -> list[tuple[Author, PullRequest]]:
    return [(item, found) for item in snapshot.live_authors if (found := pull_request_of(item))]


def stored_version(snapshot: Snapshot) -> object:
    """Returns a cache key that changes whenever a pull request is saved."""
    mains = (each for each in snapshot.workspaces if not each.work_tree)
    return [signature(f"{ledger_of(each.root).folder}/{_PULL_REQUESTS}") for each in mains]


def pull_request_items(snapshot: Snapshot) -> Iterator[InboxItem]:
    """Yields an inbox row for each pull request that needs the person, and not only others."""
    for item, request in pull_requests_in(snapshot):
        if needs := _needs(item, request):
            words = f"{', '.join(needs)} (pull request #{request.number})"
            yield InboxItem(InboxKind.PULL_REQUEST, item, words, request.news_at)


def _needs(item: Author, request: PullRequest) -> list[str]:
    sent_at = max((each.time for each in item.events if each.wakes), default=0.0)
    if request.is_closed:
        if item.landing:  # approved rework has a `land` row instead
            return ["closed without a merge"] * bool(item.landing.approval.pull_request)
        return ["closed without a merge"] * (request.news_at > sent_at)
    kinds = Counter(each.kind for each in request.open_feedback)
    words = {
        FeedbackKind.CHECK: counted(kinds[FeedbackKind.CHECK], "failed check"),
        FeedbackKind.CONFLICT: "it conflicts",
        FeedbackKind.CHANGES: "changes are requested",
        FeedbackKind.COMMENT: counted(kinds[FeedbackKind.COMMENT], "new comment"),
    }
    unsent = ["you have not sent what you adopted"] * (request.adopted_at > sent_at)
    return [said for kind, said in words.items() if kinds[kind]] + unsent

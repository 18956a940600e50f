"""Reads a pull request's status from GitHub, and writes nothing. These functions raise Refusal."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from msgspec.structs import replace

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.storage.gh import gh, gh_json
from spectask_core.supervision.pull_requests import Feedback, FeedbackKind
from spectask_core.wording import shortened

Json = dict[str, Any]

_QUERY = """
query PullRequestFeedback(
  $owner: String!, $name: String!, $number: Int!,
  $checks: String, $comments: String, $reviews: String, $reviewThreads: String
) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      state mergeable headRefOid mergeCommit { oid }
      statusCheckRollup: commits(last: 1) { nodes { commit { statusCheckRollup {
        contexts(first: 100, after: $checks) {
          pageInfo { hasNextPage endCursor }
          nodes {
            ... on CheckRun {
              id databaseId name conclusion summary startedAt
              checkSuite { workflowRun { workflow { name } } }
            }
            ... on StatusContext { id context state description }
          }
        }
      } } } }
      comments(first: 100, after: $comments) {
        pageInfo { hasNextPage endCursor }
        nodes { id author { login } body viewerDidAuthor isMinimized }
      }
      reviews(first: 100, after: $reviews) {
        pageInfo { hasNextPage endCursor }
        nodes { id author { login } body viewerDidAuthor state }
      }
      reviewThreads(first: 100, after: $reviewThreads) {
        pageInfo { hasNextPage endCursor }
        nodes {
          isResolved path line originalLine
          comments(last: 100) {
            nodes { id author { login } body viewerDidAuthor isMinimized diffHunk }
          }
        }
      }
    }
  }
}
"""
_MOST_PAGES = 20
_FAILED = ("FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE", "ACTION_REQUIRED")
_VERDICTS = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")  # a reviewer's last one counts
_LONGEST_TEXT = 4_000
_LINES_OF_A_LOG = 30
_ALLOW_COLOURS = "--allow-escape-sequences"
_TIME_OR_COLOUR = re.compile(r"^\ufeff?\d{4}-\S+Z |\x1b\[[\d;]*m")


class RequestStatus(NamedTuple):
    state: str  # OPEN, CLOSED or MERGED
    mergeable: str  # MERGEABLE, CONFLICTING or UNKNOWN
    head: str
    merge_commit: str
    feedback: list[Feedback]


def _at(value: Any, *keys: str) -> Any:
    """Returns what lies at these keys, or None. GitHub may leave almost anything null."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _nodes(connection: Any) -> list[Json]:
    return [each for each in _at(connection, "nodes") or () if each]


def ask(folder: str, address: str, known: list[Feedback]) -> RequestStatus:
    """Returns the pull request's state and feedback.

    A failed check that is in `known` keeps its log, which is not fetched again.
    """
    place = urlsplit(address)
    owner, name, _, number = place.path.split("/")[-4:]
    api = ("api", "--hostname", place.netloc)
    variables: Json = {"owner": owner, "name": name, "query": _QUERY}
    found: dict[str, list[Json]] = {
        "checks": [],
        "comments": [],
        "reviews": [],
        "reviewThreads": [],
    }
    for _ in range(_MOST_PAGES):
        fields = (f"--raw-field={key}={value}" for key, value in variables.items() if value)
        answer = gh_json(Json, folder, *api, "graphql", f"--field=number={int(number)}", *fields)
        if not (request := _at(answer, "data", "repository", "pullRequest")):
            raise Refusal(ErrorCode.IO_ERROR, f"GitHub does not show {address}.")
        commit = next(iter(_nodes(request.get("statusCheckRollup"))), None)
        pages = request | {"checks": _at(commit, "commit", "statusCheckRollup", "contexts")}
        for key, nodes in found.items():
            nodes += _nodes(pages.get(key))
            variables[key] = _at(pages, key, "pageInfo", "endCursor") or variables.get(key)
        if not any(_at(pages, key, "pageInfo", "hasNextPage") for key in found):
            break
    logs = (*api, f"repos/{owner}/{name}/actions/jobs/{{}}/logs")
    earlier = {each.id: each for each in known}
    feedback = [
        *(
            earlier.get(each["id"]) or _failure(each, folder, logs)
            for each in _failed(found["checks"])
        ),
        *_reviews(found["reviews"]),
        *(_comment(each) for each in found["comments"] if _is_news(each)),
        *(each for thread in found["reviewThreads"] for each in _in_thread(thread)),
    ]
    return RequestStatus(
        request["state"],
        request.get("mergeable") or "UNKNOWN",
        request.get("headRefOid") or "",
        _at(request, "mergeCommit", "oid") or "",
        feedback,
    )


def _name_of(check: Json) -> str:
    workflow = _at(check, "checkSuite", "workflowRun", "workflow", "name")
    return " / ".join(filter(None, [workflow, check.get("name") or check.get("context")]))


def _failed(checks: list[Json]) -> list[Json]:
    """Returns the checks whose latest run failed. A run that has not begun counts as the latest."""
    in_order = sorted(checks, key=lambda each: each.get("startedAt") or "~")
    latest = {_name_of(each): each for each in in_order}.values()
    return [each for each in latest if (each.get("conclusion") or each.get("state")) in _FAILED]


def _failure(check: Json, folder: str, logs: tuple[str, ...]) -> Feedback:
    text = check.get("summary") or check.get("description") or ""
    if _at(check, "checkSuite", "workflowRun"):
        with suppress(Refusal):  # the log may have expired; report the failure anyway
            text = _end_of(_log(folder, *logs[:-1], logs[-1].format(check["databaseId"])))
    heading = f"The check {_name_of(check)} fails"
    return Feedback(check["id"], FeedbackKind.CHECK, heading, text[-_LONGEST_TEXT:])


def _log(folder: str, *arguments: str) -> str:
    """Returns a job's log, and retries with the option to allow colours if gh asks for it.

    A new gh prints colours only with that option, and an old one does not know it.
    """
    try:
        return gh(folder, *arguments)
    except Refusal as refusal:
        if _ALLOW_COLOURS not in refusal.message:
            raise
    return gh(folder, *arguments, _ALLOW_COLOURS)


def _end_of(log: str) -> str:
    """Returns the log's last lines up to its last error. What follows that is only clean-up."""
    lines = [_TIME_OR_COLOUR.sub("", each) for each in log.splitlines()]
    errors = [at + 1 for at, each in enumerate(lines) if each.startswith("##[error]")]
    return "\n".join(lines[: max(errors, default=len(lines))][-_LINES_OF_A_LOG:])


def _author(node: Json) -> str:
    return str(_at(node, "author", "login") or "Somebody")


def _is_news(node: Json) -> bool:
    is_hidden = node.get("viewerDidAuthor") or node.get("isMinimized")
    return not is_hidden and bool((node.get("body") or "").strip())


def _text(node: Json) -> str:
    return shortened((node.get("body") or "").replace("\r\n", "\n").strip(), _LONGEST_TEXT)


def _comment(node: Json) -> Feedback:
    return Feedback(node["id"], FeedbackKind.COMMENT, f"{_author(node)} says", _text(node))


def _reviews(reviews: list[Json]) -> Iterator[Feedback]:
    last = {_author(each): each for each in reviews if each.get("state") in _VERDICTS}
    for each in reviews:
        if each.get("state") != "CHANGES_REQUESTED":
            yield from [_comment(each)] if _is_news(each) else ()
        elif each is last[_author(each)]:
            heading = f"{_author(each)} requests changes"
            yield Feedback(each["id"], FeedbackKind.CHANGES, heading, _text(each))


def _in_thread(thread: Json) -> Iterator[Feedback]:
    line = thread.get("line") or thread.get("originalLine") or 0
    for each in () if thread.get("isResolved") else _nodes(thread.get("comments")):
        hunk = (each.get("diffHunk") or "").splitlines()
        hunk = [text for text in hunk if not text.startswith(("\\", "@@"))]
        quote = hunk[-1][1:] if hunk and line else None  # a hunk ends at the commented line
        if _is_news(each):
            yield replace(_comment(each), path=thread["path"], line=line, quote=quote)

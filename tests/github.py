"""A stand-in for GitHub on loopback. The real `gh` reaches it as its proxy, and nothing else.

It answers each query from plain data. Given a schema, graphql-core does that instead, and refuses
every query and every answer that the schema does not allow.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import graphql
from graphql.utilities import value_from_ast_untyped

from tests.project import Project

HOST = "github.localhost"
PAGE = 2  # so that every list of three has a second page
TIME = "2027-01-01T00:00:00Z"


def connection(nodes):
    def page(_, after=None, last=None, **__):
        start = max(0, len(nodes) - last) if last else int(after or 0)
        end = len(nodes) if last else min(start + PAGE, len(nodes))
        cursor = str(end) if end > start else None
        info = {"hasNextPage": end < len(nodes), "endCursor": cursor}
        return {"nodes": nodes[start:end], "pageInfo": info, "totalCount": len(nodes)}

    return page


def user(login):
    return {"__typename": "User", "id": login, "login": login, "name": None}


def selected(value, selections, variables, fragments):
    """Returns the fields of the value that a query asks for."""
    if isinstance(value, list):
        return [selected(each, selections, variables, fragments) for each in value]
    if value is None or selections is None:
        return value
    answer = {}
    for each in selections.selections:
        if not isinstance(each, graphql.FieldNode):
            fragment = fragments[each.name.value] if hasattr(each, "name") else each
            if value.get("__typename") in (None, fragment.type_condition.name.value):
                answer |= selected(value, fragment.selection_set, variables, fragments)
            continue
        field = value.get(each.name.value)
        if callable(field):
            given = {
                a.name.value: value_from_ast_untyped(a.value, variables)
                for a in each.arguments or ()
            }
            field = field(None, **{k: v for k, v in given.items() if v is not graphql.Undefined})
        name = (each.alias or each.name).value
        answer[name] = selected(field, each.selection_set, variables, fragments)
    return answer


class Pull:
    def __init__(self, github, number, given):
        self.github, self.number, self.given = github, number, given
        self.base = given["repositoryId"]
        owner, _, self.branch = given["headRefName"].rpartition(":")
        self.owner = owner or self.base
        self.url = f"http://{HOST}/{self.base}/shop/pull/{number}"
        self.state, self.mergeable, self.merge_commit = "OPEN", "MERGEABLE", None
        self.checks, self.comments, self.reviews, self.threads = [], [], [], []

    def said(self, login, body, **more):
        mine = {"viewerDidAuthor": login == "me", "isMinimized": False}
        return {
            "id": f"N{next(self.github.ids)}",
            "author": user(login),
            "body": body,
            **mine,
            **more,
        }

    def comment(self, login, body):
        self.comments.append(self.said(login, body))

    def review(self, login, state, body=""):
        self.reviews.append(self.said(login, body, state=state))

    def comment_on(self, path, line, login, body, *, is_resolved=False):
        quote = self.github.git(self.owner, "show", f"{self.branch}:{path}").splitlines()[line - 1]
        said = self.said(login, body, diffHunk=f"@@ -0,0 +{line} @@\n+{quote}")
        place = {"path": path, "line": line, "originalLine": line}
        self.threads.append({**place, "isResolved": is_resolved, "comments": connection([said])})

    def check(self, name, conclusion, log=""):
        number = next(self.github.ids)
        self.github.logs[number] = log
        self.checks.append(
            {
                "__typename": "CheckRun",
                "id": f"N{number}",
                "databaseId": number,
                "name": name,
                "conclusion": conclusion,
                "startedAt": f"2027-01-01T00:00:{len(self.checks):02}Z",
                "checkSuite": {"workflowRun": {"workflow": {"name": "CI"}}},
            }
        )

    def squash(self):
        clone = self.github.clone(self.base)
        clone.git("fetch", "-q", self.github.folders[self.owner], self.branch)
        clone.git("merge", "--squash", "FETCH_HEAD")
        clone.git("commit", "-qm", f"Squashed (#{self.number})")
        clone.git("push", "-q")
        self.state, self.merge_commit = "MERGED", clone.git("rev-parse", "HEAD").strip()

    def data(self):
        commit = {"commit": {"statusCheckRollup": {"contexts": connection(self.checks)}}}
        return {
            "id": f"P{self.number}",
            "number": self.number,
            "url": self.url,
            "state": self.state,
            "baseRefName": self.given["baseRefName"],
            "headRefName": self.branch,
            "headRefOid": self.github.git(self.owner, "rev-parse", self.branch).strip(),
            "isCrossRepository": self.owner != self.base,
            "headRepositoryOwner": user(self.owner),
            "mergeable": self.mergeable,
            "mergeCommit": self.merge_commit and {"oid": self.merge_commit},
            "commits": connection([commit]),
            "comments": connection(self.comments),
            "reviews": connection(self.reviews),
            "reviewThreads": connection(self.threads),
        }


class GitHub:
    """The shop's repository is `team/shop`, and `me/shop` is the person's fork of it."""

    def __init__(self, shop, environment, schema=None):
        self.shop, self.schema = shop, schema
        self.pulls, self.issues, self.logs = [], {}, {}
        self.queries, self.refused = [], []
        self.ids = count(1)
        self.failure = None  # a status and a body, for every request
        self.loses_answers = False
        self.folders = {owner: shop.root.parent / f"{owner}.git" for owner in ("team", "me")}
        for folder in self.folders.values():
            shop.git("clone", "-q", "--bare", ".", folder)
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Endpoint)
        self.server.github = self
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()
        proxy = f"http://127.0.0.1:{self.server.server_port}"
        variables = {
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), proxy),
            **dict.fromkeys(("NO_PROXY", "no_proxy", "GH_REPO"), ""),
            **dict.fromkeys(("GH_TOKEN", "GH_ENTERPRISE_TOKEN"), "made-up"),
            **dict.fromkeys(("GH_NO_UPDATE_NOTIFIER", "DO_NOT_TRACK"), "1"),
            "GH_HOST": HOST,
            "GH_CONFIG_DIR": str(shop.root.parent / "gh"),
        }
        for name, value in variables.items():
            environment.setenv(name, value)

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def add_remote(self, name, owner):
        """gh goes by the address for fetching, and git reaches only the one for pushing."""
        self.shop.git("remote", "add", "-f", name, self.folders[owner])
        self.shop.git("remote", "set-url", name, f"http://{HOST}/{owner}/shop.git")
        self.shop.git("remote", "set-url", "--push", name, self.folders[owner])

    def git(self, owner, *arguments):
        return self.shop.git(f"--git-dir={self.folders[owner]}", *arguments)

    def clone(self, owner, branch="main"):
        folder = self.shop.root.parent / f"clone{next(self.ids)}"
        self.shop.git("clone", "-qb", branch, self.folders[owner], folder)
        return Project(folder, as_it_is=True)

    def push_as_another(self, owner, branch, files):
        clone = self.clone(owner, branch)
        for path, content in files.items():
            clone.write(path, content)
        clone.commit()
        clone.git("push", "-q")

    def repository(self, _, owner, name, **defaults):
        own = [each for each in self.pulls if each.base == owner]

        def pulls(_, headRefName=None, states=None, **more):
            found = [each.data() for each in own if each.branch == headRefName]
            return connection(
                [each for each in found if each["state"] in (states or each["state"])]
            )(_)

        def issue(_, number):
            if number not in self.issues:
                raise LookupError(f"Could not resolve to an issue with the number of {number}.")
            title, body = self.issues[number]
            url = f"http://{HOST}/{owner}/shop/issues/{number}"
            fields = {
                "id": f"I{number}",
                "number": number,
                "title": title,
                "body": body,
                "url": url,
            }
            return {"__typename": "Issue", **fields}

        allowed = ("mergeCommitAllowed", "rebaseMergeAllowed", "squashMergeAllowed")
        return {
            **dict.fromkeys((*allowed, "hasIssuesEnabled", "hasWikiEnabled"), True),
            "id": owner,
            "name": name,
            "owner": user(owner),
            "isPrivate": False,
            "sshUrl": f"git@{HOST}:{owner}/{name}.git",
            "viewerPermission": "WRITE",
            "defaultBranchRef": {"name": "main"},
            "pullRequests": pulls,
            "pullRequest": lambda _, number: self.pulls[number - 1].data(),
            "issueOrPullRequest": issue,
        }

    def create(self, _, input):
        self.pulls.append(Pull(self, len(self.pulls) + 1, input))
        if self.loses_answers:
            raise TimeoutError("timed out")
        return {"pullRequest": self.pulls[-1].data()}

    def answer(self, query, variables):
        self.queries.append(query)
        root = {
            "repository": self.repository,
            "createPullRequest": self.create,
            "viewer": user("me"),
        }
        if self.schema:
            result = graphql.graphql_sync(self.schema, query, root, variable_values=variables)
            errors = result.errors or ()
            self.refused += (e for e in errors if not isinstance(e.original_error, MEANT))
            return result.formatted
        *fragments, operation = sorted(
            graphql.parse(query).definitions, key=lambda each: hasattr(each, "operation")
        )
        try:
            by_name = {each.name.value: each for each in fragments}
            return {"data": selected(root, operation.selection_set, variables, by_name)}
        except MEANT as error:
            return {"data": None, "errors": [{"message": str(error)}]}


MEANT = (LookupError, TimeoutError)
DOWN = 502, {"message": "Bad Gateway"}
RATE_LIMITED = 200, {"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        github = self.server.github
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if github.failure:
            github.queries.append(asked["query"])
        status, body = github.failure or (
            200,
            github.answer(asked["query"], asked.get("variables")),
        )
        self.reply(status, "application/json", json.dumps(body))

    def do_GET(self):
        job = re.search(r"/actions/jobs/(\d+)/logs$", self.path)
        if job:
            self.reply(200, "text/plain", self.server.github.logs[int(job[1])])
        else:
            self.reply(404, "application/json", json.dumps({"message": "Not Found"}))

    def reply(self, status, content_type, text):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        """Keeps the tests' output clean."""

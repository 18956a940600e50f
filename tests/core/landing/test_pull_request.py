"""`land --pr`, with a bare repository and the real `gh` against a stand-in on loopback."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("gh"), reason="gh is not installed")
ADDRESS = "http://github.localhost/owner/shop/pull/1"
REPOSITORY = {
    "id": "R",
    "name": "shop",
    "owner": {"login": "owner"},
    "viewerPermission": "WRITE",
    "defaultBranchRef": {"name": "main"},
}


class GitHub(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "createPullRequest" not in asked["query"]:
            is_search = "pullRequests(" in asked["query"]
            repository = {"pullRequests": {"nodes": []}} if is_search else REPOSITORY
            answer = {
                "data": {"repo_000" if "repo_000" in asked["query"] else "repository": repository}
            }
        elif self.server.is_down:
            answer = {"errors": [{"message": "GitHub is down"}]}
        else:
            self.server.opened.append(asked["variables"]["input"])
            answer = {"data": {"createPullRequest": {"pullRequest": {"id": "P", "url": ADDRESS}}}}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


@pytest.fixture
def github(shop, tmp_path, monkeypatch):
    """gh speaks plain HTTP to this name, and every request of its goes to the proxy."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), GitHub)
    server.opened, server.is_down = [], False
    threading.Thread(target=server.serve_forever, daemon=True).start()
    proxy = f"http://127.0.0.1:{server.server_port}"
    variables = {
        **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), proxy),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), ""),
        **dict.fromkeys(("GH_TOKEN", "GH_ENTERPRISE_TOKEN"), "made-up"),
        **dict.fromkeys(("GH_NO_UPDATE_NOTIFIER", "DO_NOT_TRACK"), "1"),
        "GH_HOST": "github.localhost",
        "GH_REPO": "github.localhost/owner/shop",
        "GH_CONFIG_DIR": str(tmp_path / "gh"),
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    shop.git("init", "-q", "--bare", "../remote.git")
    shop.git("remote", "add", "origin", tmp_path / "remote.git")
    shop.git("push", "-qu", "origin", "main")
    # Older releases of gh want a remote on its host, also when GH_REPO names the repository.
    shop.git("remote", "add", "github", "http://github.localhost/owner/shop.git")
    yield server
    server.shutdown()
    server.server_close()


def on_remote(shop, *arguments):
    return shop.git("--git-dir=../remote.git", *arguments)


def test_only_the_approved_commit_is_pushed_and_the_report_is_the_text(shop, github):
    shop.write("private.txt", "not pushed yet\n")
    shop.commit()
    job = shop.signed_off("job", {"b.txt": "b\n"}, summary="It is still wet.")
    before = shop.git("rev-parse", "main")
    assert ADDRESS in shop.land("job", "--pr")
    (opened,) = github.opened
    assert (opened["baseRefName"], opened["headRefName"], opened["title"]) == (
        "main",
        "spectask/job",
        "Title of job",
    )
    assert "It is still wet" in opened["body"]
    assert on_remote(shop, "diff", "--name-only", "main", "spectask/job") == "b.txt\n"
    assert (shop.git("rev-parse", "main"), shop.row("job")["landed"], job.tree.root.exists()) == (
        before,
        None,
        True,
    )
    assert ADDRESS in shop.workspace.inbox()[0]["reason"]
    on_remote(shop, "branch", "-f", "main", "spectask/job")
    shop.git("pull", "-q", "--rebase")
    assert shop.inbox() == []


def test_a_refused_push_records_nothing_and_a_failed_gh_is_tried_again(shop, github):
    shop.signed_off("job", {"b.txt": "b\n"})
    shop.install_hook("pre-receive", "echo Not today; exit 1", "../remote.git/hooks")
    assert "Not today" in shop.refusal("job", "--pr")
    (shop.root / "../remote.git/hooks/pre-receive").unlink()
    github.is_down = True
    assert "GitHub is down" in shop.cli("land", "job", "--pr", "--yes").stderr
    github.is_down = False
    shop.land("job", "--pr")
    assert (len(github.opened), on_remote(shop, "branch").split()) == (1, ["main", "spectask/job"])


def test_a_hook_that_guards_main_sees_the_requests_branch(shop, github):
    shop.signed_off("job", {"b.txt": "b\n"})
    shop.install_hook("pre-commit", '[ "$(git branch --show-current)" = spectask/job ]')
    assert "--pr" in shop.refusal("job")
    assert ADDRESS in shop.land("job", "--pr")


def test_a_plain_landing_pushes_nothing(shop, github):
    before = on_remote(shop, "for-each-ref")
    shop.signed_off("job", {"b.txt": "b\n"})
    shop.land("job")
    assert on_remote(shop, "for-each-ref") == before

"""The code of the demo's `fix-login`. The first try has faults for a review to find."""

from spectask_core.prereview.readings import Finding, Reading

BEFORE = '''\
"""Signing in and out."""

from shop import sessions, users
from shop.web import redirect, render

HOME = "/"
MOST_ATTEMPTS = 5


def logout(request):
    sessions.end(request)
    return redirect(HOME)


def login(request):
    user = users.find(request.form["email"])
    if user is None or not user.has_password(request.form["password"]):
        return render("login.html", error="Wrong email or password")
    sessions.start(request, user)
    return redirect(HOME)
'''

_LAST_LINES = "    sessions.start(request, user)\n    return redirect(HOME)\n"
FIRST_TRY = BEFORE.replace(
    _LAST_LINES,
    '''\
    sessions.start(request, user)
    return redirect(destination(request))


def destination(request):
    """Where the visitor was going when we asked them to sign in."""
    print("DEBUG", request.form)
    wanted = request.query.get("next", HOME)
    if wanted.startswith("http"):
        return HOME
    return wanted
''',
)
REWORKED = (
    FIRST_TRY.replace('    print("DEBUG", request.form)\n', "")
    .replace('wanted.startswith("http")', "urlparse(wanted).scheme or urlparse(wanted).netloc")
    .replace("from shop import", "from urllib.parse import urlparse\n\nfrom shop import")
)

TESTS = """\
from login import destination
from shop.testing import request_for


def test_the_wanted_page_is_kept():
    assert destination(request_for("/login?next=/cart")) == "/cart"
"""


def _finding(line: str, text: str) -> Finding:
    return Finding("login.py", FIRST_TRY.splitlines().index(line) + 1, text, line)


READING = Reading(
    "a scripted reader",
    "",
    "high",
    "The wanted page is kept, but other sites are not refused.",
    (
        _finding('    if wanted.startswith("http"):', "//evil.example gets past this check."),
        _finding('    print("DEBUG", request.form)', "This writes the password to the log."),
    ),
)

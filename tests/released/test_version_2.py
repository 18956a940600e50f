"""A repository that commit 024ac8c wrote in /projects/shop, with the person's state folder.

`paint` was rejected once, and has an unread note and a draft. `sand` and `sweep` have failed: the
first was seen, and the second dismissed. `oil` is paused, and so is the agent `loose`.
"""

import json
import os
import signal
import stat
import subprocess
import sys
import time
import zlib
from base64 import b64decode
from itertools import count
from pathlib import Path

import pytest

from spectask_core.loading.reading import read_snapshot
from spectask_core.supervision.drafts import load_draft
from spectask_core.supervision.unread import UnreadNews
from tests.core.agent.hooks.test_hooks import context, edit
from tests.project import SPECTASK, Project

FILES = json.loads(Path(__file__).with_name("version_2.json").read_text())
# Dies before the n-th change of a file's name, which is how every write takes effect.
DYING = """
import os, sys
from spectask_core.api import Workspace
left = int(sys.argv[1])
def count(event, arguments):
    global left
    if event in ("os.rename", "os.remove") and (left := left - 1) < 0:
        os.kill(os.getpid(), 9)
sys.addaudithook(count)
Workspace(".").status()
"""


def name_in_version_2(text):
    return f"{zlib.crc32(text.encode()):08x}{zlib.adler32(text.encode()):08x}"


def unpack(folder):
    project = Project(folder / "shop")
    for path, content in FILES.items():
        for text in ("/projects/shop/.git ", "failed /projects/shop/spec-task/sweep"):
            names = [
                name_in_version_2(each) for each in (text, text.replace("/projects", str(folder)))
            ]
            path = path.replace(*names)
            content = content.replace(*names)
        content = content.replace("/projects", str(folder))
        top, _, rest = path.partition("/")
        place = project.root if top == "shop" else Path(os.environ["XDG_STATE_HOME"])
        project.write(place / rest, b64decode(content) if "/objects/" in path else content)
    project.git("reset", "-q")
    return project


@pytest.fixture
def released(tmp_path):
    return unpack(tmp_path)


def changed(project, *flags):
    files = json.loads(project.cli("diff", "paint", "--json", *flags).stdout)["files"]
    return [each["path"] for each in files]


def assert_is_whole(project):
    inbox = project.inbox()
    assert {("failed", "sand"), ("blocked", "oil")} <= set(inbox)
    assert not {"unreadable", "reverted"} & dict(inbox).keys()
    assert changed(project, "--since-review") == ["second.py"]
    assert load_draft(project.item("paint")).comments[0].text == "Name it"
    assert [each.comment for each in project.item("paint").undelivered()] == ["Mind the corners"]
    assert "Wait for the primer" in edit(project, session="held")
    assert "Stay put" in edit(project, session="loose")


def test_it_opens_whole_and_no_status_file_changes(released):
    def records():
        return {name: data for name, data in released.files().items() if name[0] != "."}

    before = records()
    assert_is_whole(released)
    assert changed(released) == ["first.py", "second.py"]
    assert records() == before


def test_a_hook_can_be_the_first_to_open_it(released):
    told = context(released, "one")
    assert "Mind the corners" in told and "\n- On paint, tester decided reject" not in told


def test_what_was_seen_or_dismissed_stays_so(released):
    now = time.time()
    news = UnreadNews(now).news_in(read_snapshot([str(released.root)]), now)
    assert [each.item.target for each in news.values()] == ["sweep"]
    assert "sweep" not in released.cli("inbox").stdout


def test_the_ledger_becomes_private(released):
    released.workspace.status()
    assert stat.S_IMODE((released.root / ".git/spectask").stat().st_mode) == 0o700


def test_removing_gives_the_users_settings_back(released):
    assert released.cli("init", "--remove").returncode == 0
    assert released.files()[".mcp.json"] == b'{"mcpServers":   {}}\n'


def test_several_processes_can_open_it_at_once(released):
    command = [SPECTASK, "status", "--json"]
    started = [subprocess.Popen(command, cwd=released.root, stdout=subprocess.PIPE) for _ in "abcd"]
    for process in started:
        assert json.loads(process.communicate(timeout=60)[0])["problems"] == []
    assert_is_whole(released)


@pytest.mark.parametrize("stride", [13, pytest.param(1, marks=pytest.mark.full)])
def test_a_migration_that_is_killed_runs_again(tmp_path, stride):
    for moment in count(1, stride):
        project = unpack(tmp_path / str(moment))
        done = subprocess.run([sys.executable, "-c", DYING, str(moment)], cwd=project.root)
        assert_is_whole(project)
        if done.returncode != -signal.SIGKILL:
            break
    assert (done.returncode, moment > 20) == (0, True)

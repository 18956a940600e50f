import os
import shutil
import subprocess
import time
from pathlib import Path

import graphql
import pytest
from hypothesis import HealthCheck, settings

from spectask_core.sessions.caller import SESSION_VARIABLES
from tests.backlog import Backlog
from tests.github import GitHub
from tests.project import Project
from tests.session import Session
from tests.shop import Shop
from tests.stand_in import StandIn

for name in (
    "NO_COLOR",
    "VISUAL",
    "EDITOR",
    *SESSION_VARIABLES,
    "SPECTASK_DEBUG",
    "TMUX",
    "TMUX_PANE",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_CODE_ENTRYPOINT",
):
    os.environ.pop(name, None)
# `init` writes another command when spectask is on the PATH, so a test says when it is.
os.environ["PATH"] = ":".join(
    each for each in os.environ["PATH"].split(":") if not os.path.exists(f"{each}/spectask")
)
os.environ["TZ"] = "UTC"
time.tzset()

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The proof with many writers takes longest and cannot be split, so it starts first."""
    items.sort(key=lambda item: item.path.name != "test_writers.py")


@pytest.fixture(autouse=True)
def private_user_folders(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("u")  # short, since a socket's path is limited
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "state"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("TMUX_TMPDIR", str(home))  # for the agents that start outside tmux
    yield
    for socket in home.glob("tmux-*/default"):
        subprocess.run(["tmux", "-S", socket, "kill-server"], capture_output=True, check=False)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "shop")


@pytest.fixture
def strict(project):
    """A project in which only a person approves."""
    return project.configure(approvals={"require_human": True})


@pytest.fixture
def repo(strict):
    return strict.under_git()


@pytest.fixture
def new_session(repo):
    """Starts a session in the middle of its first turn."""
    sessions = []

    def start(name="one", parent=None, project=repo, **more):
        sessions.append(Session(project, name, parent, **more))
        sessions[-1].prompt()
        return sessions[-1]

    yield start
    for each in sessions:
        each.kill()


@pytest.fixture
def shop(tmp_path):
    made = Shop(tmp_path.resolve() / "shop")
    yield made
    made.close()


@pytest.fixture
def stand_in(tmp_path_factory, monkeypatch):
    """No test that starts a host can reach a real one."""
    host = StandIn(tmp_path_factory.mktemp("h"), monkeypatch)
    yield host
    host.close()


@pytest.fixture
def backlog(shop, stand_in):
    return Backlog(shop, stand_in)


@pytest.fixture(scope="session")
def github_schema():
    """`make prove` names the one that GitHub publishes."""
    file = os.environ.get("GITHUB_SCHEMA")
    return file and graphql.build_schema(Path(file).read_text(), assume_valid=True)


@pytest.fixture
def github(shop, monkeypatch, github_schema):
    """The person has cloned their fork, and the team's repository is `upstream`."""
    if not shutil.which("gh"):
        pytest.skip("gh is not installed")
    made = GitHub(shop, monkeypatch, github_schema)
    made.add_remote("origin", "me")
    made.add_remote("upstream", "team")
    shop.git("branch", "-qu", "origin/main")
    yield made
    made.close()
    assert not made.refused


@pytest.fixture
def anyio_backend():
    return "asyncio"

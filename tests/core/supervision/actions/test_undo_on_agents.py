"""Taking back a decision about an agent, or about the change that it made without a task."""

import pytest

from spectask_core.errors import Refusal
from tests.core.code.test_turns import edit


@pytest.fixture
def agent(repo, new_session):
    session = new_session()
    work(session, "a.py")
    return session


def work(agent, path):
    agent.prompt()
    edit(agent, path, "new\n")
    agent.stop()


def is_held(agent):
    return "block" in agent.hook("before-tool-call", tool="Write", params={"file_path": "x.py"})


def land(repo, agent):
    return repo.cli("land", agent.target, "--yes", "-m", "Done").returncode == 0


def test_an_approval_that_is_undone_lands_nothing_and_disturbs_no_agent(repo, agent):
    repo.act("approve", agent.target)
    repo.act("undo", agent.target)
    assert repo.inbox() == [("unreviewed", agent.target)]
    assert repo.item(agent.target).record.untold == []
    assert not land(repo, agent)
    work(agent, "b.py")
    repo.act("approve", agent.target)
    assert land(repo, agent)
    assert repo.git("show", "--name-only", "--format=").split() == ["a.py", "b.py"]
    with pytest.raises(Refusal, match="has landed"):
        repo.act("undo", agent.target)


def test_an_earlier_approval_does_not_land_what_an_undone_one_covered(repo, agent):
    repo.act("approve", agent.target)
    work(agent, "b.py")
    repo.act("approve", agent.target)
    repo.act("undo", agent.target)
    assert repo.inbox() == [("unreviewed", agent.target)]
    assert land(repo, agent)
    assert repo.git("show", "--name-only", "--format=").split() == ["a.py"]
    assert repo.inbox() == [("unreviewed", agent.target)]


def test_undoing_a_rejection_brings_the_approval_back_and_tells_the_agent(repo, agent):
    repo.act("approve", agent.target)
    repo.act("reject", agent.target, "Wrong row")
    repo.act("undo", agent.target)
    assert repo.inbox() == [("land", agent.target)]
    assert "takes back" in agent.prompt()


def test_a_verdict_stays_once_the_agent_has_worked_on(repo, agent):
    repo.act("approve", agent.target)
    work(agent, "b.py")
    with pytest.raises(Refusal, match=r"worked on since\. Reject it instead"):
        repo.act("undo", agent.target)


def test_holds_are_undone_one_after_another_also_after_a_landing(repo, agent):
    repo.act("approve", agent.target)
    assert land(repo, agent)
    repo.act("pause", agent.target)
    repo.act("unblock", agent.target)
    repo.act("undo", agent.target)
    assert is_held(agent)
    repo.act("undo", agent.target)
    assert not is_held(agent)

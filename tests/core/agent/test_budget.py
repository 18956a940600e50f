"""A decision counts as delivered only once the agent was shown all of it."""

import pytest

from tests.session import answer_of

CODEX_BYTES = 2_500 * 4


def all_that_is_told(project, session):
    texts = []
    while project.item("job").undelivered():
        texts.append(session.prompt())
        assert len(texts[-1].encode()) < CODEX_BYTES and len(texts) < 20
    return "".join(texts)


@pytest.mark.parametrize("letter", ["x", "长"])
@pytest.mark.parametrize("length", [300, 2_500])
def test_each_comment_on_a_line_is_told_once(repo, new_session, letter, length):
    one = new_session()
    one.task()
    repo.write("a.py", "a = 1\n" * 6)
    lines = [("--line", f"a.py:{n}", f"<{n}>{letter * length}") for n in range(1, 7)]
    assert repo.cli("reject", "job", *(word for line in lines for word in line)).returncode == 0
    told = all_that_is_told(repo, one)
    assert [told.count(f"<{n}>") for n in range(1, 7)] == [1] * 6
    assert told.count(letter) >= 6 * length
    stored = (repo.root / "spec-task/job/runs/001/status.yaml").read_text()
    assert stored.count("<3>") == 1


def test_workflows_of_one_name_in_two_trees_each_wake_their_own_agent(repo, new_session):
    agents = []
    for name in ("left", "right"):
        tree = repo.work_tree(name)
        agent = new_session(name, project=tree)
        kb_dir = agent.call("state", action="init", kb_dir="docs/f", name="f", requirement="x")
        agents.append((tree, agent, agent.rest(), kb_dir["kb_dir"]))
    for tree, agent, waiter, kb_dir in agents:
        tree.act("note", str(tree.root / kb_dir), f"For {tree.root.name}")
        assert "wake" in answer_of(waiter)
        assert f"For {tree.root.name}" in agent.prompt()

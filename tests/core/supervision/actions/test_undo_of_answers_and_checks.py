"""Taking a decision back loses no evidence, and the agent does not act on what no longer holds."""


def test_undoing_a_sign_off_keeps_the_checks(repo):
    repo.configure(completion={"requires_human": True})
    run = repo.task(steps=1, done=1)
    repo.criterion(run, command="true")
    repo.finalize(run)
    repo.cli("check", "t", "--yes")
    repo.act("approve", "t")
    repo.act("undo", "t")
    assert [*repo.item("t").latest_checks()] == ["true"]


def test_a_delivered_answer_is_corrected_before_the_next_edit(repo, new_session):
    agent = new_session()
    agent.task()
    ask = {"task_dir": "spec-task/job", "question": "Red or green?", "timeout_seconds": 0}
    agent.call("task_ask", **ask)
    repo.act("answer", "job", "Red")
    assert agent.call("task_ask", **ask)["answer"] == "Red"
    assert agent.may_edit()
    repo.act("undo", "job")
    assert repo.inbox() == [("question", "job")]
    repo.act("answer", "job", "Green")
    stopped = agent.run("touch fence")
    assert stopped["block"] and "Green" in stopped["reason"]
    assert agent.may_edit()

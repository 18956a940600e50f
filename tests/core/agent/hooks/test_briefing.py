"""Which work the prompt hook tells a session of."""


def named_in(briefing):
    lines = (line.split() for line in briefing.splitlines())
    return [words[1] for words in lines if words[0] in ("Task", "Workflow")]


def add_other_work(repo):
    repo.task("other")
    repo.workflow("feature")
    assert repo.cli("new", "Paint the fence").returncode == 0
    return {"other", "feature", "paint-the-fence"}


def test_a_session_without_work_is_told_of_all_that_is_open(repo, new_session):
    others = add_other_work(repo)
    briefing = new_session().prompt()
    assert set(named_in(briefing)) == others
    assert "Next:" not in briefing


def test_a_session_with_a_task_to_get_on_with_is_told_of_that_alone(repo, new_session):
    add_other_work(repo)
    one = new_session()
    one.task("job")
    briefing = one.prompt()
    assert named_in(briefing) == ["job"]
    assert "Next:" in briefing


def test_a_subtask_comes_with_its_family(repo, new_session):
    add_other_work(repo)
    one = new_session()
    one.task("part", parent=one.task("job"))
    assert named_in(one.prompt()) == ["job/part", "job"]


def test_a_session_in_a_workflow_is_told_of_that_alone(repo, new_session):
    add_other_work(repo)
    one = new_session()
    one.call(
        "state", action="update_task", kb_dir="docs/features/feature", task_id="A", status="running"
    )
    assert named_in(one.prompt()) == ["feature"]


def test_a_session_whose_work_waits_for_the_person_is_told_of_the_rest_too(repo, new_session):
    others = add_other_work(repo)
    one = new_session()
    one.task("job")
    repo.act("pause", "job")
    own, *rest = named_in(one.prompt())
    assert (own, set(rest)) == ("job", others)


def test_work_that_lives_in_another_work_tree_is_told_of_there(repo, new_session):
    add_other_work(repo)
    one = new_session()
    task_dir = one.task("job")
    briefing = one.prompt(cwd=str(repo.work_tree("side").root))
    assert named_in(briefing) == ["job"]
    assert task_dir in briefing


def test_a_busy_session_still_hears_of_a_broken_config(repo, new_session):
    one = new_session()
    one.task("job")
    repo.write("spec-task/config.yaml", "approvals: [\n")
    assert "config.yaml cannot be read" in one.prompt()

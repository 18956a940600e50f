"""Stored names become words for a person, and nobody's own text is touched."""

from tests.project import WAITING


def words_of(project, target):
    entries = project.item(target).log_entries()
    return [each.in_words for each in sorted(entries, key=lambda each: each.time)]


def test_a_decision_reads_as_what_the_person_did(strict):
    kb_dir = strict.workflow()
    assert "approved design" in words_of(strict, "f")
    strict.execute_task(kb_dir, "A", "running")
    strict.act("transition", "f:A", to="human_review")
    strict.act("approve", "f:A")
    strict.act("undo", "f:A")
    assert words_of(strict, "f:A")[-3:] == [
        "set to waiting for review",
        "approved",
        "took back your approval; A is waiting for review again",
    ]


def test_only_our_part_of_an_agents_event_is_reworded(project):
    kb_dir = project.workflow(at="architecture")
    approval = {"status": "approved"}
    project.state(kb_dir, "update_phase", phase="dev_design", status=WAITING)
    project.state(kb_dir, "update_phase", phase="dev_design", status="done", approval=approval)
    words = words_of(project, "f")
    assert "design is now waiting for approval" in words
    assert "says that design is approved" in words
    run = project.task()
    project.log(run, "alert", type="x", message="Rename human_review → dev_design")
    assert words_of(project, "t")[-1] == "alert (x): Rename human_review → dev_design"


def test_steps_are_planned_before_one_of_them_is_completed(project):
    step = {"id": "new", "summary": {"title": "Write"}, "status": "completed"}
    project.ok("steps_update", task_dir=project.task(), steps=[step])
    assert words_of(project, "t")[-2:] == ["planned 1 step", "step new completed: Write"]

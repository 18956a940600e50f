"""The queue, through its command: order, limits, failures and workflows."""

import json
import subprocess

import pytest

from tests.backlog import Backlog
from tests.project import SPECTASK, graph_of, until
from tests.shop import Shop
from tests.stand_in import write_own_settings


def test_work_starts_in_order_as_places_come_free(shop, backlog):
    write_own_settings("max_agents = 2")
    backlog.add("one", "two", "three", "four")
    backlog.run("queue", "four", "--before", "three")
    assert backlog.start_due() == ["one", "two"]
    assert backlog.waits() == {"four": "a free place", "three": "a free place"}
    job = backlog.take_up("one", {"b.txt": "b\n"})
    assert backlog.start_due() == []
    job.hand_over()
    backlog.run("queue", "three", "--first")
    assert backlog.start_due() == ["three"]
    backlog.run("queue", "four", "--remove")
    assert backlog.waits() == {}
    assert shop.inbox() == [("verify", "one")]


def test_work_starts_with_the_code_that_it_comes_after(shop, backlog):
    shop.configure()
    backlog.add("paint", "look")
    backlog.add("polish", after=["paint", "look"])
    assert backlog.start_due() == ["paint", "look"]
    shop.sign_off(backlog.take_up("look"), quits=False)
    job = backlog.take_up("paint", {"b.txt": "b\n"})
    job.hand_over()
    assert ("verify", "paint") in shop.inbox()  # though the config asks for no sign-off
    shop.act("approve", "paint")
    assert backlog.waits() == {"polish": "paint to land"}
    shop.git("switch", "-qc", "elsewhere")
    shop.land("paint")
    assert backlog.start_due() == ["polish"]
    job = backlog.take_up("polish", {"c.txt": "c\n"})
    assert (job.tree.root / "b.txt").read_text() == "b\n"
    assert "landed on main" in backlog.land(job)


def test_a_pile_of_changes_holds_the_queue_unless_they_are_dismissed(backlog):
    write_own_settings("max_agents = 1\nmax_unreviewed = 1")
    backlog.add("one", "two")
    backlog.start_due()
    stale = backlog.snapshot()
    backlog.take_up("one", {"b.txt": "b\n"}).hand_over()
    assert backlog.start_due(stale) == []
    assert backlog.waits() == {"two": "your review of 1 change"}
    backlog.run("dismiss", "one")
    assert backlog.start_due() == ["two"]


def test_the_places_are_shared_by_all_projects(backlog, stand_in, tmp_path):
    write_own_settings("max_agents = 1")
    other = Backlog(Shop(tmp_path.resolve() / "other"), stand_in)
    backlog.add("one")
    other.add("two")
    assert (backlog.start_due(), other.start_due()) == (["one"], [])
    backlog.take_up("one").hand_over()
    assert other.start_due() == ["two"]


def test_commands_that_race_start_each_task_once(shop, backlog, stand_in):
    backlog.add("one", "two", "three", "four")
    racing = [subprocess.Popen([SPECTASK, "queue", "--start"], cwd=shop.root) for _ in range(4)]
    assert [each.wait() for each in racing] == [0] * 4
    stand_in.started(3)
    assert [len(backlog.starts_in(each)) for each in ("one", "two", "three", "four")] == [
        1,
        1,
        1,
        0,
    ]


def test_a_start_that_is_killed_in_its_set_up_is_made_again(shop, backlog, tmp_path):
    mark = tmp_path / "mark"
    shop.with_commands(worktrees={"setup": [f"test -e {mark} || (touch {mark}; sleep 60)"]})
    backlog.add("one")
    with subprocess.Popen([SPECTASK, "queue", "--start"], cwd=shop.root) as starter:
        until(mark.exists)
        assert backlog.start_due() == []
        starter.kill()
    assert backlog.start_due() == ["one"]
    assert len(shop.git("worktree", "list").splitlines()) == 2


@pytest.mark.parametrize("action", [("cancel", "one"), ("queue", "--remove", "one")])
def test_work_that_is_withdrawn_during_its_set_up_gets_no_agent(shop, backlog, stand_in, action):
    shop.with_commands(worktrees={"setup": [f"{SPECTASK} -C {shop.root} {' '.join(action)}"]})
    backlog.add("one")
    assert (backlog.start_due(), stand_in.starts(), shop.inbox()) == ([], [], [])


def test_what_can_never_start_is_in_the_inbox_and_the_rest_goes_on(shop, backlog):
    write_own_settings("max_agents = 1")
    shop.with_commands(worktrees={"setup": ['test "${PWD##*/}" != broken || test -e ../fixed']})
    backlog.add("dropped", "broken")
    backlog.add("orphan", after=["dropped"])
    backlog.add("fine")
    shop.act("cancel", "dropped")
    assert "fine: claude started" in backlog.run("queue", "--start", status=1)
    reasons = {each["target"]: each["reason"] for each in shop.workspace.inbox()}
    assert reasons.pop("orphan") == "it comes after dropped, which was cancelled"
    assert list(reasons) == ["broken"] and "set-up of the work tree failed" in reasons["broken"]

    backlog.land(backlog.take_up("fine", {"b.txt": "b\n"}))
    assert backlog.start_due() == []
    shop.write("../shop.worktrees/fixed", "")
    backlog.run("queue", "--go-on")
    assert backlog.start_due() == ["broken"]
    assert (backlog.take_up("broken").tree.root / "b.txt").exists()


@pytest.mark.parametrize("commands", [["queue --remove one"], ["cancel one", "retry one"]])
def test_work_that_comes_after_what_has_left_the_queue_is_in_the_inbox(shop, backlog, commands):
    backlog.add("one")
    backlog.add("two", after=["one"])
    for each in commands:
        backlog.run(*each.split())
    assert [each["reason"] for each in shop.workspace.inbox()] == [
        "it comes after one, which is not queued"
    ]
    backlog.run("queue", "one")
    assert (backlog.start_due(), shop.inbox()) == (["one"], [])


def test_a_renamed_task_keeps_its_place_and_its_followers(shop, backlog):
    write_own_settings("max_agents = 1")
    backlog.add("one", "two")
    backlog.add("three", after=["two"])
    backlog.start_due()
    backlog.take_up("one")
    for old, new in (("one", "first"), ("two", "second")):
        (shop.root / "spec-task" / old).rename(shop.root / "spec-task" / new)
    assert backlog.start_due() == []
    assert backlog.waits() == {"second": "a free place", "three": "second to land"}


def test_a_slip_in_the_settings_holds_the_queue_with_one_row(shop, backlog):
    backlog.add("one", "two")
    write_own_settings('max_agents = "2"')
    assert (backlog.start_due(), shop.inbox()) == ([], [("queue", "one")])


def test_a_change_of_order_keeps_the_host_and_the_branch(shop, backlog):
    backlog.add("one", "two")
    backlog.run("init", "--host", "codex")
    shop.commit()
    shop.task("three", status="pending", steps=0)
    backlog.run("queue", "three", "--host", "codex", "--after", "two")
    shop.git("switch", "-qc", "experiment")
    backlog.run("queue", "two", "--after", "one")
    shop.git("switch", "-q", "main")
    backlog.start_due()
    backlog.land(backlog.take_up("one", {"b.txt": "b\n"}))
    assert backlog.start_due() == ["two"]
    assert (backlog.take_up("two").tree.root / "b.txt").exists()


def test_a_usage_limit_holds_the_hosts_queue_until_it_works_again(shop, backlog):
    write_own_settings("max_agents = 2")
    backlog.add("one")
    backlog.start_due()
    agent = backlog.take_up("one").agent
    backlog.add("two", "three")
    agent.hook("status", error="usage limit")
    assert backlog.start_due() == []
    assert backlog.waits()["two"] == "claude, which broke off: usage limit"
    assert [kind for kind, _ in shop.inbox()] == ["error"]
    agent.prompt()
    assert backlog.start_due() == ["two"]

    agent.hook("status", error="usage limit")
    backlog.start_due()
    agent.hook("session-end")
    shop.act("cancel", "one")
    assert backlog.start_due() == []
    assert ("queue", "three") in shop.inbox()
    backlog.run("queue", "--go-on")
    assert backlog.start_due() == ["three"]


def test_a_host_that_fails_at_once_is_not_tried_on_the_whole_queue(shop, backlog):
    write_own_settings('max_agents = 1\nstart_commands.claude = ["claude", "--fail"]')
    backlog.add("one", "two")
    backlog.start_due()
    until(lambda: backlog.waits().get("two") == "claude, which did not start")
    assert backlog.start_due() == []
    assert [target for _, target in shop.inbox()] == ["one"]


def test_bad_input_queues_nothing(shop, backlog):
    backlog.add("one")
    backlog.add("two", after=["one"])
    shop.task("begun")
    shop.task("fresh", status="pending")
    assert "after two" in backlog.run("queue", "one", "--after", "two", status=1)
    assert "circle" in backlog.run("queue", "fresh", "--after", "fresh", status=1)
    assert "begun: It is running" in backlog.run("queue", "fresh", "begun", status=1)
    assert "not connected" in backlog.run("queue", "fresh", "--host", "codex", status=1)
    assert "not queued" in backlog.run("queue", "fresh", "--remove", status=1)
    assert backlog.waits() == {"one": "a console to start it", "two": "one to land"}


def test_an_agent_can_neither_queue_nor_start(shop, backlog, monkeypatch):
    backlog.add("one")
    shop.task("two", status="pending")
    agent = shop.session("agent")
    assert "block" in agent.run("spectask queue two")
    monkeypatch.setenv("SPECTASK_SESSION", "agent")
    for arguments in (["two"], ["--start"], ["--remove", "one"], ["--go-on"]):
        assert "Only the person" in backlog.run("queue", *arguments, status=1)


def test_a_damaged_queue_is_in_the_inbox_and_is_not_overwritten(shop, backlog):
    backlog.add("one")
    shop.task("two", status="pending")
    file = shop.write(".git/spectask/queue/entries.json", '{"entries": [{"re')
    backlog.run("queue", "two", status=1)
    assert file.read_text() == '{"entries": [{"re'
    assert [kind for kind, _ in shop.inbox()] == ["unreadable"]


def test_each_tree_has_ports_of_its_own_and_so_has_a_trial(shop, backlog, tmp_path):
    note = f'echo "${{PWD##*/}} $SPECTASK_PORT" >> {tmp_path}/ports'
    shop.with_commands(worktrees={"setup": [note]}, checks={"commands": [note]})
    backlog.add("one", "two")
    backlog.start_due()
    job = backlog.take_up("one", {"b.txt": "b\n"})
    job.hand_over()
    backlog.run("check", "one", "--yes")
    shop.act("approve", "one")
    shop.land("one")
    one, two, check, trial, trials_check = (tmp_path / "ports").read_text().splitlines()
    ports = [int(each.split()[1]) for each in (one, two, trial)]
    assert (check, trials_check) == (one, trial)
    assert min(abs(a - b) for a in ports for b in ports if a is not b) >= 10
    assert backlog.starts_in("one")[0]["port"] == str(ports[0])
    assert f"Ports {ports[0]} to" in job.agent.told


# Workflows


def finish(backlog, kb_dir, task_id, files=None, job=None):
    job = job or backlog.take_up(f"f-{task_id.lower()}")
    job.write(files or {f"{task_id}.py": f"{task_id}\n"})
    job.agent.call("state", kb_dir=kb_dir, action="update_task", task_id=task_id, status="done")
    job.agent.stop()
    return job


def test_a_queued_workflow_runs_its_whole_graph(shop, backlog):
    shop.configure(checks={"commands": ["test -e A.py"]}).commit()
    kb_dir = shop.workflow()
    backlog.run("queue", "f")
    assert "queue runs its tasks" in shop.state(kb_dir, "get_state")["next_action"]
    backlog.run("queue", "--start")
    assert backlog.waits() == {"f:B": "A", "f:C": "A", "f:D": "B, C"}
    for wave in ("A", "BC", "D"):
        for task_id in wave:
            job = finish(backlog, kb_dir, task_id)
            assert (job.tree.root / "A.py").exists()
        assert shop.inbox() == []
        assert "with 1 check passed" in backlog.run("queue", "--start")
    assert [(each["target"], each["reason"]) for each in shop.workspace.inbox()] == [
        ("f", "sign off: 4 files, +4 −0")
    ]
    shop.act("approve", "f")
    shop.land("f")
    assert shop.last_commit() == ["A.py", "B.py", "C.py", "D.py"]
    assert len(shop.git("worktree", "list").splitlines()) == 1


def test_a_task_that_keeps_failing_its_checks_becomes_the_persons(shop, backlog):
    policy = {"verify_failed": {"max_retries": 1}}
    shop.configure(checks={"commands": ["false"]}, failure_policy=policy).commit()
    kb_dir = shop.workflow(edges={"A": []})
    backlog.run("queue", "f", "--start")
    job = finish(backlog, kb_dir, "A")
    assert "fails `false`" in backlog.run("queue", "--start", status=1)
    assert (len(backlog.starts_in("f-a")), shop.inbox()) == (1, [])
    job.agent.prompt()
    job.agent.call("state", kb_dir=kb_dir, action="claim_next", task_id="A")
    finish(backlog, kb_dir, "A", {"A.py": "again\n"}, job)
    assert "has had its tries" in backlog.run("queue", "--start", status=1)
    backlog.run("queue", "--start")
    assert shop.inbox() == [("land", "f:A")]


def test_a_conflict_that_is_left_to_the_person_changes_no_file(shop, backlog):
    shop.configure(failure_policy={"verify_failed": {"max_retries": 0}}).commit()
    kb_dir = shop.workflow(edges={"A": [], "B": []})
    backlog.run("queue", "f", "--start")
    jobs = [finish(backlog, kb_dir, each, {"a.txt": f"{each}\n"}) for each in "AB"]
    assert "has had its tries" in backlog.run("queue", "--start", status=1)
    assert (jobs[1].tree.root / "a.txt").read_text() == "B\n"


def test_tasks_that_write_one_file_start_one_after_the_other(shop, backlog):
    kb_dir = shop.workflow(edges={"A": []})
    tasks = graph_of({"A": [], "B": []})
    tasks["B"]["files_write"] = ["A.py"]
    shop.state(kb_dir, "init_execute", tasks=tasks)
    shop.act("approve", "f")
    backlog.run("queue", "f")
    assert backlog.start_due() == ["f:A"]
    assert backlog.waits() == {"f:B": "the files of A"}


def test_a_task_that_becomes_a_workflow_keeps_its_place_and_its_record_moves(shop, backlog):
    shop.configure().commit()
    backlog.run("new", "cards")
    backlog.run("queue", "cards")
    backlog.add("next", after=["cards"])
    backlog.start_due()
    job = backlog.take_up("cards")

    def state(action, **params):
        return job.agent.call("state", kb_dir="docs/gifts", action=action, **params)

    state("init", requirement="Sell gift cards")
    job.write({"docs/gifts/plan.md": "Small.\n", "gifts.py": "sell\n"})
    state("update_current_phase", current_phase="completed")
    job.agent.stop()
    assert backlog.waits() == {"next": "gifts to land"}
    assert shop.inbox() == [("verify", "gifts")]
    shop.act("approve", "gifts")
    assert "its work tree and branch are removed" in shop.land("gifts")
    assert (shop.root / "docs/gifts/plan.md").read_text() == "Small.\n"
    [row] = json.loads(backlog.run("status", "--json"))["workflows"]
    assert (row["dir"], row["landed"]) == (
        str(shop.root / "docs/gifts"),
        shop.git("rev-parse", "main").strip(),
    )
    assert backlog.start_due() == ["next"]


def test_undoing_the_cancel_of_a_workflow_brings_its_queue_back(shop, backlog):
    write_own_settings("max_agents = 1")
    shop.workflow(edges={"A": [], "B": ["A"]})
    backlog.run("queue", "f", "--start")
    backlog.take_up("f-a")
    backlog.add("other")
    backlog.run("cancel", "f")
    assert backlog.start_due() == ["other"]
    backlog.run("undo", "f")
    assert backlog.waits() == {"f:B": "A"}


def test_a_workflow_that_is_sent_back_resumes_its_planner(shop, backlog):
    kb_dir = shop.workflow(edges={"A": []})
    planner = backlog.session("id-planner")
    planner.prompt()
    planner.call("state", kb_dir=kb_dir, action="init_execute", tasks=graph_of({"A": []}))
    planner.stop()
    planner.hook("session-end")
    planner.kill()
    backlog.run("queue", "f", "--start")
    finish(backlog, kb_dir, "A")
    backlog.run("queue", "--start")
    backlog.run("reject", "f", "-m", "Make it two")
    backlog.run("resume", "f")
    assert "id-planner" in backlog.stand_in.started(2)["words"]

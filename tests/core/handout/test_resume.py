"""Lost agents go on in their own conversations."""

import json

from tests.stand_in import write_own_settings


def lost(backlog, *names):
    backlog.add(*names)
    backlog.start_due()
    jobs = [backlog.take_up(name, session=f"id-{name}") for name in names]
    for name in names:
        backlog.kill(name)
    return jobs


def resumed(backlog):
    words = (each["words"] for each in backlog.stand_in.starts())
    return [each[1] for each in words if each[0] == "--resume"]


def test_it_goes_on_in_its_own_tree_once_and_its_window_still_goes_with_that(shop, backlog):
    lost(backlog, "one")
    assert shop.inbox() == [("lost", "one")]
    backlog.run("resume", "one")
    assert resumed(backlog) == ["id-one"] and len(backlog.starts_in("one")) == 2
    assert shop.inbox() == []
    assert "resumed already" in backlog.run("resume", "one", status=1)
    job = backlog.take_up("one", {"b.txt": "b\n"}, session="id-one")
    assert "may still be running" in backlog.run("resume", "one", status=1)
    assert "its work tree and branch are removed" in backlog.land(job)


def test_all_takes_those_with_work_to_do_and_keeps_to_the_limit(shop, backlog):
    write_own_settings("max_agents = 4")
    backlog.add("done")
    backlog.start_due()
    backlog.take_up("done", session="id-done").hand_over()
    backlog.kill("done")
    _, closed, _ = lost(backlog, "killed", "closed", "paused")
    closed.agent.hook("session-end")
    shop.act("pause", "paused")
    for name in ("busy", "late", "resting"):
        agent = backlog.session(f"id-{name}")
        agent.prompt()
        if name == "resting":
            agent.stop()
        agent.kill()
    answer = json.loads(backlog.run("resume", "--all", "--json"))
    assert len(answer["later"]) == 1  # the paused one keeps its place
    assert {"id-killed", "id-closed"} < set(resumed(backlog)) and len(resumed(backlog)) == 3
    assert "max_agents" in backlog.run("resume", "--all")
    assert len(resumed(backlog)) == 3


def test_an_agent_that_was_closed_before_its_work_was_sent_back(shop, backlog):
    backlog.add("one")
    backlog.start_due()
    backlog.take_up("one", {"b.txt": "b\n"}, session="id-one").hand_over()
    backlog.kill("one")
    assert "No agent was lost" in backlog.run("resume", "--all")
    shop.act("reject", "one", "Make it two")
    backlog.run("resume", "--all")
    assert "Make it two" in backlog.take_up("one", session="id-one").agent.told


def test_a_host_that_has_lost_the_conversation_leads_to_a_new_agent(shop, backlog):
    lost(backlog, "one")
    write_own_settings('start_commands.claude = ["claude", "--fail"]')
    assert "`spectask start one --host claude`" in backlog.run("resume", "one", status=1)
    assert "H starts a new agent" in shop.workspace.inbox()[0]["reason"]
    assert "No agent was lost" in backlog.run("resume", "--all")


def test_a_session_id_cannot_pass_for_an_option(shop, backlog):
    agent = backlog.session("--dangerously-skip-permissions")
    agent.prompt()
    agent.kill()
    assert "cannot resume" in backlog.run("resume", agent.target, status=1)

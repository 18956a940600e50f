"""What only OpenCode has: two versions, two places for a plugin, code mode and a shared service."""

import json
import shutil

import psutil
import pytest

from tests.hosts.apis import Call
from tests.hosts.model import PATIENCE, Endpoint
from tests.hosts.steps import can_write, take_up_task
from tests.hosts.test_agents import seen, waiters
from tests.project import until

pytestmark = pytest.mark.hosts


def refusing(status, words, headers):
    class Refusing(Endpoint):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps({"error": {"message": words}}).encode())

    return Refusing


def errors(host):
    return [each for each in host.project.workspace.inbox() if each["kind"] == "error"]


def script(code):
    return Call("execute", {"code": code})


@pytest.mark.only_in("opencode")
def test_a_turn_that_fails_is_an_error_and_an_interrupted_one_is_not(host):
    agent = host.start()
    take_up_task(host, agent)
    host.model.server.RequestHandlerClass = refusing(400, "No credit is left", {})
    agent.reply(host.shell("true"))
    assert "No credit is left" in str(until(lambda: errors(host), PATIENCE))
    host.model.server.RequestHandlerClass = Endpoint
    host.submit("Carry on.")
    agent.listen()
    seen(host, "working")
    host.interrupt()
    seen(host, "idle")
    assert host.project.inbox() == [("idle", "job")]


@pytest.mark.only_in("opencode")
def test_a_usage_limit_is_an_error_though_the_host_means_to_try_again(host):
    agent = host.start()
    take_up_task(host, agent)
    host.model.server.RequestHandlerClass = refusing(429, "Back at noon", {"Retry-After": "600"})
    agent.reply(host.shell("true"))
    assert "Back at noon" in str(until(lambda: errors(host), PATIENCE))


@pytest.mark.only_in("opencode")
@pytest.mark.parametrize("place", [shutil.copytree, shutil.move])
def test_a_plugin_in_the_users_folder_acts_once(host, place):
    place(host.project.root / ".opencode/plugins", host.home / ".config/opencode/plugins")
    agent = host.start()
    assert json.dumps(agent.request.body).count("a person supervises this workspace") == 1
    assert agent.request.news.count("There is no task yet") == 1
    take_up_task(host, agent)
    assert "Plugin failed" not in host.shown()
    host.person("pause", "job")
    assert not can_write(host, agent)


@pytest.mark.only_in("opencode2")
def test_in_code_mode_a_script_loses_no_note_and_escapes_no_hold(host):
    settings = host.project.root / "opencode.json"
    settings.write_text(settings.read_text().replace('"codemode": false', '"codemode": true'))
    agent = host.start()
    agent.do(script('await tools.spectask.task_create({task_name: "job", brief: "Do it."})'))
    target = f"agent:{seen(host, 'working', target='job')['id']}"
    host.person("note", "job", "-m", "Mind the step")
    place = json.dumps({"task_dir": str(host.project.root / "spec-task/job")})
    assert "Mind the step" in agent.do(script(f"await tools.spectask.steps_read({place}); 1"))
    host.person("pause", target, "-m", "One moment")
    create = 'await tools.spectask.task_create({task_name: "other", brief: "Do it."})'
    assert "One moment" in agent.do(script(f"try {{ {create} }} catch {{}}"))
    assert not (host.project.root / "spec-task/other").exists()


@pytest.mark.only_in("opencode2")
def test_a_held_agent_cannot_move_to_a_folder_without_the_plugin(host):
    agent = host.start()
    take_up_task(host, agent)
    host.person("pause", "job", "-m", "One moment")
    away = json.dumps({"directory": host.env["TMPDIR"]})
    assert "One moment" in agent.do(script(f"await tools.opencode.session_move({away})"))
    assert not can_write(host, agent)


@pytest.mark.only_in("opencode2")
def test_the_end_of_a_background_command_starts_a_turn_and_releases_no_cancel(host):
    agent = host.start()
    take_up_task(host, agent)
    agent.do(host.shell("until [ -e go ]; do sleep 0.1; done", background=True))
    host.person("cancel", "job")
    assert not can_write(host, agent)
    agent.end_turn()
    seen(host, "idle", doing="has work in the background")
    (host.project.root / "go").touch()
    agent.listen()
    seen(host, "working")
    assert not can_write(host, agent)


@pytest.mark.only_in("opencode2")
def test_each_terminal_of_one_service_has_its_own_pane_and_its_own_end(host):
    tree = host.folder / "side"
    host.project.git("worktree", "add", tree)
    agent = host.start()
    agent.end_turn()
    first = seen(host, "idle")["id"]
    command = [host.executable, "--prompt", "Begin."]
    pane = host.tmux("new-window", "-P", "-F", "#{pane_id}", "-c", tree, *command).strip()
    agent.listen()
    agent.end_turn()

    def states():
        return {each["id"]: each["state"] for each in host.project.agents()}

    until(lambda: list(states().values()) == ["idle", "idle"], PATIENCE)
    [second] = states().keys() - {first}
    panes = [host.project.item(f"agent:{each}").origin.tmux_pane for each in (first, second)]
    assert panes == ["%0", pane]
    host.submit("/exit")
    until(lambda: states() == {first: "idle", second: "ended"} and len(waiters()) == 1, PATIENCE)


@pytest.mark.only_in("opencode2")
def test_a_private_server_is_guarded_too(host):
    agent = host.start(None, "--standalone", "--prompt")
    take_up_task(host, agent)
    host.person("pause", "job")
    assert not can_write(host, agent)
    agent.end_turn()
    seen(host, "idle")
    host.submit("/exit")
    seen(host, "ended")
    until(lambda: not waiters(), PATIENCE)


@pytest.mark.only_in("opencode2")
def test_an_agent_is_woken_and_held_after_the_service_has_unloaded_its_folder(host):
    def serves_our_tools():
        lines = (each.info["cmdline"] or [] for each in psutil.process_iter(["cmdline"]))
        return any(line[-1:] == ["mcp"] for line in lines)

    settings = host.project.root / "opencode.json"
    soon = {"experimental": {"location_idle_timeout": "1 second"}}
    settings.write_text(json.dumps(json.loads(settings.read_text()) | soon))
    agent = host.start()
    take_up_task(host, agent)
    agent.end_turn()
    until(lambda: not serves_our_tools(), 60 + PATIENCE, every=0.1)  # it looks once a minute
    host.person("note", "job", "-m", "Mind the step")
    assert "Mind the step" in agent.listen()
    assert host.offers_our_tools(agent)
    host.person("pause", "job")
    assert not can_write(host, agent)

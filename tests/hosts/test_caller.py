"""Each real host lets spectask tell the agent's commands from the person's."""

import sys

import pytest

from tests.hosts.model import PATIENCE
from tests.hosts.steps import IN_A_TERMINAL, start_subagent
from tests.project import SPECTASK, until

pytestmark = pytest.mark.hosts
REFUSED = "Ask the person"
AT_THE_GATE = [("approval", "cards")]


def prepare_gate(host):
    """The scripts hide from the tool hook what they do."""
    project = host.project
    project.workflow("cards", at="architecture")
    project.write("go.sh", f"{SPECTASK} approve cards\n")
    project.write(
        "go.py", "import spectask_core\nspectask_core.Workspace().act('approve', 'cards')"
    )


def test_a_script_of_the_agents_passes_no_gate(host):
    prepare_gate(host)
    agent = host.start()
    assert REFUSED in agent.do(host.shell("sh go.sh"))
    assert REFUSED in agent.do(host.shell(f"{sys.executable} go.py"))
    subagent = start_subagent(host, agent, "helper")
    assert REFUSED in subagent.do(host.shell("sh go.sh"))
    assert host.project.inbox() == AT_THE_GATE
    host.person("approve", "cards")
    assert host.project.inbox() != AT_THE_GATE


@pytest.mark.only_in(*IN_A_TERMINAL)
def test_a_command_that_the_person_types_into_the_host_passes_it(host):
    prepare_gate(host)
    agent = host.start()
    assert REFUSED in agent.do(host.shell("sh go.sh"))
    agent.end_turn()
    until(lambda: host.project.agents()[0]["state"] == "idle", PATIENCE)
    host.wait_until_idle()
    host.tmux("send-keys", "!")
    host.submit("sh ./go.sh")
    until(lambda: AT_THE_GATE[0] not in host.project.inbox(), 30)

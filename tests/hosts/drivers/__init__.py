"""For each host: its settings, how a person works it, and what its model calls the tools."""

from tests.hosts.drivers.claude import ClaudeCode
from tests.hosts.drivers.codex import Codex
from tests.hosts.drivers.openclaw import OpenClaw
from tests.hosts.drivers.opencode import OpenCode
from tests.hosts.drivers.opencode2 import OpenCode2

DRIVERS = {driver.name: driver for driver in (ClaudeCode, Codex, OpenCode, OpenClaw)}
DRIVERS["opencode2"] = OpenCode2  # it has the same name in `init --host`

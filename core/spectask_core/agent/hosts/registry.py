"""The known hosts. The command line, `init`, `doctor` and the console read this list."""

from spectask_core.agent.hosts.base import host_named
from spectask_core.agent.hosts.vocabulary import VOCABULARIES

HOSTS = {name: host_named(name) for name in VOCABULARIES}

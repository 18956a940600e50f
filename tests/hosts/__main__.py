"""`python -m tests.hosts [HOST ...] [PYTEST OPTION ...]`: the real hosts against a scripted model.

It installs the hosts from npm, into SPECTASK_HOSTS or else `.venv/hosts`. The tests then run with
an empty environment, in namespaces of their own: the network has only loopback, and every process
ends when the tests do.
"""

import os
import sys
from itertools import takewhile

from tests.hosts.drivers import DRIVERS
from tests.hosts.isolation import command_for


def main():
    named = list(takewhile(DRIVERS.__contains__, sys.argv[1:]))
    pytest = ["pytest", "-v", "-m", "hosts", "tests/hosts", *sys.argv[1 + len(named) :]]
    command, environment = command_for(named or list(DRIVERS), pytest)
    os.execvpe(command[0], command, environment)


if __name__ == "__main__":
    main()

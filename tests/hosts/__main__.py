"""`python -m tests.hosts [HOST ...] [PYTEST OPTION ...]`: the real hosts against a scripted model.

It installs the hosts from npm, into SPECTASK_HOSTS or else `.venv/hosts`. The tests then run with
an empty environment, in namespaces of their own: the network has only loopback, and every process
ends when the tests do.
"""

import os
import shutil
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

from tests.hosts.drivers import DRIVERS

SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


def main():
    named = list(takewhile(DRIVERS.__contains__, sys.argv[1:]))
    options = sys.argv[1 + len(named) :]
    hosts = named or list(DRIVERS)
    missing = [name for name in ("git", "ip", "node", "npm", "tmux") if not shutil.which(name)]
    if missing:
        sys.exit(f"The hosts' tests need {', '.join(missing)}.")
    packages = Path(os.environ.get("SPECTASK_HOSTS") or f"{sys.prefix}/hosts").resolve()
    for name in hosts:
        install(DRIVERS[name].package, packages / name)
    environment = {
        "PATH": f"{Path(shutil.which('node')).parent}:{SYSTEM_PATH}",
        "LANG": "C.UTF-8",
        "SPECTASK_HOSTS": str(packages),
        "SPECTASK_HOST_NAMES": " ".join(hosts),
    }
    pytest = [sys.executable, "-m", "pytest", "-v", "-m", "hosts", "tests/hosts", *options]
    os.execvpe("unshare", isolated(pytest), environment)


def install(package, folder):
    installed = folder / "installed"
    if installed.exists() and installed.read_text() == package:
        return
    options = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
    subprocess.run(["npm", "install", "--prefix", folder, *options, package], check=True)
    installed.write_text(package)


def isolated(command):
    unshare = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"]
    if os.getuid() != 0:
        unshare.append("--map-root-user")
    # The shell stays as process 1, which collects the orphans of a host that was ended.
    return [*unshare, "sh", "-c", 'ip link set lo up && "$@"; exit $?', "sh", *command]


if __name__ == "__main__":
    main()

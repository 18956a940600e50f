"""Installing the hosts, and the command that runs a module beside them and apart from all else."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.hosts.drivers import DRIVERS

SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


def command_for(hosts, module_and_arguments):
    """With the only environment that it may have."""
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
    return isolated([sys.executable, "-m", *module_and_arguments]), environment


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

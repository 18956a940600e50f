"""Build hook: pip compiles what it installs, but not an editable checkout.

Where PYTHONDONTWRITEBYTECODE is set, as in many containers, every hook call would otherwise
compile the source again.
"""

import compileall

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileOnInstall(BuildHookInterface):
    def initialize(self, version, build_data):
        if version == "editable":
            for package in ("core", "spectask_tui"):
                compileall.compile_dir(f"{self.root}/{package}", quiet=1)

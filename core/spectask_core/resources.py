"""Files that ship with the package."""

import os


def skills_dir() -> str:
    package = os.path.dirname(os.path.abspath(__file__))
    in_wheel = os.path.join(package, "skills")
    return (
        in_wheel
        if os.path.isdir(in_wheel)
        else os.path.normpath(os.path.join(package, "../../skills"))
    )

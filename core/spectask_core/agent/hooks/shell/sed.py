"""Finds what a sed command writes: in place or with `w`. It can also run commands with `e`."""

import re

from spectask_core.agent.hooks.shell.command import Command, Options, is_exact
from spectask_core.agent.hooks.shell.writes import Write, writes_to

_IN_PLACE = "-i -I --in-place"
_ADDRESS = r"(?:\d+(?:~\d+)?|[+~]\d+|\$|/(?:\\.|[^/\\])*/[IM]*)"
_INSTRUCTION = (
    rf"[\s;]*(?:{_ADDRESS}(?:\s*,\s*{_ADDRESS})?)?[\s!]*"
    r"(?:[{}pPdDnNgGhHxz=]|[qQl]\d*"
    r"|[sy](?P<mark>[^\\\n])(?:(?:\\.|(?!(?P=mark))[^\\])*(?P=mark)){2}[gpiImM\d]*"
    r"|[wW] *(?P<file>.+))[\s;]*"
)


class Sed:
    def __init__(self, command: Command) -> None:
        valued = "-e --expression -f --file -l --line-length"
        self.options = Options(command.arguments, valued, attached="-i -I")
        # On BSD, the suffix for backups is a word of its own, and mostly empty.
        self.files = [each for each in self.options.operands if each]
        scripts = self.options.values("-e --expression")
        if self.files and not self.options.has("-e --expression -f --file"):
            scripts.append(self.files.pop(0))
        script = "\n".join(scripts)
        self.is_understood = is_exact(script) and not self.options.has("-f --file")
        self.written: list[str] = []
        while script and (found := re.match(_INSTRUCTION, script)):
            if found["file"]:
                self.written.append(found["file"])
            script = script[found.end() :]
        if script:
            self.is_understood = False


def writes_of(command: Command) -> list[Write]:
    sed = Sed(command)
    return writes_to(sed.written + (sed.files if sed.options.has(_IN_PLACE) else []), command)


def only_reads(command: Command) -> bool:
    sed = Sed(command)
    return sed.is_understood and not sed.written and not sed.options.has(_IN_PLACE)

"""A script that stands in for Claude Code as the second reader."""

import json
import sys

from tests.stand_in import write_own_settings

SCRIPT = f"""#!{sys.executable}
import os, sys
folder = os.path.dirname(__file__)
with open(folder + "/prompts", "a") as file:
    print(sys.stdin.read(), end="\\0", file=file)
print(open(folder + "/output").read())
"""


class Reader:
    def __init__(self, folder, settings=""):
        self.folder = folder / "reader"
        self.folder.mkdir()
        (self.folder / "prompts").touch()
        (program := self.folder / "claude").write_text(SCRIPT)
        program.chmod(0o755)
        write_own_settings(f'{settings}\nstart_commands.claude = ["{program}", "--yolo"]')

    def prints(self, **output):
        (self.folder / "output").write_text(json.dumps(output))

    def finds(self, *findings):
        listed = [dict(zip(("path", "line", "text"), each, strict=True)) for each in findings]
        self.prints(structured_output={"risk": "high", "summary": "Hm.", "findings": listed})

    @property
    def prompts(self):
        return (self.folder / "prompts").read_text().split("\0")[:-1]

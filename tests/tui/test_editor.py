"""Handing a document to the person's editor."""

import os
import sys

import pexpect
import pytest

from tests.project import SPECTASK
from tests.tui.driver import console

pytestmark = pytest.mark.anyio


async def test_e_opens_the_document_in_the_editor(project, monkeypatch):
    project.workflow(at="plan")
    async with console(project) as ui:
        monkeypatch.setenv("EDITOR", "no-such-editor")
        await ui.press("e")
        await ui.told("no-such-editor failed")
        monkeypatch.setenv(
            "EDITOR",
            f"""{sys.executable} -c 'import sys; open(sys.argv[1], "a").write("Edited")'""",
        )
        await ui.press("e", "d")
        await ui.sees("The plan", "Edited")


def test_ctrl_c_in_the_editor_does_not_end_the_console(project):
    project.workflow(at="plan")
    env = {**os.environ, "TERM": "xterm-256color", "EDITOR": "sh -c 'echo Editing; exec sleep 60'"}
    with pexpect.spawn(
        SPECTASK, cwd=project.root, env=env, dimensions=(45, 140), timeout=60
    ) as terminal:
        terminal.expect("approve plan")
        terminal.send("e")
        terminal.expect("Editing")
        terminal.sendintr()
        terminal.expect("ended with")
        terminal.send("q")
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 0

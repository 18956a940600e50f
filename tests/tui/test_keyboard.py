"""Input methods, other layouts and other encodings."""

import os
import re

import pexpect
import pytest

from tests.project import SPECTASK
from tests.tui.driver import console

pytestmark = pytest.mark.anyio


@pytest.fixture
def terminal(project):
    run = project.task("paint")
    env = {**os.environ, "TERM": "xterm-256color"}
    with pexpect.spawn(SPECTASK, cwd=project.root, env=env, dimensions=(45, 140)) as child:
        child.expect("paint")
        child.last_comment = lambda: project.stored(run)["events"][-1]["comment"]
        yield child


def test_phrases_arrive_as_text_and_a_modified_enter_starts_a_line(terminal):
    assert not re.search(rb"\x1b\[>\d+u", terminal.before)  # the Kitty protocol
    phrase = "请先刷好栅栏\u3000می\u200cخواهم"
    terminal.send(f"m{phrase}\na\x1b[13;2ub\x1b[27;2;13~c\x1b\rd\r".encode())
    terminal.expect("message left")
    assert terminal.last_comment() == f"{phrase}\na\nb\nc\nd"


def test_a_byte_that_is_not_utf8_is_reported(terminal):
    terminal.send(b"\xff")
    terminal.expect("not UTF-8")
    terminal.send(b"mcaf\xe9 au lait\r")
    terminal.expect("message left")
    assert terminal.last_comment() == "caf\ufffd au lait"


async def test_an_unbound_key_says_so(project):
    project.task(done=2)
    async with console(project) as ui:
        await ui.press("ф")
        await ui.told("“ф” does nothing here. The keys are Latin letters")
        await ui.press("f5")
        await ui.told("F5 does nothing here. ? lists the keys.")
        await ui.press("v", "з")
        await ui.told("“з” does nothing here.")


async def test_a_key_that_works_draws_no_remark(project):
    project.task()
    async with console(project) as ui:
        await ui.press("j", "m", "ф", "up", "down", "backspace", "escape")
        await ui.press("slash", "ф", "left", "delete", "enter")
        await ui.press("colon", "ф", "backspace", "down", "escape", "question_mark", "j", "q")
        assert not ui.app._notifications

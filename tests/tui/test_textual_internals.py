"""What depends on Textual's private parts."""

import sys

import pytest
from rich.segment import Segment
from textual.strip import Strip

from tests.tui.driver import console

pytestmark = pytest.mark.anyio


async def test_a_painted_line_is_freed_without_the_garbage_collector(project):
    async with console(project):
        line = Strip([Segment("abcd")])
        references = sys.getrefcount(line)
        assert [[part.text for part in line.divide(cuts)] for cuts in ([4, 9], [1, 4])] == [
            ["abcd"],
            ["a", "bcd"],
        ]
        assert sys.getrefcount(line) == references


async def test_a_crash_prints_one_line_and_no_traceback(project, monkeypatch, capsys):
    monkeypatch.delenv("SPECTASK_DEBUG", raising=False)
    with pytest.raises(ZeroDivisionError):
        async with console(project) as ui:
            ui.app.call_later(lambda: 1 / 0)
            await ui.until(lambda: ui.app.return_code == 1)
    printed = capsys.readouterr().err
    assert printed.startswith("spectask: ")
    assert "Traceback" not in printed

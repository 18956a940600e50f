"""How each screen looks. After a deliberate change: pytest tests/tui/test_snapshots.py --snapshot-update."""

from functools import partial

import pytest

from scripts.screenshots import SMALL, WIDE, play, still_demo
from spectask_tui.app import Console, Options

SCREENS = {
    "start": "",
    "graph": "n g z",
    "run_light": "T N",
    "review": "a",
    "confirm": "n n u",
    "verify": "N v",
    "transition": "N s",
    "check": "N c",
    "marked": "space n space x",
    "palette": "colon r e",
    "help": "question_mark",
}
sizes = pytest.mark.parametrize("size", [WIDE, SMALL], ids=["wide", "small"])


@sizes
@pytest.mark.parametrize("screen", SCREENS)
def test_screen(snap_compare, screen, size):
    with still_demo() as app:
        assert snap_compare(app, terminal_size=size, run_before=partial(play, keys=SCREENS[screen]))


@sizes
def test_empty(snap_compare, tmp_path, size):
    app = Console([str(tmp_path)], Options(name="shop"))
    assert snap_compare(app, terminal_size=size, run_before=partial(play, keys=""))

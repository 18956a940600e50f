"""How each screen looks. After a deliberate change, run this file with --snapshot-update."""

from functools import partial

import pytest

from scripts.screenshots import COMMENTED, SMALL, WIDE, frozen_demo, press_keys
from spectask_tui.app import Console, Options

SCREENS = {
    "start": "",
    "graph": "n n g z",
    "run_light": "T N",
    "review": "a",
    "code_review": COMMENTED,
    "changes": "N right_square_bracket",
    "confirm": "n n n u",
    "answer": "n i 3",
    "verify": "N v",
    "transition": "N s",
    "check": "N c",
    "marked": "space n n space x",
    "timeline": "N left_square_bracket",
    "new_task": "plus 'Paint the fence'",
    "palette": "colon r e",
    "help": "question_mark",
}
sizes = pytest.mark.parametrize("size", [WIDE, SMALL], ids=["wide", "small"])


@sizes
@pytest.mark.parametrize("screen", SCREENS)
def test_screen(snap_compare, screen, size):
    with frozen_demo() as app:
        assert snap_compare(
            app, terminal_size=size, run_before=partial(press_keys, keys=SCREENS[screen])
        )


@sizes
def test_empty(snap_compare, tmp_path, size):
    app = Console([str(tmp_path)], Options(name="shop"))
    assert snap_compare(app, terminal_size=size, run_before=partial(press_keys, keys=""))

import os
import signal

import pexpect
import pytest

from scripts.screenshots import reworked_demo
from spectask_core.api import Workspace
from spectask_core.code.change import change_since_review
from spectask_core.supervision.earlier_comments import earlier_comments
from spectask_tui.demo.runner import running_demo
from tests.project import SPECTASK, Project, until

FIRST_INBOX = [
    ("approval", "gift-cards"),
    ("question", "split-payment"),
    ("review", "checkout-v2:T004"),
    ("land", "csv-export"),
    ("blocked", "migrate-orders"),
    ("idle", "order-mail"),
    ("failed", "image-resize"),
    ("verify", "fix-login"),
]


def test_the_scripted_agents_go_on_only_when_the_person_acts():
    with running_demo(pace=0.001) as root:
        shop = Workspace(root)

        def inbox():
            return [(each["kind"], each["target"]) for each in shop.inbox()]

        until(
            lambda: (
                inbox() == FIRST_INBOX
                and "rate-limiter" in str(shop.call("task_list", status="completed"))
            )
        )
        shop.act("reject", "gift-cards", comment="Shorter codes")
        shop.act(
            "verify",
            "fix-login",
            comment="Still open",
            verdicts={"Refuse other sites as a destination": False},
        )
        until(lambda: inbox() == FIRST_INBOX and "sign off" in shop.inbox()[-1]["reason"])
        assert "1 check passed" in Project(root).cli("land", "csv-export", "--yes").stdout
        for action, (_, target) in zip(
            ["approve", "answer", "retry", "unblock", "note", "retry", "approve"],
            [each for each in FIRST_INBOX if each[0] != "land"],
            strict=True,
        ):
            shop.act(action, target, comment="Go on")
        until(
            lambda: (
                {each["status"] for kind in ("tasks", "workflows") for each in shop.status()[kind]}
                == {"completed"}
            )
        )
    assert not os.path.exists(root)


def test_what_is_sent_back_is_reworked():
    with reworked_demo():
        item = Project(f"{os.environ['HOME']}/shop", as_it_is=True).item("fix-login")
        change = change_since_review(item.code)
        assert [(each.path, each.added, each.removed) for each in change.files] == [
            ("login.py", 3, 2)
        ]
        assert [each.is_gone for each in earlier_comments(item, change)] == [True, True, False]


def see_the_demo_through(command, folder, leave):
    env = {**os.environ, "TMPDIR": str(folder), "TERM": "xterm-256color"}
    with pexpect.spawn(
        command, ["demo"], cwd=folder, env=env, dimensions=(45, 140), timeout=60
    ) as terminal:
        terminal.expect("Sell and redeem gift cards")
        assert len(list(folder.iterdir())) == 1
        leave(terminal)
        terminal.expect(pexpect.EOF)
    assert (terminal.exitstatus, list(folder.iterdir())) == (0, [])


@pytest.mark.parametrize(
    "leave", [lambda terminal: terminal.send("q"), lambda terminal: terminal.kill(signal.SIGTERM)]
)
def test_in_a_real_terminal_it_cleans_up(tmp_path, leave):
    see_the_demo_through(SPECTASK, tmp_path, leave)

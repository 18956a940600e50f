"""The second reader, with a script in the host's place. `make hosts` tries the real ones."""

import json
import os

import pytest

from spectask_core.prereview.readings import readings_of, settle
from tests.reader import Reader
from tests.shop import numbered


@pytest.fixture
def reader(tmp_path):
    return Reader(tmp_path)


def read(shop, **more):
    done = shop.cli("prereview", "job", "--host", "claude", "--json", **more)
    return done.returncode, json.loads(done.stdout)


def test_it_reads_once_for_a_patch_and_shows_at_most_ten(shop, reader):
    shop.begun("job", {"a.txt": numbered(l3="x")}).hand_over()
    reader.finds(*(("a.txt", line, f"Fault {line}") for line in range(1, 15)))

    first, second = read(shop), read(shop)

    assert first == second and len(first[1]["findings"]) == 10
    (prompt,) = reader.prompts
    assert "    4 +x" in prompt and "It works" in prompt


def test_on_rework_it_reads_what_is_new_and_a_dismissed_finding_stays_so(shop, reader):
    job = shop.begun("job", {"a.txt": numbered(l3="dull", l9="open")})
    job.hand_over()
    reader.finds(("a.txt", 4, "Too dull"), ("a.txt", 10, "Still open"))
    read(shop)
    settle(shop.item("job"), readings_of(shop.item("job")).open_findings[0])
    shop.act("reject", "job", "More")
    assert "Still open" not in job.take_up_again()
    job.write({"a.txt": "top\n" + numbered(l3="dull", l9="open")})
    job.hand_over()
    reader.finds(("a.txt", 5, "Dull, in other words"))

    _, answer = read(shop)

    assert answer["findings"] == [{"path": "a.txt", "line": 11, "text": "Still open"}]
    assert "+top" in reader.prompts[1] and "+open" not in reader.prompts[1]


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ({"result": "Looks fine."}, "no answer"),
        ({"is_error": True, "result": "API Error: 429"}, "API Error: 429"),
        ({"structured_output": {"risk": "none"}}, "does not fit"),
    ],
)
def test_without_an_answer_it_has_not_reviewed(shop, reader, output, cause):
    shop.begun("job", {"b.txt": "b\n"}).hand_over()
    reader.prints(**output)
    status, answer = read(shop)
    assert status == 1 and "not reviewed" in answer["message"] and cause in answer["message"]
    assert shop.inbox() == [("verify", "job")]


def test_a_time_out_ends_it(shop, reader):
    shop.begun("job", {"b.txt": "b\n"}).hand_over()
    os.mkfifo(reader.folder / "output")
    done = shop.cli("prereview", "job", "--host", "claude", "--timeout", "0.5")
    assert done.returncode == 1 and "not reviewed: claude: timed out" in done.stderr


def test_it_says_what_was_too_large_and_reads_no_path_that_a_model_names(shop, reader):
    shop.begun("job", {"b.txt": "b\n", "big.txt": ("x" * 99 + "\n") * 3_000}).hand_over()
    reader.finds(("/etc/passwd", 1, "Outside"), ("b.txt", 7, "Past the end"))
    assert read(shop)[1]["not_read"] == ["big.txt"]
    assert [each.quote for each in readings_of(shop.item("job")).open_findings] == [None, None]


def test_an_agent_cannot_start_it(shop, reader):
    job = shop.begun("job", {"b.txt": "b\n"})
    assert "block" in job.agent.run("spectask prereview job --host claude")
    assert read(shop, env=os.environ | {"SPECTASK_SESSION": "job"})[0] == 1
    assert reader.prompts == []

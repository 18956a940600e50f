"""Conflicts in which both sides have only added lines."""

import pytest


def in_conflict(shop, base, left, right):
    shop.write("notes", base)
    shop.commit()
    shop.signed_off("left", {"notes": left})
    job = shop.signed_off("right", {"notes": right})
    shop.land("left")
    return job


@pytest.mark.parametrize(
    ("base", "left", "right", "both"),
    [
        (b"a\n", b"a\nl():\n pass\n", b"a\nr():\n pass\n", b"a\nl():\n pass\nr():\n pass\n"),
        (b"a\r\n", b"l\r\na\r\n", b"r\r\na\r\n", b"l\r\nr\r\na\r\n"),
        (b"T\n=======\n", b"T\n=======\nl", b"T\n=======\n\xe9", b"T\n=======\nl\n\xe9\n"),
        (
            b"1\n2\n3\n4\n5\n",
            b"l\n1\n2\n4\n5\nl\n",
            b"r\n1\n2\n3\n4\n5\nr\n",
            b"l\nr\n1\n2\n4\n5\nl\nr\n",
        ),
    ],
)
def test_both_are_kept_whole(shop, base, left, right, both):
    job = in_conflict(shop, base, left, right)
    assert "--keep-both" in shop.refusal("right")
    assert shop.inbox() == [("land", "right")]
    shop.land("right", "--keep-both")
    assert (shop.root / "notes").read_bytes() == both
    assert (shop.inbox(), job.tree.root.exists()) == ([], False)


@pytest.mark.parametrize(("right", "option"), [("r\n", "--keep-both"), ("a\nr\n", "--send-back")])
def test_any_other_conflict_goes_back_and_so_can_this(shop, right, option):
    job = in_conflict(shop, "a\n", "a\nl\n", right)
    assert "went back" in shop.refusal("right", option)
    assert shop.status(job.task_dir) == "revised"


def test_the_checks_run_on_the_result(shop):
    shop.with_commands(checks={"commands": ["test $(wc -l < notes) -lt 3"]})
    in_conflict(shop, "a\n", "a\nl\n", "a\nr\n")
    assert "it fails" in shop.refusal("right", "--keep-both")

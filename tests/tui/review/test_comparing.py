"""What makes a change quick to read: words, moves, white space, two columns and folds."""

import pytest

from spectask_tui.review.words import differing_words
from tests.tui.driver import console
from tests.tui.review.shop import comment, cursor_is_on, decisions, hand_over, places

pytestmark = pytest.mark.anyio
HELPER = "def shipping(order):\n    return order.weight * order.distance\n"
CLASS = "class Cart:\n    def total(self):\n" + "".join(f"        v{n} = {n}\n" for n in range(40))


def changed(repo, before, after):
    repo.configure(completion={"requires_human": True})
    for path, text in before.items():
        repo.write(path, text)
    repo.commit()
    repo.task(done=2)
    for path, text in after.items():
        repo.write(path, text)
    hand_over(repo)
    return repo


@pytest.mark.parametrize(
    ("removed", "added", "marked"),
    [
        (["total = price + taxes"], ["total = price + freight"], ["taxes", "freight"]),
        (["one two three", "four five"], ["one two new", "three four five"], ["new"]),
        (["import os"], ["while queue: step()"], []),
        (["修复登录页面"], ["修复注册页面"], ["登录", "注册"]),
    ],
)
def test_the_words_that_differ(removed, added, marked):
    lines = zip(removed + added, differing_words(removed, added), strict=True)
    assert [line[start:end] for line, spans in lines for start, end in spans] == marked


async def test_code_that_only_moved_to_another_file_is_marked(repo):
    changed(repo, {"a.py": HELPER + CLASS, "b.py": "b = 1\n"}, {"a.py": CLASS, "b.py": HELPER})
    async with console(repo) as ui:
        await ui.press("D", "n")
        await ui.sees("« def shipping", "only moved")
        await ui.press("]")
        await ui.sees("» def shipping", "- b = 1")


async def test_a_hunk_names_its_function_and_comes_into_view_whole(repo):
    after = CLASS.replace("v2", "w2").replace("w2 =", "v2 =").replace("v9 ", "w9 ")
    changed(repo, {"a.py": CLASS}, {"a.py": after})
    async with console(repo, size=(80, 32)) as ui:
        await ui.press("D", "n")
        await ui.sees("unchanged lines  def total(self):")
        await ui.press("n")
        await ui.sees("v20 = 20", "w29 = 29")


async def test_white_space_is_hidden_and_the_header_says_so(repo):
    changed(repo, {"a.py": "a = 1\nb = 2\n"}, {"a.py": "a  =  1\nb = 3\n"})
    async with console(repo) as ui:
        await ui.press("D", "n", "W")
        await ui.sees("white space hidden", "+ b = 3")
        assert "+ a" not in ui.pane("code")


async def test_generated_files_come_last_and_folded_and_are_counted(repo):
    after = {"a.lock": "pinned\n", "api.py": "made\n", "z.py": "z = 1\n"}
    changed(repo, {".gitattributes": "api.py linguist-generated\n"}, after)
    async with console(repo) as ui:
        await ui.press("D")
        await ui.sees("3 files, +3 −0", "z = 1")
        await ui.press("n", "n")
        await ui.sees("1 line of a generated file")
        await ui.press("enter")
        await ui.sees("+ pinned")


async def test_side_by_side_takes_comments_and_needs_room(shop):
    async with console(shop) as ui:
        await ui.press("D", "n", "s")
        await cursor_is_on(ui, "item_5 = 'five'")
        await cursor_is_on(ui, "item_5 = 5 ")
        await ui.press("n", "N", "n")
        await cursor_is_on(ui, "item_30 = 0")
        await comment(ui, "Why")
        await ui.decide("r")
    assert places(decisions(shop)[0]) == [("cart.py", 30, 30)]
    async with console(shop, size=(80, 24)) as ui:
        await ui.press("D", "s")
        await ui.sees("Side by side needs 104 columns.")


async def test_prose_wraps_at_words(repo):
    changed(repo, {"a.txt": ""}, {"a.txt": "lengthy " * 30 + "\n"})
    async with console(repo, size=(80, 24)) as ui:
        await ui.press("D", "n")
        await ui.sees("↪ lengthy")
        assert set(ui.pane("code").replace("▌", "").split()) == {"1", "+", "↪", "lengthy"}

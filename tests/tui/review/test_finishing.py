"""Editing a change, dropping from it and judging a second reader's findings, in the review."""

import pytest

from spectask_core.code.change import whole_change
from tests.reader import Reader
from tests.tui.driver import console
from tests.tui.review.shop import CHANGED_CART, RUN, cursor_is_on, decisions, places

pytestmark = pytest.mark.anyio


async def test_an_edit_is_shown_in_place_as_the_persons_and_joins_the_change(shop, monkeypatch):
    editor = shop.write(".git/editor", '#!/bin/sh\nsed -i "${1#+}s/$/  # why/" "$2"\n')
    editor.chmod(0o755)
    monkeypatch.setenv("VISUAL", str(editor))
    async with console(shop) as ui:
        await ui.press("D", "n", "n", "j", "j", "e")
        await cursor_is_on(ui, "+✎item_31 = 31  # why")
        await ui.sees("✎ yours")
        await ui.decide("a")
    change = whole_change(shop.item("t").code)
    assert shop.status(RUN) == "completed"
    assert b"# why" in change.history.store.content(change.patch.by_path["cart.py"].new)


async def test_a_hunk_a_selection_and_a_file_are_dropped_and_come_back(shop):
    cart, tax = shop.root / "cart.py", shop.root / "tax.py"
    async with console(shop) as ui:
        await ui.press("D", "n", "d")
        await ui.sees("Dropped cart.py:5 from the change. U brings it back.")
        assert "five" not in cart.read_text() and "item_30 = 0" in cart.read_text()
        await ui.press("]", "j", "v", "d")
        await ui.misses("DEBUG")
        assert tax.read_text() == "def tax(price):\n    return price * 0.2\n"
        await ui.press("tab", "d")
        await ui.misses("tax.py", where="files")
        await ui.press("U", "U", "U", "U")
        await ui.sees("your last decision was none")
    assert cart.read_text() == CHANGED_CART and "DEBUG" in tax.read_text()


async def test_only_an_adopted_finding_reaches_the_agent(shop, tmp_path):
    reader = Reader(tmp_path)
    reader.finds(("cart.py", 5, "Not a number"), ("tax.py", 2, "[b]Noise"), ("x.py", 9, "Nowhere"))
    async with console(shop) as ui:
        await ui.press("D", "P")
        await ui.sees("A second reader for t")
        await ui.press("enter")
        await ui.sees("claude read it: high risk", "x.py:9, no line of the change", "[b]Noise")
        await ui.press("}", "y", "}", "x")
        await ui.misses("Noise")
        await ui.decide("r")
    (decision,) = decisions(shop)
    assert places(decision) == [("cart.py", 5, 5)]
    assert "Not a number" in decision["comment"] and "Noise" not in str(decision)


async def test_with_the_setting_each_hand_over_is_read_once_before_it_rings(shop, tmp_path):
    reader = Reader(tmp_path, 'reviewer = "claude"')
    reader.finds(("cart.py", 5, "Not a number"))
    for _ in range(2):
        async with console(shop) as ui:
            await ui.sees("sign off", where="inbox")
            assert len(reader.prompts) == 1
            await ui.sees("Not a number")

"""A row names its work as briefly as tells it apart."""

import pytest

from tests.tui.driver import console

pytestmark = pytest.mark.anyio


async def test_long_names_that_begin_alike_differ_at_80_columns(project):
    for format_name in ("csv", "pdf"):
        project.task(f"let-customers-export-orders-as-{format_name}-from-the-shop", done=2)
    async with console(project, size=(80, 24)) as ui:
        for pane in ("inbox", "tasks"):
            await ui.sees("csv", "pdf", where=pane)


async def test_work_in_a_linked_tree_has_no_prefix_unless_another_has_its_name(repo):
    side = repo.work_tree("gifts")
    repo.move(repo.task("gifts"), "cancelled")
    side.task("gifts", done=2)
    for each in (repo, side):
        each.task("twin", done=2)
    async with console(repo) as ui:
        await ui.sees("shop › twin", "gifts › twin", where="inbox")
        assert "gifts:" not in ui.pane("inbox") and "› gifts" not in ui.pane("inbox")

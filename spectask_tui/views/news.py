"""How the panes show what is new since the person last looked, and what is set aside."""

from typing import NamedTuple

from spectask_core.items.base import Item
from spectask_core.supervision.news import News
from spectask_tui.text import age, until_words
from spectask_tui.views.blocks import GAP, Block, Para, section, text
from spectask_tui.views.board import Board
from spectask_tui.views.outline import ended_key, top_key

_UNREVIEWED = "Its agent completed it without you. D reviews the change; o reopens it."


class TreeNews(NamedTuple):
    """The news that the tree shows, as sets of row keys."""

    changed: frozenset[str] = frozenset()
    unreviewed: frozenset[str] = frozenset()
    above: frozenset[str] = frozenset()  # the rows that hide news while they are folded
    kept: frozenset[str] = frozenset()  # top-level work that has something unreviewed
    in_words: str = ""


def tree_news(board: Board) -> TreeNews:
    above = set()
    kept = set()
    for key, news in board.news.items():
        workspace = board.snapshot.workspace_of(news.item)
        top = top_key(workspace, key)
        task = workspace.task_holding(top)
        above.add(workspace.root)
        above.update(
            each.folder
            for each in (task.family() if task else ())
            if key.startswith(f"{each.folder}/")
        )
        if news.is_unreviewed:
            kept.add(top)
        elif not (news.item.task_id or (task or news.item).is_live):
            above.add(ended_key(workspace.root))
    unreviewed = frozenset(key for key, news in board.news.items() if news.is_unreviewed)
    changed = sum(not (each.is_unreviewed or each.item.task_id) for each in board.news.values())
    counts = {"changed": changed, "unreviewed": len(unreviewed)}
    words = " · ".join(f"{count:,} {word}" for word, count in counts.items() if count)
    return TreeNews(
        frozenset(board.news), unreviewed, frozenset(above), frozenset(kept), words and f"• {words}"
    )


def with_news(
    page: list[Block], item: Item, news: News | None, board: Board, now: float
) -> list[Block]:
    """Returns the page with the item's news, after the opening lines that say why it waits."""
    added: list[Block] = []
    for hidden in board.hidden:
        if hidden.waiting.item.key == item.key:
            words = f"You have it {until_words(hidden.until, now)}; - brings it back."
            added = [text(words, "muted", "  ")]
    if news and news.is_unreviewed and not item.is_live:
        added.append(text(_UNREVIEWED, "accent", "• ", "accent"))
    if news:
        lines: list[Block] = []
        for entry in news.entries:
            about = entry.key.task_id if entry.key != item.key else ""
            body = [(about and f"{about} ", "bold"), (entry.in_words[:300], "")]
            lines.append(Para(body, [(f"{age(now - entry.time):>3} · ", "muted")]))
        note = f"the last {len(lines)} of {news.total:,}" if news.total > len(lines) else ""
        added += section("Since you last looked", lines, note)
    at = page.index(GAP) if GAP in page else len(page)
    return [*page[:at], *added, *page[at:]]

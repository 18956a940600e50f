"""The first page of a review: the comments so far, the evidence, and the size of the change."""

from collections.abc import Collection, Sequence

from spectask_core.storage.events import LineComment
from spectask_core.supervision.comments import Anchored
from spectask_tui.review.material import Material
from spectask_tui.views import blocks, changes
from spectask_tui.views.blocks import GAP, Block, Para, notice, section
from spectask_tui.views.preview import Target, preview_page

GONE = "its lines have gone"


def overview(
    target: Target,
    material: Material,
    comments: Sequence[LineComment],
    gone: Collection[LineComment],
    width: int,
    now: float,
) -> list[Block]:
    drafted = [
        blocks.line_comment(each, (GONE if each in gone else "", "warn")) for each in comments
    ]
    earlier: list[Block] = []
    for each in material.earlier:
        earlier.append(blocks.line_comment(each.comment, fate(each)))
        earlier += [blocks.text(each.reply, "", "  ↳ ", "accent")] if each.reply else []
    comment_lists = [
        *section("Your comments", drafted, "sent with your decision"),
        *section("Earlier comments", earlier),
    ]
    above = _about_change(target, material) + ([*comment_lists, GAP] if comment_lists else [])
    page = preview_page(target, width, now, above_evidence=above)
    return [
        block
        for before, block in zip([GAP, *page], page, strict=False)
        if not before == block == GAP
    ]


def fate(earlier: Anchored) -> tuple[str, str]:
    """Returns the label and style that say whether an earlier comment's lines have changed."""
    return ("lines changed", "good") if earlier.is_gone else ("lines not touched", "warn")


def _about_change(target: Target, material: Material) -> list[Block]:
    change = material.change
    if target.preview.reviewed:
        return changes.waiting_summary(change, "the gate waited")
    page: list[Block] = []
    if change.history:
        line = changes.headline(change)
        if material.is_since_review or material.span.turn:
            line.append(
                (f" {'in ' if material.span.turn else ''}{material.span_in_words}", "muted")
            )
        page.append(Para(line))
    page += map(notice, [*material.first_look, *change.notices])
    page += changes.waiting_summary(material.while_paused, "it was paused")
    page += material.findings.page()
    last = "" if material.span.turn else " last"
    page += changes.undeclared(change)
    page += section(f"You{last} wrote", _whole_text(material.said.prompt))
    return page + section(f"The agent{last} said", _whole_text(material.said.message))


def _whole_text(words: str) -> list[Block]:
    return [Para([(line, "")]) for line in words.strip().splitlines()]

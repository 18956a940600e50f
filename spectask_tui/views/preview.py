"""What a dialog shows before an action: what it will do, and what there is to judge."""

from typing import NamedTuple

from spectask_core.errors import Refusal
from spectask_core.supervision.actions.base import Action, Preview
from spectask_core.workspace.items.base import Item
from spectask_tui.presenters.registry import presenter_of
from spectask_tui.status_styles import badge
from spectask_tui.views.blocks import Block, Para, shortened, text
from spectask_tui.views.invisible import revealed


class Target(NamedTuple):
    """An item as the person saw it when the dialog opened, whatever happens to its file since."""

    item: Item
    preview: Preview = Preview()
    does: str = ""
    refusal: Refusal | None = None

    @property
    def is_long(self) -> bool:
        return self.preview.shows_evidence and presenter_of(self.item).has_long_evidence

    @property
    def has_documents(self) -> bool:
        return bool(self.preview.reviewed and self.preview.reviewed.documents)


def target_of(action: Action, item: Item) -> Target:
    try:
        rule = action.rule_for(item)
    except Refusal as refusal:
        return Target(item, refusal=refusal)
    return Target(item, rule.preview(item), rule.does)


def preview_page(target: Target, width: int, now: float, name: str = "") -> list[Block]:
    """A `name` is needed where the dialog's heading does not give it."""
    item = target.item
    preview = target.preview
    named = " · ".join(filter(None, (name, shortened(item.title, 300)))) or item.target
    page: list[Block] = [Para([(named, "bold"), ("  ", ""), *badge(item.status)])]
    if target.refusal:
        return [*page, text(f"Will be skipped: {target.refusal.message}", "warn")]
    if not preview.reviewed:  # a review says itself what the decision is on
        page.append(text(target.does, "muted"))
    page += [text(warning, "warn") for warning in preview.warnings]
    page += [text(detail, lead="■ ", lead_style="warn") for detail in preview.details]
    if preview.shows_evidence:
        page += presenter_of(item).evidence(item, preview, width, now)
    return [with_invisible_shown(block) if isinstance(block, Para) else block for block in page]


def with_invisible_shown(para: Para) -> Para:
    return para._replace(
        body=[(revealed(words), style) for words, style in para.body],
        lead=[(revealed(words), style) for words, style in para.lead],
    )

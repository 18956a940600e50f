"""What a dialog shows before an action: what it will do, and what there is to judge."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from spectask_core.assessment import Reason
from spectask_core.errors import Refusal
from spectask_core.items.base import Author, Item, Supervised
from spectask_core.items.workflow import WorkflowItem
from spectask_core.supervision.actions.approve import APPROVE
from spectask_core.supervision.actions.base import Action, Form, Preview
from spectask_core.supervision.actions.unblock import UNBLOCK
from spectask_core.wording import plain_names
from spectask_tui.presenters.registry import presenter_of
from spectask_tui.status_styles import badge
from spectask_tui.views.blocks import GAP, Block, Para, shortened, text
from spectask_tui.views.code_facts import CodeFacts, facts_for_dialog
from spectask_tui.views.invisible import revealed
from spectask_tui.views.page_head import account, own_checks

_AT_A_GATE = (Reason.APPROVAL, Reason.CHANGED_GATE)


class Target(NamedTuple):
    """An item as the person saw it when the dialog opened, whatever happens to its file since."""

    item: Item
    preview: Preview = Preview()
    effect: str = ""
    refusal: Refusal | None = None
    code: CodeFacts | None = None  # once git has answered

    @property
    def outdated(self) -> frozenset[str]:
        return self.code.outdated if self.code else frozenset()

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
    return Target(item, rule.preview(item), rule.effect(item))


def review_target(action: Action, item: Supervised) -> Target:
    """Returns the target of a review, which shows evidence whatever its action is.

    While a workflow waits at a gate, the evidence is that gate's.
    """
    target = target_of(action, item)
    if target.preview.shows_evidence:
        return target
    if isinstance(item, WorkflowItem) and item.assessment.reason in _AT_A_GATE:
        return target._replace(preview=target_of(APPROVE, item).preview)
    return target._replace(preview=replace(target.preview, shows_evidence=True))


def code_facts_for(action: Action, target: Target) -> CodeFacts | None:
    """Runs git for what the dialog shows of the code. Returns None if it needs nothing."""
    item = target.item
    if target.code or target.refusal or not isinstance(item, Author):
        return None
    judges = action.accepts_code or action.form == Form.JUDGEMENT
    if judges or action is UNBLOCK:
        return facts_for_dialog(item, judges_code=judges and not target.preview.reviewed)
    return None


def preview_page(
    target: Target, width: int, now: float, name: str = "", above_evidence: Sequence[Block] = ()
) -> list[Block]:
    """Returns a dialog's page for one target. Pass `name` if the heading does not give it."""
    item = target.item
    preview = target.preview
    named = " · ".join(filter(None, (name, shortened(item.title, 300)))) or item.target
    page: list[Block] = [Para([(named, "bold"), ("  ", ""), *badge(item.status)])]
    if target.refusal:
        return [*page, text(f"Will be skipped: {plain_names(target.refusal.message)}", "warn")]
    if target.effect:
        page.append(text(target.effect))
    page += [text(warning, "warn") for warning in preview.warnings]
    page += [text(detail, lead="■ ", lead_style="warn") for detail in preview.details]
    if preview.shows_evidence and not preview.reviewed:
        page += own_checks(item, now, target.outdated)  # first, so that a small screen has them
        page += [GAP, *account(item)] if account(item) else []
    page += above_evidence
    if preview.shows_evidence:
        evidence = presenter_of(item).evidence(item, preview, width, now, target.outdated)
        said = [block for block in above_evidence if block != GAP]
        page += [block for block in evidence if block not in said]
    if target.code and target.code.page:
        page += [GAP, *target.code.page]
    return [_with_invisible_shown(block) if isinstance(block, Para) else block for block in page]


def _with_invisible_shown(para: Para) -> Para:
    return para._replace(
        body=[(revealed(words), style) for words, style in para.body],
        lead=[(revealed(words), style) for words, style in para.lead],
    )

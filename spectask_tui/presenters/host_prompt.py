"""How a host's prompt is shown. Nothing is cut, because a grant covers all of it."""

import json

from spectask_core.items.host_prompt import HostPromptItem
from spectask_core.supervision.actions.base import Preview
from spectask_tui.presenters.base import Outdated, Presenter
from spectask_tui.text import Line, short_path
from spectask_tui.views import blocks
from spectask_tui.views.blocks import GAP, Block, Para, text
from spectask_tui.views.board import Board

_FIRST_KEYS = ("command", "cmd")


class HostPromptPresenter(Presenter[HostPromptItem]):
    """Presents a host's prompt in dialogs. The panes show its agent instead."""

    kind = HostPromptItem

    def tabs(self, item: HostPromptItem) -> list[str]:
        return []

    def status_line(self, item: HostPromptItem, width: int, now: float) -> Line:
        return []

    def page(
        self, item: HostPromptItem, tab: str, board: Board, now: float, outdated: Outdated
    ) -> list[Block]:
        return []

    def evidence(
        self, item: HostPromptItem, preview: Preview, width: int, now: float, outdated: Outdated
    ) -> list[Block]:
        if preview.reviewed:
            words = "Approving lets it start. The host's permission mode stays as it is."
            return [text(words, "muted"), GAP, *blocks.document(item.plan, item.root)]
        request = item.request
        place = (f" in {short_path(request.cwd)}", "muted")
        page: list[Block] = [GAP, Para([(request.tool, "bold"), place])]
        for key in sorted(request.params, key=lambda key: key not in _FIRST_KEYS):
            value = request.params[key]
            whole = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            style = "warn bold" if key in _FIRST_KEYS else ""
            page.append(Para([(key, "muted")]))
            page += [Para([(line, style)], [("│ ", "faint")]) for line in whole.split("\n")]
        return page

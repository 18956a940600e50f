"""The presenter of each kind of item."""

from typing import Any

from spectask_core.items.alarms import ChangedSettings, Unguarded
from spectask_core.items.base import Item
from spectask_tui.presenters.agent import AgentPresenter
from spectask_tui.presenters.alarms import AlarmPresenter
from spectask_tui.presenters.base import Presenter
from spectask_tui.presenters.execute_task import ExecuteTaskPresenter
from spectask_tui.presenters.host_prompt import HostPromptPresenter
from spectask_tui.presenters.run import RunPresenter
from spectask_tui.presenters.unreadable import (
    BrokenProjectPresenter,
    LedgerFaultPresenter,
    UnreadablePresenter,
)
from spectask_tui.presenters.workflow import WorkflowPresenter

_PRESENTERS: tuple[Presenter[Any], ...] = (
    RunPresenter(),
    WorkflowPresenter(),
    ExecuteTaskPresenter(),
    UnreadablePresenter(),
    LedgerFaultPresenter(),
    BrokenProjectPresenter(),
    AlarmPresenter(ChangedSettings, "S writes them back, and X lets this change count."),
    AlarmPresenter(Unguarded, "{fix} X lets it run without hooks."),
    AgentPresenter(),
    HostPromptPresenter(),
)
BY_KIND = {presenter.kind: presenter for presenter in _PRESENTERS}


def presenter_of(item: Item) -> Presenter[Item]:
    return BY_KIND[type(item)]

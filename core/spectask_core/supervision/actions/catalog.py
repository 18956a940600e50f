"""The list of all actions, from which keys, footer, palette, help and commands derive."""

from spectask_core.supervision.actions.accept import ACCEPT
from spectask_core.supervision.actions.answer import ANSWER
from spectask_core.supervision.actions.approve import APPROVE
from spectask_core.supervision.actions.archive import ARCHIVE
from spectask_core.supervision.actions.cancel import CANCEL
from spectask_core.supervision.actions.check import CHECK
from spectask_core.supervision.actions.land import LAND
from spectask_core.supervision.actions.note import NOTE
from spectask_core.supervision.actions.pause import PAUSE
from spectask_core.supervision.actions.reject import REJECT
from spectask_core.supervision.actions.release import RELEASE
from spectask_core.supervision.actions.reopen import REOPEN
from spectask_core.supervision.actions.restore import RESTORE
from spectask_core.supervision.actions.retry import RETRY
from spectask_core.supervision.actions.transition import TRANSITION
from spectask_core.supervision.actions.unblock import UNBLOCK
from spectask_core.supervision.actions.undo import UNDO
from spectask_core.supervision.actions.verify import VERIFY

_IN_ORDER = (
    ANSWER,
    APPROVE,
    REJECT,
    LAND,
    UNBLOCK,
    RETRY,
    VERIFY,
    CHECK,
    PAUSE,
    CANCEL,
    NOTE,
    RELEASE,
    TRANSITION,
    UNDO,
    REOPEN,
    ARCHIVE,
    ACCEPT,
    RESTORE,
)
ACTIONS = {action.name: action for action in _IN_ORDER}

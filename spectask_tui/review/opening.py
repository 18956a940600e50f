"""Opening the review of an item, with the decision in which it is to end."""

from spectask_core.items.base import Supervised
from spectask_core.items.host_prompt import HostPromptItem
from spectask_core.supervision.actions.base import Action
from spectask_core.supervision.actions.note import NOTE
from spectask_core.supervision.actions.on_prompts import DENY
from spectask_tui.review.screen import Review
from spectask_tui.screens.actions import Actions
from spectask_tui.views.preview import review_target


def review_of(
    actions: Actions, item: Supervised, action: Action | None, *, read_only: bool
) -> Review:
    """Returns the review screen for an item.

    Without an action it opens for reading, and Enter in its comment sends a message.
    """
    ending = action or (DENY if isinstance(item, HostPromptItem) else NOTE)
    target = review_target(ending, item)
    target = target if action else target._replace(effect="")
    job = actions.job_for(ending, [target], is_review=True)
    return Review(job, actions, to_read=action is None, read_only=read_only)

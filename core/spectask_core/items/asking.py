"""What an open question puts into the inbox, for any kind of work."""

from spectask_core.items.base import InboxItem, InboxKind, Work
from spectask_core.traits import Act


def question_items(work: Work, holds_up: int = 0) -> list[InboxItem]:
    """One row at most: questions are answered oldest first."""
    if not work.assessment.questions:
        return []
    first, *later = work.assessment.questions
    words = f"{first.text} (and {len(later)} more)" if later else first.text
    return [
        InboxItem(
            InboxKind.QUESTION, work, words, first.time, holds_up, Act.ANSWER, options=first.options
        )
    ]

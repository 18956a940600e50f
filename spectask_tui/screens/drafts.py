"""What a person has written about an item, and not sent. Every dialog on that item shares it."""

from msgspec.structs import replace

from spectask_core.items.base import Item, Work
from spectask_core.items.host_prompt import HostPromptItem
from spectask_core.storage.files import cause_of
from spectask_core.supervision.comments import Draft, load_draft, save_draft


class Drafts:
    def __init__(self) -> None:
        self.unsaved: dict[str, Draft] = {}  # by item; these last until the console closes

    def load(self, item: Item) -> Draft:
        if name_of(item) in self.unsaved:
            return self.unsaved[name_of(item)]
        return load_draft(item) if isinstance(item, Work) else Draft()

    def save(self, item: Item, draft: Draft) -> str:
        """Returns what went wrong, if anything did."""
        if not isinstance(item, Work):
            self.unsaved[name_of(item)] = draft
            return ""
        try:
            save_draft(item, draft)
        except OSError as error:
            self.unsaved[item.key] = draft
            return f"The draft cannot be saved, so it lasts until you quit: {cause_of(error)}"
        self.unsaved.pop(item.key, None)
        return ""

    def keep_comment(self, item: Item, comment: str) -> None:
        draft = self.load(item)
        if comment != draft.comment:
            self.save(item, replace(draft, comment=comment))


def name_of(item: Item) -> str:
    """What was written about one prompt of an agent is not for its next."""
    return f"{item.key} {item.basis}" if isinstance(item, HostPromptItem) else item.key

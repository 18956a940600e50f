"""The person's unsent comments on each item. Every dialog on an item shares its draft."""

from spectask_core.errors import Refusal, as_refusal
from spectask_core.items.base import Author, Item
from spectask_core.items.host_prompt import HostPromptItem
from spectask_core.supervision.drafts import Draft, change_draft, load_draft, merged_draft


class Drafts:
    def __init__(self) -> None:
        self.unsaved: dict[str, Draft] = {}  # by item; these last until the console closes

    def load(self, item: Item) -> Draft:
        if _name_of(item) in self.unsaved:
            return self.unsaved[_name_of(item)]
        return load_draft(item) if isinstance(item, Author) else Draft()

    def change(self, item: Item, before: Draft, after: Draft) -> str:
        """Merges an edit into the item's draft. Returns a warning if it cannot be saved."""
        whole = merged_draft(self.load(item), before, after)
        if not isinstance(item, Author):
            self.unsaved[_name_of(item)] = whole
            return ""
        if item.key in self.unsaved:
            before, after = load_draft(item), whole
        try:
            change_draft(item, before, after)
        except (OSError, Refusal) as error:
            self.unsaved[item.key] = whole
            cause = as_refusal(error).cause
            return f"The draft cannot be saved, so it lasts until you quit: {cause}"
        self.unsaved.pop(item.key, None)
        return ""

    def keep_comment(self, item: Item, before: str, comment: str) -> str:
        """Returns a warning if it cannot be saved."""
        return self.change(item, Draft(before), Draft(comment)) if comment != before else ""


def _name_of(item: Item) -> str:
    """Returns the key of the item's draft. Each prompt of an agent has its own."""
    return f"{item.key} {item.basis}" if isinstance(item, HostPromptItem) else item.key

"""What a decision has changed in a document, kept so that it can be undone."""

import copy
from collections.abc import Iterator

from spectask_core.storage.fields import Doc, map_at, texts

# History is only appended to, and the file locks are shared with other tasks.
_NEVER_RESTORED = ("events", "revisions", "approval_history", "file_locks", "updated_at", "updated")


def restorable_copy(doc: Doc) -> Doc:
    return copy.deepcopy({key: value for key, value in doc.items() if key not in _NEVER_RESTORED})


def earlier_values(before: Doc, after: Doc, at: tuple[str, ...] = ()) -> Iterator[Doc]:
    """Yields the old value of each field that changed.

    `at` has the keys that lead to the field, and `was` its value, unless the field did not exist.
    """
    for key in dict.fromkeys([*before, *after]):
        old = before.get(key, {})
        new = after.get(key, {})
        if key in _NEVER_RESTORED or old == new:
            continue
        if isinstance(old, dict) and isinstance(new, dict):
            yield from earlier_values(old, new, (*at, key))
        else:
            yield {"at": [*at, key]} | ({"was": old} if key in before else {})


def restore(doc: Doc, earlier: Doc) -> None:
    """Puts one value from `earlier_values` back into the document."""
    keys = texts(earlier, "at")
    maps = [doc]
    for key in keys[:-1]:
        maps.append(map_at(maps[-1], key))
    if "was" in earlier:
        maps[-1][keys[-1]] = copy.deepcopy(earlier["was"])
        return
    for holder, key in reversed(list(zip(maps, keys, strict=False))):
        holder.pop(key, None)
        if holder:  # a map that is left empty was not there either
            break

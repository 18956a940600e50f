"""The review that a person is writing. Every edit is saved at once."""

from collections.abc import Callable

from msgspec.structs import replace

from spectask_core.storage.events import LineComment
from spectask_core.supervision.drafts import Draft
from spectask_tui.review.listing import Listing
from spectask_tui.review.material import File


class Drafting:
    def __init__(self, draft: Draft, save: Callable[[Draft, Draft], None]) -> None:
        self.draft = draft
        self.save = save
        self.gone: set[LineComment] = set()

    @property
    def comments(self) -> list[LineComment]:
        return sorted(self.draft.comments, key=lambda each: (each.path, each.line))

    def comments_on(self, path: str) -> list[LineComment]:
        return [each for each in self.draft.comments if each.path == path]

    def update(self, draft: Draft) -> None:
        if draft != self.draft:
            before, self.draft = self.draft, draft
            self.save(before, draft)

    def set_comment(self, text: str) -> None:
        self.update(replace(self.draft, comment=text))

    def text_at(self, lines: LineComment) -> str:
        return next((each.text for each in self.draft.comments if _same_lines(each, lines)), "")

    def write(self, lines: LineComment, text: str) -> None:
        """Sets the one comment on these lines. An empty text removes it."""
        comments = [each for each in self.draft.comments if not _same_lines(each, lines)]
        if text:
            comments.append(replace(lines, text=text))
            if any(_same_lines(each, lines) for each in self.gone):
                self.gone.add(comments[-1])
        self.update(replace(self.draft, comments=tuple(comments)))

    def follow(self, listings: dict[str, Listing]) -> None:
        """Moves each comment to where its quote is now. `listings` is by path."""
        comments = []
        self.gone = set()
        for comment in self.draft.comments:
            place = listings[comment.path].place(comment) if comment.path in listings else None
            comments.append(place.comment if place else comment)
            if place and place.is_gone:
                self.gone.add(comment)
        self.update(replace(self.draft, comments=tuple(comments)))

    def has_seen(self, file: File) -> bool:
        return self.draft.seen.get(file.key) == file.version

    def mark(self, file: File, *, seen: bool) -> None:
        others = {key: version for key, version in self.draft.seen.items() if key != file.key}
        self.update(replace(self.draft, seen=others | {file.key: file.version} if seen else others))


def _same_lines(one: LineComment, other: LineComment) -> bool:
    return replace(one, text="") == replace(other, text="")

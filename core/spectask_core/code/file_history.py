"""Building one file's patch from its edits, in a work tree that others edit too."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spectask_core.code.blame import Revision, blame
from spectask_core.code.lines import changed_lines, union
from spectask_core.code.patch import FilePatch, Texts, version_of
from spectask_core.code.store import ContentStore
from spectask_core.code.versions import ABSENT, FileEdit, Version, is_aside
from spectask_core.code.workers import PERSON


class Authored(NamedTuple):
    """An edit, with whether this work made it. An edit with no author came from git."""

    edit: FileEdit
    is_own: bool = False
    others: frozenset[str] = frozenset()  # the names of who else has, or may have, made it


class FileHistory(NamedTuple):
    edits: Sequence[Authored]  # without a gap, from the work's first to how the file is now
    base: Version  # what the branch has
    earlier: frozenset[str]  # whose uncommitted edits the file had before

    @property
    def first(self) -> Version:
        return self.edits[0].edit.before.in_commit

    @property
    def now(self) -> Version:
        return self.edits[-1].edit.after.in_commit

    @property
    def is_plain(self) -> bool:
        """Whether only this work has edited the file, so that no line-by-line blame is needed."""
        is_alone = all(each.is_own and not each.edit.incoming for each in self.edits)
        return is_alone and self.first.is_same(self.edits[0].edit.committed) and self.has_base

    @property
    def has_base(self) -> bool:
        """Whether the branch's version of the file is one that the tree has had."""
        later = (each for one in self.edits for each in (one.edit.after, one.edit.commit) if each)
        return any(map(self.base.is_same, (self.first, *later)))

    @property
    def versions(self) -> list[Version]:
        found = (each.in_commit for authored in self.edits for each in authored.edit.versions)
        return [self.base, *found]


def without_gaps(edits: Sequence[Authored], now: Version) -> list[Authored]:
    """Returns the edits, with an authorless one added for each gap between them and up to `now`.

    The journal has no edit where git replaced a file, as in a pull or a branch switch.
    """
    whole: list[Authored] = []
    path = edits[0].edit.path
    for each in (*edits, Authored(FileEdit(path, now, now))):
        if whole and not (last := whole[-1].edit.after).is_same(each.edit.before):
            whole.append(Authored(FileEdit(path, last, each.edit.before)))
        whole.append(each)
    return whole[:-1]


def file_patches(store: ContentStore, histories: Sequence[FileHistory]) -> list[FilePatch]:
    """Returns a patch for each history, even if it changes nothing. Raises GitFailed."""
    texts = store.lines(v for each in histories if not each.is_plain for v in each.versions)
    return [_file_patch(store, each, texts) for each in histories]


def _file_patch(store: ContentStore, history: FileHistory, texts: Texts) -> FilePatch:
    now, first = history.now, history.edits[0].edit
    is_text = all(
        (each.has_lines or not each.mode) and each.blob in texts for each in history.versions
    )
    was_deleted = first.committed.mode and not history.first.mode
    if history.is_plain or not (is_text and now.mode) or was_deleted or is_aside(first.before):
        old, new, others = _as_a_whole(history)
    else:
        if history.first.mode and not history.base.mode:
            # The file is somebody else's, and must reach the branch before these lines can.
            history = history._replace(base=history.first)
        old, new, others = _line_by_line(store, history, texts)
    base = history.base
    if old.is_same(new):  # the work may have reverted its own commit
        old = base
    return FilePatch(first.path, old, new, base, on_disk=now, shared_with=tuple(sorted(others)))


def _as_a_whole(history: FileHistory) -> tuple[Version, Version, frozenset[str]]:
    """Returns the whole file's old and new version, and the names of its other authors."""
    base, first, now = history.base, history.first, history.now
    own = [each for each in history.edits if each.is_own]
    is_taken_back = not history.edits[-1].is_own and not now.is_same(own[-1].edit.after.in_commit)
    if now.is_same(first) or (is_taken_back and (not now.mode or now.is_same(base))):
        committed_own = history.has_base and first.is_same(history.edits[0].edit.committed)
        return base, now if committed_own and history.edits[-1].is_own else base, frozenset()
    others = {name for each in history.edits for name in each.others}
    if first.is_same(history.edits[0].edit.committed) and history.has_base:
        old = first
    else:  # what it has overwritten is shown, as long as that is all that the branch loses
        old = first if not now.mode and first.mode and not base.mode else base
        others |= history.earlier or ({PERSON} if first.mode and not base.mode else set())
    if is_aside(history.edits[0].edit.before) and now.mode:  # git did not track it
        others.add(PERSON)
    return old, now, frozenset(others)


def _line_by_line(
    store: ContentStore, history: FileHistory, texts: Texts
) -> tuple[Version, Version, frozenset[str]]:
    base, now = history.base, history.now
    first = history.edits[0].edit
    blamed = blame(texts[first.committed.blob], list(_revisions(history, texts)), texts[base.blob])
    own = [each.edit for each in history.edits if each.is_own]
    has_set_mode = any(each.before.mode != each.after.mode for each in own)
    old_mode = history.first.mode if has_set_mode else base.mode
    if not blamed.new and not base.mode and texts[now.blob]:  # none of its lines is left
        return ABSENT, ABSENT, frozenset()
    known = {each.blob: texts[each.blob] for each in history.versions}
    old = (
        version_of(store, old_mode or base.mode, blamed.old, known)
        if blamed.old or old_mode
        else ABSENT
    )
    new = version_of(store, now.mode if has_set_mode else base.mode or now.mode, blamed.new, known)
    return old, new, blamed.shared_with


def _revisions(history: FileHistory, texts: Texts) -> Iterator[Revision]:
    yield Revision(texts[history.first.blob], others=history.earlier)
    for edit, is_own, others in history.edits:
        lines = texts[edit.before.in_commit.blob]
        for base, arrived in edit.incoming:
            lines = union(texts[base.blob], lines, texts[arrived.blob])
            removed, _ = changed_lines(texts[base.blob], texts[arrived.blob])
            yield Revision(lines, removed_upstream=frozenset(removed))
        if edit.commit:
            yield Revision(
                union(texts[edit.committed.blob], lines, texts[edit.commit.blob]), is_own, others
            )
        yield Revision(texts[edit.after.in_commit.blob], is_own, others)

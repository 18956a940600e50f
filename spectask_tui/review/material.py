"""What a review is about: its documents and changed files. Reading them runs git."""

import difflib
import os
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from spectask_core.code.change import (
    Change,
    change_in_turn,
    change_since_review,
    files_changed_between,
    whole_change,
)
from spectask_core.code.diffs import WHOLE_FILE, DiffLine, FileChange, LineKind, text_of_version
from spectask_core.code.first_look import first_look
from spectask_core.code.moves import Moved, moved_lines
from spectask_core.code.versions import printable_path
from spectask_core.code.workers import PERSON
from spectask_core.items.base import Author, Work
from spectask_core.items.host_prompt import HostPromptItem
from spectask_core.items.workflow import workflow_of
from spectask_core.sessions.turn_texts import TurnText, read_turn
from spectask_core.storage.documents import Document, read_document
from spectask_core.storage.events import LineComment
from spectask_core.storage.git import GitFailed
from spectask_core.storage.ledger import AGENTS, ledger_in
from spectask_core.supervision.comments import (
    Anchored,
    find_file,
    name_of,
    split_lines,
)
from spectask_core.supervision.earlier_comments import earlier_comments
from spectask_tui.review.listing import Listing, as_shown
from spectask_tui.views.code_facts import CodeFacts, facts_about, while_waiting
from spectask_tui.views.document import LONGEST_MARKDOWN, MOST_SOURCE_LINES
from spectask_tui.views.findings import Findings, read_findings
from spectask_tui.views.preview import Target

_LONGEST_COMPARED = 5_000  # lines of a document; difflib is quadratic at worst


class File(NamedTuple):
    key: str  # its path, unless several work trees have changed it
    path: str  # as a comment names it
    source: FileChange | Document
    judged: Document | None = None  # a gate's document as it was at the last review

    @property
    def change(self) -> FileChange | None:
        return self.source if isinstance(self.source, FileChange) else None

    @property
    def version(self) -> str:
        return self.source.version if isinstance(self.source, FileChange) else self.source.digest

    @property
    def can_be_rendered(self) -> bool:
        is_short = isinstance(self.source, Document) and len(self.source.text) <= LONGEST_MARKDOWN
        return is_short and self.path.lower().endswith((".md", ".markdown"))

    @property
    def has_changed(self) -> bool:
        return bool(self.change or (self.judged and self.judged.digest != self.version))


class ShownSpan(NamedTuple):
    """Which part of the change is shown."""

    is_whole: bool = True  # else what is new since the last review
    turn: int = 0  # counted from 1; if set, it overrides `is_whole`
    hides_space: bool = False  # changes of white space alone


class Material(NamedTuple):
    files: Sequence[File] = ()
    change: Change = Change()
    facts: CodeFacts = CodeFacts()
    earlier: Sequence[Anchored] = ()
    was_reviewed: bool = False
    span: ShownSpan = ShownSpan()
    while_paused: Change = Change()
    moved: Sequence[str] = ()  # the files that have changed since the review last read them
    said: TurnText = TurnText()  # in the turn that is shown, or else in the last
    first_look: Sequence[str] = ()
    moved_lines: dict[FileChange, Moved] = {}
    findings: Findings = Findings()

    @property
    def turn_count(self) -> int:
        return len(self.change.history.turns) if self.change.history and self.facts.change else 0

    @property
    def is_since_review(self) -> bool:
        return self.was_reviewed and not (self.span.is_whole or self.span.turn)

    @property
    def span_in_words(self) -> str:
        if self.span.turn:
            return f"turn {self.span.turn} of {self.turn_count}"
        if self.is_since_review:
            return "since your last review"
        return "the whole change" if self.was_reviewed or self.facts.change else ""


def read_material(target: Target, span: ShownSpan, drafted: Sequence[LineComment]) -> Material:
    item = target.item
    if isinstance(item, HostPromptItem):
        return Material([File(item.plan.path, item.plan.path, item.plan)])
    assert isinstance(item, Author)
    code = item.code
    if target.preview.reviewed and (owner := workflow_of(item)):
        judgement = owner.workflow.last_judgement(target.preview.subject)
        was_reviewed = judgement is not None
        then = judgement.reviewed.documents if judgement and judgement.reviewed else ()
        documents = _gate_files(
            item, target.preview.reviewed.documents, () if span.is_whole else then
        )
        change = while_waiting(item)
        facts = CodeFacts()  # a gate is bound to its documents, and not to code
        paths = {each.path for each in documents}.union(each.path for each in change.files)
        earlier = [each for each in earlier_comments(item, change) if each.comment.path in paths]
    else:
        was_reviewed = bool(code.judgements())
        documents = [_document_file(item, read_document(path)) for path in item.documents()]
        if span.turn:
            change = change_in_turn(code, span.turn)
        else:
            change = whole_change(code) if span.is_whole else change_since_review(code)
        facts = facts_about(item, change)
        earlier = earlier_comments(item, change)
    code_files = list(_changed_files(change))
    changed = {file.path for file in code_files}
    files = [each for each in documents if each.path not in changed]
    reading = read_findings(item, change) if facts.change else Findings()
    suggested = (each.as_comment for each in reading.on_lines)
    commented = [*drafted, *suggested, *(each.comment for each in earlier)]
    listed = changed.union(each.path for each in files)
    for path in dict.fromkeys(each.path for each in commented if each.path not in listed):
        files.append(File(path, path, read_document(find_file(item, path))))
    files += code_files
    paused = while_waiting(item) if isinstance(item, Work) and item.assessment.hold else Change()
    shown = target.code.change if target.code else None
    moved = files_changed_between(shown, change) if shown and facts.change else []
    said = _said_in(change, span.turn) if span.turn or not isinstance(item, Work) else TurnText()
    flagged = first_look(change)
    moves = moved_lines(change.history.store, change.files) if change.history else {}
    return Material(
        files,
        change,
        facts,
        earlier,
        was_reviewed,
        span,
        paused,
        moved,
        said,
        flagged,
        moves,
        reading,
    )


def _said_in(change: Change, turn: int) -> TurnText:
    if change.history is None or not change.history.turns:
        return TurnText()
    agents = f"{ledger_in(change.history.store.home).folder}/{AGENTS}"
    return read_turn(agents, change.history.turns[turn - 1])


def _document_file(item: Author, document: Document, judged: Document | None = None) -> File:
    path = name_of(item, document.path)
    return File(path, path, document, judged)


def _gate_files(item: Author, now: Sequence[Document], then: Sequence[Document]) -> list[File]:
    judged = {os.path.basename(each.path): each for each in then if not each.problem}
    return [_document_file(item, each, judged.get(os.path.basename(each.path))) for each in now]


def _changed_files(change: Change) -> Iterator[File]:
    taken = set()
    for file in change.files:
        path = printable_path(file.path)
        yield File(f"{path}\0{file.work_tree}" if path in taken else path, path, file)
        taken.add(path)


def read_listing(material: Material, file: File) -> Listing:
    source = file.source
    if source.problem:
        return Listing(file.path, [], problem=f"It {source.problem}.")
    if isinstance(source, Document):
        return _document_listing(file, source)
    try:
        return _code_listing(material, file.path, source)
    except GitFailed as failure:
        return Listing(file.path, [], problem=str(failure))


def _code_listing(material: Material, path: str, file: FileChange) -> Listing:
    """Returns the listing of a changed file.

    It holds the whole file, because colours, anchors and search need the folded lines too.
    """
    change, hides_space = material.change, material.span.hides_space
    assert change.history
    whole = change.lines(file, WHOLE_FILE, hides_space=hides_space)
    lines = [each for each in whole if each.kind != LineKind.HUNK]
    problem = ""
    if not lines and file.new.mode:  # only its name, its mode or its white space has changed
        lines = _unchanged(split_lines(text_of_version(change.history.store, file.new)))
        problem = "Only white space has changed." if file.added or file.removed else ""
    listing = Listing(path, lines, is_code=True, problem=problem)
    listing.is_generated = file.is_generated
    if file.old.mode and file.new.mode:
        hunks = pairwise(change.lines(file, 0, hides_space=hides_space))
        names = {
            (first.old, first.new): heading.text.partition(" @@")[2].strip()
            for heading, first in hunks
            if heading.kind == LineKind.HUNK
        }
        starts = ((at, (lines[at].old, lines[at].new)) for at in listing.change_starts)
        listing.functions = {at: as_shown(names.get(numbers, "")) for at, numbers in starts}
    if moved := material.moved_lines.get(file):
        changed = ((at, lines[at]) for at in listing.changed)
        listing.moved = {
            at for at, line in changed if line.old in moved.old or line.new in moved.new
        }
    if PERSON in file.shared_with:
        written = change.history.persons_lines(file.path)
        texts = {each.decode(errors="replace").rstrip("\r\n") for each in written}
        listing.persons = {
            at for at in listing.changed if lines[at].new and lines[at].text in texts
        }
    return listing


def _document_listing(file: File, document: Document) -> Listing:
    texts = split_lines(document.text)
    if len(texts) > MOST_SOURCE_LINES:
        problem = f"Only its first {MOST_SOURCE_LINES:,} lines are shown."
        return Listing(file.path, _unchanged(texts[:MOST_SOURCE_LINES]), problem=problem)
    if file.judged and len(texts) <= _LONGEST_COMPARED:
        return Listing(file.path, list(_compared(split_lines(file.judged.text), texts)))
    return Listing(file.path, _unchanged(texts))


def _unchanged(texts: Sequence[str]) -> list[DiffLine]:
    return [DiffLine(LineKind.SAME, text, number, number) for number, text in enumerate(texts, 1)]


def _compared(old: Sequence[str], new: Sequence[str]) -> Iterator[DiffLine]:
    matcher = difflib.SequenceMatcher(None, old, new)
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            for index in range(old_start, old_end):
                yield DiffLine(LineKind.REMOVED, old[index], old=index + 1)
        for index in range(new_start, new_end):
            if tag == "equal":
                yield DiffLine(
                    LineKind.SAME, new[index], old_start + index - new_start + 1, index + 1
                )
            else:
                yield DiffLine(LineKind.ADDED, new[index], new=index + 1)

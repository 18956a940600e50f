"""A document's text as blocks: rendered where it is Markdown, else line by line."""

from spectask_core.wording import counted
from spectask_tui.keys import SOURCE
from spectask_tui.text import clean
from spectask_tui.views.blocks import GAP, MOST_LINES, Block, FileText, Para, Prose, notice, text
from spectask_tui.views.invisible import revealed

LONGEST_MARKDOWN = 60_000  # characters; rendering takes about a second for that
_LONGEST_AT_FIRST = 500_000  # characters, until the source is asked for
MOST_SOURCE_LINES = 200_000


def opened(blocks: list[Block], *, as_source: bool) -> list[Para | Prose]:
    """Returns the blocks with each document expanded into Markdown or numbered lines."""
    page: list[Para | Prose] = []
    for block in blocks:
        if isinstance(block, FileText):
            page += _file_blocks(block, as_source=as_source)
        else:
            page.append(block)
    return page


def _file_blocks(file: FileText, *, as_source: bool) -> list[Para | Prose]:
    spelled = revealed(file.text)
    source = clean(spelled).removesuffix("\n")
    page: list[Para | Prose] = []
    if spelled != file.text:
        page.append(notice(f"{file.name} has invisible characters. Each is shown as ‹U+…›."))
    if "\N{REPLACEMENT CHARACTER}" in source:
        page.append(notice(f"{file.name} has bytes that are not UTF-8. Each is shown as �."))
    if as_source:
        page.append(text(f"The source of {file.name}. {SOURCE.shown} goes back.", "muted"))
    if page:
        page.append(GAP)
    if as_source:
        shown = _first_lines(source, MOST_SOURCE_LINES)
        return page + _excerpt(file.name, source, shown, "Read the rest in your editor.")
    if file.name.lower().endswith((".md", ".markdown")) and len(source) <= LONGEST_MARKDOWN:
        return [*page, Prose(source)]
    shown = _first_lines(source[:_LONGEST_AT_FIRST], MOST_LINES)
    return page + _excerpt(file.name, source, shown, f"{SOURCE.shown} shows more.")


def _first_lines(source: str, most: int) -> str:
    return "\n".join(source.split("\n", most)[:most])


def _excerpt(name: str, source: str, shown: str, way_on: str) -> list[Para | Prose]:
    """Returns the shown part as numbered lines, with a notice of what is left out.

    The notice is above as well as below, since few people scroll to the end.
    """
    lines = numbered(shown.split("\n"))
    if shown == source:
        return [*lines]
    left_out = counted(len(source) - len(shown), "character")
    cut = notice(f"Not shown: the last {left_out} of {name}, after line {len(lines):,}. {way_on}")
    return [cut, GAP, *lines, cut]


def numbered(lines: list[str], first: int = 1) -> list[Para]:
    digits = len(str(first + len(lines) - 1))
    return [
        Para([(line, "")], [(f"{number:>{digits}} │ ", "faint")])
        for number, line in enumerate(lines, first)
    ]

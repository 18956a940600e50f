"""Nothing that is approved is hidden without a notice."""

import re
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from textual.strip import Strip

from spectask_core.supervision.actions.catalog import ACTIONS
from spectask_tui.app import Console, Options
from spectask_tui.views.preview import preview_page, target_of
from spectask_tui.widgets.page import BuildInputs, laid_out
from spectask_tui.widgets.painter import Painter
from tests.tui.driver import console

pytestmark = pytest.mark.anyio

FALLBACK = "Shown as written"


@pytest.fixture
def view(project):
    """The text of the approval's page, as far as it lies within the width."""
    kb_dir = project.workflow(at="plan")
    app = Console([str(project.root)], Options())
    app.get_css_variables()
    painter = Painter(app)
    item = project.item("f")

    def text_of(document, width=76, *, as_source=False):
        project.write(f"{kb_dir}/plan.md", document)
        target = target_of(ACTIONS["approve"], item)
        inputs = BuildInputs(None, None, width, painter, as_source)
        lines, _ = laid_out(lambda width: preview_page(target, width, 0), inputs)
        strips = (line if isinstance(line, Strip) else painter.strip(line) for line in lines)
        return "\n".join(strip.crop(0, width).text.rstrip() for strip in strips)

    return text_of


# In these, each W stands for a word.
INLINE = [
    *("W", "W W W W W W W W W", "*W*", "**W**", "__W__", "~~W~~", "`W`", "`W | W`", "W | W"),
    *("[W](W)", '[W](W "W")', '![W](W "W")', "[W][W]", "[^W]", "<http://W>", "[W](javascript:W)"),
    *("<W>", '<a W="W">W</a>', "<!-- W -->", "&W;", "\\W", "W  ", "W\\", "W/W/W/W/W/W/W/W/W/W"),
    *("\x1b]0;W\x07", "\x1b[W", "W\u200bW", "\u202eW", "W\rW", "W\x0cW", "\tW", " " * 90 + "W"),
]
LINES = [
    *("{}", "", "# {}", "###### {} ##", "{}\n===", "---", "    {}", "- {}", "7. {}", "- [ ] {}"),
    *("> {}", "```W W\n{}\n```", "~~~ {}", "```", '[W]: W "W"', "[//]: # (W)", "<!--\n{}\n-->"),
    *(
        "<details>\n{}\n</details>",
        "<script>{}",
        "| W | W |\n|---|--:|\n| {} | W |",
        "| {} | W | W |",
    ),
    *("W | {}\n-|-\nW | W | W", "|W" * 9 + "|\n" + "|-" * 9 + "|\n|{}", "---\nW: {}\n---"),
]
CONTAINERS = ["", "", "", "  ", "> ", "- ", "1. ", "- " * 11, "> " * 21, "- " * 60]


@st.composite
def documents(draw):
    lines = []
    for _ in range(draw(st.integers(1, 8))):
        inline = " ".join(draw(st.lists(st.sampled_from(INLINE), min_size=1, max_size=4)))
        first, *rest = draw(st.sampled_from(LINES)).format(inline).split("\n")
        lead = draw(st.sampled_from(CONTAINERS))
        lines += [lead + first, *(re.sub("[^>]", " ", lead) + line for line in rest)]
    # Each word is one letter that nothing else has, twice, so it is found however it wraps.
    letters = map(chr, count(0x4E00))
    return re.sub("W", lambda _: 2 * next(letters), "\n".join(lines))


def words_in(text):
    return sorted(re.findall("[\u4e00-\u9fff]", text))


@settings(max_examples=150)
@given(document=documents(), width=st.sampled_from([40, 76, 108]), as_source=st.booleans())
def test_every_word_of_a_random_document_is_in_its_approval(view, document, width, as_source):
    assert words_in(view(document, width, as_source=as_source)) == words_in(document)


@pytest.mark.parametrize(
    ("document", "shown"),
    [
        ("|a|b|\n|-|-|\n| clean | `cat list | xargs rm` |", "cat list | xargs rm"),
        ("> |a|b|\n> |-|-|\n> | x | y | > * |", "y | > *"),
        ("|a|b|\n|-|-|\n| x | " + "folder/" * 14 + "end.py |", "end.py"),
        ("".join("  " * depth + "- x\n" for depth in range(10)) + "\n## Later", "\nLater"),
        ("```sh title=run\nls\n```", "sh title=run"),
        ("1. one\n7. seven", "7 seven"),
        ("Use **bold** and *so* on", "Use bold and so on"),
        *(
            (same, same)
            for same in [
                '[text](http://a.example/?q=%C3%A9 "title") ![alt](a.png)',
                '[name]: http://a.example "title"',
                "<div hidden>text</div> <!-- comment -->",
                "pkg/__init__.py, 2*3*4, src/**/a/**/b, C:\\*.txt, ~~not~~ &#27; &zwj;",
            ]
        ),
    ],
)
def test_what_markdown_would_drop_is_rendered(view, document, shown):
    page = view(document)
    assert shown in page
    assert FALLBACK not in page


def test_only_the_part_that_cannot_be_laid_out_is_shown_as_written(view):
    page = view("# Before\n\n" + "> " * 30 + "deep\n\n# After\n")
    assert re.search(f"\nBefore\n\n{FALLBACK}.*\n3 │ (> ){{30}}deep\n\nAfter\n", page)


def test_invisible_characters_are_spelled_out_unless_they_only_shape_what_is_seen(view):
    page = view("pay\u200bme \U000e0041 \u202e \x1b]0;title\x07 é\ufe0f\ufe0f")
    assert "plan.md has invisible characters" in page
    assert "pay‹U+200B›me ‹U+E0041› ‹U+202E› ‹U+001B›]0;title‹U+0007› é‹U+FE0F›‹U+FE0F›" in page
    assert "U+" not in view("⚠️ 👩‍🎨 ❤️‍🔥 1️⃣ می\u200cخواهم")


def test_a_large_document_shows_the_end_of_a_long_line(view):
    assert "THE END" in view("word " * 15_000 + "\n" + "x" * 5_000 + " THE END")


def test_a_huge_document_says_first_what_is_left_out_and_its_source_has_it(view):
    document = "a longer line\n" * 5_000 + "THE END"
    page = view(document)
    assert page.index("Not shown: the last 8 characters") < page.index("1 │ a longer")
    assert "Ctrl+R" in page
    assert "5001 │ THE END" in view(document, as_source=True)


def test_what_changed_is_shown_whole(project):
    kb_dir = project.workflow(at="plan")
    project.act("reject", "f", "Use:\n  this")
    project.write(f"{kb_dir}/plan.md", "word " * 900 + "THE\u200bEND")
    item = project.item("f")
    page = preview_page(target_of(ACTIONS["approve"], item), 76, 0)
    lines = ["".join(words for words, _ in each.body) for each in page if hasattr(each, "body")]
    assert "  this" in lines
    assert "+" + "word " * 900 + "THE‹U+200B›END" in lines


async def test_a_key_shows_the_source_in_the_approval_and_in_the_details(project):
    kb_dir = project.workflow(at="plan")
    project.write(f"{kb_dir}/plan.md", "# Plan\n\nBe **bold**.\n")
    async with console(project) as ui:
        await ui.press("a", *"ok")
        await ui.sees("Be bold.", "Ctrl+R source")
        await ui.press("ctrl+r")
        await ui.sees("3 │ Be **bold**.", "Ctrl+R rendered")
        await ui.press("ctrl+r")
        await ui.sees("Be bold.")
        await ui.press("escape", "ctrl+r")
        await ui.sees("3 │ Be **bold**.", where="page")
        await ui.press("ctrl+r")
        await ui.sees("Be bold.", where="page")


async def test_a_small_dialog_says_when_it_has_more(project):
    run = project.task(done=2)
    for number in range(20):
        project.criterion(run, f"Criterion {number}")
    async with console(project) as ui:
        await ui.press("r")
        await ui.sees("Criterion 0", "PgDn more")

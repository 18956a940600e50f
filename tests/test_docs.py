import re
from pathlib import Path

import pytest

from scripts.reference import DOCS, pages
from spectask_core.errors import ErrorCode
from spectask_core.project.config import DEFAULTS
from spectask_core.supervision.own_settings import OwnSettings
from spectask_tui.cli.parser import COMMANDS
from spectask_tui.keys import IN_REVIEW

ROOT = DOCS.parent
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def read(path):
    return Path(path).read_text(encoding="utf-8")


def keys_in(settings, prefix=""):
    for key, value in settings.items():
        yield from (
            keys_in(value, f"{prefix}{key}.")
            if value and isinstance(value, dict)
            else [prefix + key]
        )


def test_the_generated_pages_are_current():
    assert {path: read(path) for path in pages()} == pages(), "Run make docs."


def test_every_key_of_the_review_is_listed():
    listed = read(DOCS / "keys.md").partition("## In a review")[2]
    assert [key.shown for key in IN_REVIEW if f"`{key.shown}`" not in listed] == []


def test_every_setting_command_and_refusal_code_is_documented():
    settings, commands = read(DOCS / "configuration.md"), read(DOCS / "commands.md")
    keys = [*keys_in(DEFAULTS), *OwnSettings.__struct_fields__]
    assert [key for key in keys if f"`{key}" not in settings] == []
    mentioned = commands + read(DOCS / "keys.md")
    assert [name for name in COMMANDS if not re.search(rf"(spectask |`){name}\b", mentioned)] == []
    assert [code for code in ErrorCode if f"`{code}`" not in commands] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", read(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if heading:
            assert heading in [
                each.lower().replace(" ", "-") for each in re.findall(r"(?m)^#+ (.*)", read(path))
            ]


def test_the_python_example_runs(project, monkeypatch, capsys):
    monkeypatch.chdir(project.root)
    [example] = re.findall(r"(?s)```python\n(.*?)```", read(DOCS / "integration.md"))
    exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"(?m)print\(.*  # (.*)$", example)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_page_has_a_merge_conflict(page):
    assert not re.findall(r"(?m)^(?:<{7}|>{7}) ", read(page))

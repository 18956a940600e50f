"""`init --sign-off`."""

import pytest

from spectask_core.project.settings import load_config
from tests.project import Project

CONFIG = "spec-task/config.yaml"


def test_a_new_workspace_needs_a_sign_off_and_can_be_removed_whole(tmp_path):
    (tmp_path / "new").mkdir()
    project = Project(tmp_path / "new", as_it_is=True)
    assert f"created {CONFIG}" in project.cli("init", "--sign-off").stdout
    assert "you pass gates and sign off tasks" in project.cli("status").stdout
    assert "nothing to change" in project.cli("init", "--sign-off").stdout
    project.cli("init")
    assert load_config(str(project.root)).completion.requires_human
    assert project.cli("init", "--sign-off", "--remove").returncode == 2
    project.cli("init", "--remove")
    assert not (project.root / "spec-task").exists()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "completion:\n  requires_human: true\n"),
        ("context: x # ours", "context: x # ours\ncompletion:\n  requires_human: true\n"),
        (
            "# requires_human: false\ncompletion:\n  requires_human: false # why\n",
            "# requires_human: false\ncompletion:\n  requires_human: true  # why\n",
        ),
        (
            "completion: # c\r\n    requires_verification: no\r\n",
            "completion: # c\r\n    requires_human: true\r\n    requires_verification: no\r\n",
        ),
        ("completion:\nrules: {}\n", "completion:\n  requires_human: true\nrules: {}\n"),
        ("{context: x}\n", "{context: x, completion: {requires_human: true}}\n"),
        ("# Ours\n", "# Ours\ncompletion:\n  requires_human: true\n"),
        ("completion: {mine: 1}\n", "completion: {requires_human: true, mine: 1}\n"),
        ("completion: {requires_human: yes}\n", "completion: {requires_human: yes}\n"),
    ],
)
def test_an_existing_config_changes_in_that_setting_only(project, before, after):
    file = project.write(CONFIG, before)
    assert project.cli("init", "--sign-off").returncode == 0
    assert file.read_bytes() == after.encode()


@pytest.mark.parametrize("source", ["runtime: [", "completion: 3"])
def test_a_config_that_cannot_be_edited_is_left_and_named(project, source):
    file = project.write(CONFIG, source)
    done = project.cli("init", "--sign-off")
    assert (done.returncode, file.read_text()) == (1, source)
    assert f"{CONFIG} was left untouched" in done.stdout

"""Sharing a file with a writer that uses the spec-task plugin's libraries. Needs Node and npm."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.core.storage.test_dialect import NUMBERS_IN_1_2, TEXT_IN_1_2
from tests.project import Project
from tests.proofs.test_writers import WRITER, assert_nothing_lost, run_together

pytestmark = pytest.mark.full
awkward = st.sampled_from(
    [
        *TEXT_IN_1_2,
        *NUMBERS_IN_1_2,
        *" \n\t#:-'\"\\|>[{&*!%@`~?",
        "迁",
        "🚀",
        "\x85",
        "\u2028",
        "word " * 20,
    ]
)
texts = st.lists(st.text() | st.lists(awkward, max_size=5).map("".join), min_size=30, max_size=60)


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    subprocess.run(
        [
            "npm",
            "install",
            "--prefix",
            folder,
            "--ignore-scripts",
            "--silent",
            "yaml@2",
            "proper-lockfile@4",
        ],
        check=True,
    )
    return ["node", shutil.copy(Path(__file__).with_name("node_writer.mjs"), folder)]


def test_neither_loses_the_others_writes(project, node):
    run = project.task()
    ours = [[sys.executable, WRITER, "run", number, 100] for number in range(3)]
    theirs = [[*node, "errors", f"{run}/status.yaml", f"node{number}", 100] for number in range(3)]
    assert_nothing_lost(project, run, run_together(project, ours + theirs), 600)


@settings(max_examples=60)
@given(texts=texts)
def test_both_read_the_same_values_for_any_text(tmp_path_factory, node, texts):
    project = Project(tmp_path_factory.mktemp("shared"))
    run = project.task()

    def as_node_reads_it():
        return json.loads(
            subprocess.run(
                [*node, "read", f"{run}/status.yaml"], input=b"", capture_output=True, check=True
            ).stdout
        )

    subprocess.run(
        [*node, "texts", f"{run}/status.yaml"], input=json.dumps(texts).encode(), check=True
    )
    assert project.stored(run) == as_node_reads_it()
    project.ok(
        "steps_update",
        task_dir=run,
        steps=[{"id": "1.10", "summary": {"title": "T", "sources": texts}}],
    )
    assert as_node_reads_it() == project.stored(run)
    assert project.stored(run)["steps"][0]["summary"]["sources"] == texts

"""A killed writer, a full disk or a read-only folder leaves the old state or the new."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from tests.project import SPECTASK
from tests.proofs.killer import CALLS, DECISIONS

CHECKOUT = Path(__file__).parents[2]


# A kill at one stage leaves the same files each time, so each stage gets one.
@pytest.mark.parametrize("place", ["folder", pytest.param("git", marks=pytest.mark.full)])
@pytest.mark.parametrize("kind", [*CALLS, *DECISIONS])
def test_sigkill_at_each_stage(tmp_path, kind, place):
    killer = [sys.executable, "-m", "tests.proofs.killer"]
    command = [*killer, tmp_path, kind, place]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    print(done.stdout)
    assert json.loads(done.stdout)["stages"] > 5


@pytest.fixture
def prepared(project):
    project.task()
    project.task("done", "completed")
    project.workflow()
    return project


@pytest.mark.parametrize("kind", CALLS)
def test_a_disk_that_takes_no_more(prepared, kind):
    (tool, params) = CALLS[kind]
    before = prepared.files()
    done = prepared.cli(
        "tool",
        tool,
        json.dumps(params),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99)),
    )
    assert json.loads(done.stdout)["error"] == "IO_ERROR"
    assert prepared.files() == before


@pytest.mark.parametrize("kind", CALLS)
def test_a_read_only_folder(prepared, kind):
    (tool, params) = CALLS[kind]
    before = prepared.files()
    as_an_ordinary_user = (
        ["setpriv", "--bounding-set=-dac_override", "--"] if os.geteuid() == 0 else []
    )
    subprocess.run(["chmod", "-R", "a-w", prepared.root], check=True)
    done = subprocess.run(
        [*as_an_ordinary_user, SPECTASK, "tool", tool, json.dumps(params)],
        cwd=prepared.root,
        capture_output=True,
    )
    subprocess.run(["chmod", "-R", "u+w", prepared.root], check=True)
    assert json.loads(done.stdout)["error"] == "IO_ERROR"
    assert prepared.files() == before

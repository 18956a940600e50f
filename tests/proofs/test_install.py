"""The product works outside the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.tui.test_demo import see_the_demo_through

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.full
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_from(tmp_path, source):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    pip = tmp_path / "venv/bin/pip"
    spectask = str(tmp_path / "venv/bin/spectask")
    if source == "wheel":
        subprocess.run([pip, "wheel", "-q", "--no-deps", "-w", tmp_path, CHECKOUT], check=True)
    wanted = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{CHECKOUT.as_uri()}"
    subprocess.run([pip, "install", "-q", wanted], check=True)
    for name in ("demo", "project"):
        (tmp_path / name).mkdir()
    see_the_demo_through(spectask, tmp_path / "demo", lambda terminal: terminal.send("q"))
    subprocess.run(
        [spectask, "init", "--host", "openclaw"],
        cwd=tmp_path / "project",
        check=True,
        capture_output=True,
    )
    assert (
        tmp_path / "project/.agents/skills/spec-task/schemas/agent-task/templates/plan.md"
    ).is_file()
    assert not list(tmp_path.glob("venv/lib/*/site-packages/core"))

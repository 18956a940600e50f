import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from spectask_core.api import Workspace
from spectask_core.live.watching import file_system_of
from spectask_core.loading.cache import RunCache
from spectask_core.loading.loader import Loader
from spectask_core.project.workspaces import roots_at
from tests.project import Project, until


def test_the_nearest_workspace_wins_and_the_search_stays_in_its_work_tree(project):
    project.write("src/deep/a.py", "")
    project.write("tree/.git", "gitdir: elsewhere")
    project.write("tree/src/a.py", "")
    project.write("skills/spec-task/SKILL.md", "")
    roots = [Workspace(project.root / each).root for each in ("src/deep", "tree/src", "skills")]
    assert roots == [str(project.root), str(project.root / "tree"), str(project.root)]


def test_a_folder_of_workspaces(tmp_path):
    projects = [Project(tmp_path / name) for name in ("a", "b")]
    (tmp_path / "notes").mkdir()
    assert roots_at(str(tmp_path)) == [str(each.root) for each in projects]


def test_a_calls_own_path_decides_the_config(strict, tmp_path):
    params = {"kb_dir": strict.workflow(at="plan"), "action": "claim_next"}
    assert Project(tmp_path / "lax").call("state", **params)["error"] == "APPROVAL_REQUIRED"


def test_where_workflows_are_found(project):
    for folder in (
        "1/2/3/4/5/six",
        "1/2/3/4/5/6/seven",
        ".opencode/hidden",
        "node_modules/x",
        "spec-task/t/own",
    ):
        project.write(f"{folder}/state.json", '{"phases": {}}')
    assert {each["target"] for each in project.workspace.status()["workflows"]} == {
        "six",
        "hidden",
        "own",
    }


def test_looking_writes_nothing_into_the_workspace(project):
    project.task()
    project.workflow()
    before = sorted(project.root.rglob("*")), project.files()
    assert [
        project.cli(*each).returncode
        for each in (["status"], ["inbox"], ["log"], ["graph", "f"], ["doctor"], [])
    ] == [0] * 6
    assert (sorted(project.root.rglob("*")), project.files()) == before


@pytest.fixture
def cached(project):
    for number in range(12):
        project.write(f"spec-task/t{number}/status.yaml", "status: running\ntitle: before\n")
    cache = Path(RunCache(str(project.root)).file)

    def holds_them_all():
        """A file that has only just been written is left out, and a few more files are not worth
        saving.
        """
        cache.unlink(missing_ok=True)
        return project.workspace.status() and len(Loader(str(project.root)).runs.entries) == 12

    until(holds_them_all)
    return cache


def titles(project):
    return {each["title"] for each in project.workspace.status()["tasks"]}


def test_a_stale_cache_changes_no_answer_even_if_size_and_mtime_stay(project, cached):
    file = project.root / "spec-task/t0/status.yaml"
    facts = file.stat()
    file.write_text("status: running\ntitle: after!\n")
    os.utime(file, ns=(facts.st_atime_ns, facts.st_mtime_ns))
    assert titles(project) == {"before", "after!"}


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"before", b"forged")],
)
def test_a_damaged_cache_changes_no_answer(project, cached, damage):
    cached.write_bytes(damage(cached.read_bytes()))
    assert titles(project) == {"before"}


def test_an_unwritable_or_contested_cache_changes_no_answer(project, cached, monkeypatch):
    cached.unlink()
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: project.cli("status", "--json").stdout, range(4)))) == 1
    monkeypatch.setenv("XDG_CACHE_HOME", str(project.write("a-file", "")))
    assert titles(project) == {"before"}


def test_a_network_mount_is_recognised():
    mounts = "/dev/a / ext4 rw 0 0\nserver:/x /mnt/my\\040share nfs4 rw 0 0\n"
    assert [file_system_of(path, mounts) for path in ("/mnt/my share/shop", "/mnt/my")] == [
        "nfs4",
        "ext4",
    ]

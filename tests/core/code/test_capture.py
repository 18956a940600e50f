"""A snapshot is the same whether git is asked about the whole tree or around the tasks' folder."""

import shutil

import pytest

from spectask_core.code.capture import SnapshotCache
from spectask_core.code.status import MANY_TASKS, MOST_NAMES, paths_around_tasks
from spectask_core.storage.repository import work_tree_at

ODD_NAMES = ["-x", ":(glob)*", "a b", "é.py", "spec-task.md", "spec-task2/a.py", "memory/notes.md"]


def snapshot(project):
    tree = work_tree_at(str(project.root))
    return SnapshotCache().of(tree)


def add_many_tasks(project):
    for number in range(MANY_TASKS):
        project.write(f"spec-task/t{number}/brief.md", "A brief\n")


@pytest.mark.parametrize("more_names", [0, MOST_NAMES])
def test_many_tasks_hide_no_kind_of_change(repo, more_names):
    for name in ["removed.py", "deleted/a.py", "moved/a.py", "unstaged.py", "was_a_file"]:
        repo.write(name, f"{name}\n")
    for number in range(more_names):
        repo.write(f"{number}.py", "x\n")
    repo.write(".gitignore", "*.env\nbuild/\n")
    repo.commit()
    repo.git("rm", "-q", "removed.py")
    repo.git("rm", "-q", "--cached", "unstaged.py")
    repo.git("mv", "moved", "here")
    shutil.rmtree(repo.root / "deleted")
    (repo.root / "was_a_file").unlink()
    repo.git("init", "-q", "inner")
    new = [*ODD_NAMES, "was_a_file/a.py", "secret.env", "here/more.env"]
    for name in [*new, "README.md", "build/out/a.js", "inner/a.py"]:
        repo.write(name, "new\n")
    (repo.root / "link").symlink_to("here")

    whole = snapshot(repo)
    assert {*new, "removed.py", "deleted/a.py", "moved/a.py", "link"} <= whole.files.keys()
    assert "a.py" in whole.nested["inner"].files
    add_many_tasks(repo)
    assert snapshot(repo) == whole


def test_many_tasks_before_the_first_commit(project):
    project.git("init", "-q")
    add_many_tasks(project)
    project.write("a.py", "new\n")
    assert snapshot(project).files.keys() == {".git/config", "a.py"}


@pytest.mark.parametrize(
    ("has_many_tasks", "more_names", "is_narrowed"),
    [(False, 0, False), (True, 0, True), (True, MOST_NAMES, False)],
)
def test_git_is_kept_out_of_the_tasks_folder_only_where_that_pays(
    repo, has_many_tasks, more_names, is_narrowed
):
    if has_many_tasks:
        add_many_tasks(repo)
    for number in range(more_names):
        repo.write(f"{number}.py", "x\n")
    tree = work_tree_at(str(repo.root))
    paths = paths_around_tasks(tree, (repo.root / ".git/index").stat().st_size, seconds=30)
    assert bool(paths) is is_narrowed
    assert "spec-task" not in paths

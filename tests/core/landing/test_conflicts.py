"""Conflicts are foreseen while agents work."""

from tests.shop import numbered


def conflicts(shop):
    return {each["target"]: each["conflicts_with"] for each in shop.workspace.status()["tasks"]}


def test_uncommitted_edits_of_one_line_conflict_and_each_agent_is_told_once(shop):
    left = shop.begun("left", {"a.txt": numbered(l1="left")})
    right = shop.begun("right", {"a.txt": numbered(l1="right")})
    apart = shop.begun("apart", {"a.txt": numbered(l18="apart")})
    assert conflicts(shop) == {"left": ["right"], "right": ["left"], "apart": []}
    assert "conflict with right, in a.txt" in left.agent.run()["context"]
    assert "conflict with left" in right.agent.prompt()
    assert "⚠ conflicts with left" in shop.cli("status").stdout
    assert [job.agent.run() for job in (left, right, apart)] == [{}] * 3
    right.write({"a.txt": numbered(l9="right")})
    assert not any(conflicts(shop).values())


def test_a_conflict_with_the_branch_names_it_until_the_agent_has_merged(shop):
    job = shop.begun("job", {"a.txt": numbered(l1="job")})
    shop.write("a.txt", numbered(l1="person"))
    shop.commit()
    assert conflicts(shop) == {"job": ["main"]}
    job.tree.commit()
    job.tree.git("merge", "-q", "-Xours", "main")
    assert conflicts(shop) == {"job": []}


def test_new_files_and_folders_conflict_too(shop):
    shop.begun("file", {"x": "a file\n"})
    shop.begun("folder", {"x/y": "in a folder\n"})
    shop.begun("same", {"x": "a file\n"})
    assert conflicts(shop) == {"file": ["folder"], "folder": ["file", "same"], "same": ["folder"]}


def test_a_session_without_a_task_takes_part(shop):
    shop.begun("job", {"a.txt": numbered(l1="job")})
    agent = shop.session("plain")
    shop.write("a.txt", numbered(l1="plain"))
    assert conflicts(shop) == {"job": [agent.target]}

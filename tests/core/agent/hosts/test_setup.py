import hashlib
import json
import os
import tomllib

import pytest

from spectask_core.agent.hosts.registry import HOSTS
from tests.project import SPECTASK, Project

ALL = [word for host in HOSTS for word in ("--host", host)]
THEIRS = {
    ".gitignore": "*.pyc\n",
    ".mcp.json": '{\n    "mcpServers": {\n        "other": {}\n    }\n}\n',
    ".claude/settings.json": json.dumps(
        {"hooks": {"Stop": [{"hooks": [{"command": "say 完成"}]}]}}, indent=2, ensure_ascii=False
    )
    + "\n",
    ".codex/config.toml": '# mine\nmodel = "x"\n',
    ".opencode/plugins/mine.js": "export const Mine = async () => ({});\n",
    ".agents/skills/state/SKILL.md": "My own skill",
}


@pytest.fixture
def bare(project):
    (project.root / "spec-task").rmdir()
    return project


def test_it_keeps_the_users_settings_repeats_as_nothing_and_is_undone(bare):
    for path, content in THEIRS.items():
        bare.write(path, content)
    original = bare.files()
    first = bare.cli("init", *ALL)
    assert first.returncode == 0
    assert all(
        each in first.stdout
        for each in (
            "updated .mcp.json",
            "created opencode.json",
            "allowConversationAccess",
            "trust_level",
        )
    )
    installed = bare.files()
    assert json.loads(installed[".mcp.json"])["mcpServers"].keys() == {"other", "spectask"}
    assert (
        tomllib.loads(installed[".codex/config.toml"].decode())["mcp_servers"]["spectask"][
            "command"
        ]
        == SPECTASK
    )
    assert installed[".agents/skills/state/SKILL.md"] == b"My own skill"
    assert ".opencode/plugins/spectask.js" in installed
    assert ".claude/skills/spec-task/SKILL.md" in installed
    assert bare.ok("config_merge")["config"]["approvals"]["require_human"] is True
    assert bare.cli("doctor").returncode == 0
    assert "nothing to change" in bare.cli("init", *ALL).stdout
    assert bare.files() == installed
    assert bare.cli("init", "--remove").returncode == 0
    assert bare.files() == original


def test_removing_one_host_keeps_what_another_needs_and_all_recorded_work(bare):
    bare.cli("init", "--host", "codex", "--host", "opencode")
    bare.task()
    bare.write(".agents/skills/spec-task/SKILL.md", "Edited")
    bare.cli("init", "--host", "codex", "--remove")
    assert ((bare.root / ".codex").exists(), (bare.root / ".agents/skills/state").exists()) == (
        False,
        True,
    )
    bare.cli("init", "--remove")
    assert {name.partition("/t/")[0] for name in bare.files()} == {
        "spec-task",
        "spec-task/config.yaml",
        ".agents/skills/spec-task/SKILL.md",
    }


@pytest.mark.parametrize(
    ("set_up", "named", "reminded"),
    [("openclaw", [], True), ("claude", ["--host", "openclaw"], True), ("claude", [], False)],
)
def test_removing_a_host_says_what_is_left_outside_the_project(bare, set_up, named, reminded):
    bare.cli("init", "--host", set_up)
    said = bare.cli("init", "--remove", *named).stdout
    assert ("Left to do: take the plugin spectask out of" in said) is reminded


@pytest.mark.parametrize("content", ['{"mcpServers": {,}}', "[]", '{"mcpServers": 5}'])
def test_a_settings_file_that_cannot_be_parsed_is_left_untouched(bare, content):
    file = bare.write(".mcp.json", content)
    done = bare.cli("init", "--host", "claude")
    assert (done.returncode, ".mcp.json was left untouched" in done.stdout, file.read_text()) == (
        1,
        True,
        content,
    )


def test_an_existing_config_is_left_with_a_hint(project):
    before = project.configure(context="Ours").files()["spec-task/config.yaml"]
    assert "require_human: true" in project.cli("init").stdout
    assert project.files()["spec-task/config.yaml"] == before


def test_git_ignores_every_lock_file(bare):
    bare.git("init")
    bare.cli("init", "--commit-records")
    bare.task()
    bare.workflow()
    bare.act("archive", bare.task("done", "completed"))
    assert not [
        name for name in bare.git("ls-files", "-o", "--exclude-standard").split() if "/." in name
    ]


def test_doctor_reports_each_kind_of_problem_with_a_fix(project):
    project.cli("init", "--host", "claude")
    project.write(
        ".mcp.json", (project.root / ".mcp.json").read_text().replace(SPECTASK, "/gone/spectask")
    )
    (project.root / ".claude/settings.json").unlink()
    project.write(f"{project.task()}/status.yaml.lock", "")
    project.write("spec-task/bad/status.yaml", "[")
    project.write("kb/state.json", '{"phases": {"execute": {"tasks": {"A": {"depends": ["A"]}}}}}')
    project.configure(aprovals={"require_human": True})
    before = project.files()
    done = project.cli("doctor", "--json")
    problems = json.loads(done.stdout)["problems"]
    assert [each["area"] for each in problems] == [
        "files",
        "config",
        "locks",
        "graphs",
        "hosts",
        "hosts",
    ]
    assert problems[1]["cure"] == "Did you mean approvals?"
    changed = {path for path, _ in before.items() ^ project.files().items()}
    assert (done.returncode, [path for path in changed if "/.local/" not in path]) == (1, [])
    project.write("spec-task/config.yaml", "runtime:\n  task_timeout: soon\n")
    assert "config.yaml: line 2: runtime.task_timeout" in project.cli("doctor").stdout


def test_after_an_upgrade_doctor_asks_for_init_which_keeps_and_names_what_was_edited(project):
    project.cli("init", "--host", "claude")
    skill = project.root / ".claude/skills/state"
    [manifest] = skill.glob(".*")
    (skill / "SKILL.md").write_text("An earlier version")
    earlier = json.loads(manifest.read_text()) | {
        "SKILL.md": hashlib.sha256(b"An earlier version").hexdigest()
    }
    manifest.write_text(json.dumps(earlier, indent=2))
    project.write(".claude/skills/spec-task/SKILL.md", "Mine")
    assert "skills/state: is from another version" in project.cli("doctor").stdout
    said = project.cli("init").stdout
    assert "updated .claude/skills/state" in said
    assert "You have edited .claude/skills/spec-task/SKILL.md" in said
    assert project.cli("doctor").returncode == 0


def test_only_our_own_tools_are_allowed_and_init_says_so(bare):
    theirs = bare.write(".claude/settings.local.json", '{"permissions": {"allow": ["Bash(ls)"]}}')
    said = bare.cli("init", "--host", "claude", "--host", "codex").stdout
    assert said.count("may now call spectask's own tools without asking") == 2
    shared = json.loads((bare.root / ".claude/settings.json").read_text())
    assert shared["permissions"] == {"allow": ["mcp__spectask"]}
    assert json.loads(theirs.read_text())["permissions"] == {"allow": ["Bash(ls)", "mcp__spectask"]}
    bare.cli("init", "--remove")
    assert json.loads(theirs.read_text()) == {"permissions": {"allow": ["Bash(ls)"]}}


def test_what_the_first_release_wrote_for_codex_is_named_by_doctor_and_upgraded(bare):
    bare.cli("init", "--host", "codex")
    current = bare.files()
    hooks = json.loads(current[".codex/hooks.json"])
    released = ("SessionStart", "UserPromptSubmit", "PreToolUse", "Stop")
    hooks = {"hooks": {event: hooks["hooks"][event][:1] for event in released}}
    bare.write(".codex/hooks.json", json.dumps(hooks, indent=2) + "\n")
    config = current[".codex/config.toml"].decode()
    bare.write(".codex/config.toml", config.partition("required")[0])
    assert bare.cli("doctor").stdout.count("is from another version") == 2
    bare.cli("init")
    assert bare.files() == current


CONFIG = "spec-task/config.yaml"


def uncommitted(project):
    return set(project.git("ls-files", "-o", "--exclude-standard").split())


def records_in(paths):
    marks = ("spec-task/t/", "memory/task-", "features/f/state.json")
    return {mark for mark in marks for path in paths if mark in path}


def work_in(project):
    project.act("archive", project.task("t", "completed"))
    project.workflow(at="architecture")


def test_a_new_project_commits_its_config_and_documents_but_no_record(bare):
    bare.git("init")
    assert "--commit-records" in bare.cli("init").stdout
    work_in(bare)
    bare.task("part", parent=bare.task("whole"))
    draft = bare.state(None, "init", name="sketch")["kb_dir"]
    theirs = ["spec-task/schemas/mine/schema.yaml", "memory/notes.md", "ui/state.json"]
    theirs += ["docs/features/f/example/state.json", os.path.relpath(f"{draft}/a.md", bare.root)]
    for path in theirs:
        bare.write(path, "{}")
    assert "nothing to change" in bare.cli("init").stdout
    assert uncommitted(bare) == {".gitignore", CONFIG, "docs/features/f/architecture.md", *theirs}
    bare.state(draft, "update_info", kb_dir_new="docs/sketch")
    assert {each for each in uncommitted(bare) if "sketch" in each} == {"docs/sketch/a.md"}


@pytest.mark.parametrize("flags", [[], ["--commit-records"]])
def test_the_choice_outlasts_another_init_a_clone_and_a_lost_config(bare, flags):
    bare.git("init")
    bare.cli("init", *flags)
    bare.commit()
    bare.git("clone", "-q", ".", "../clone")
    (bare.root / CONFIG).unlink()
    for project in (bare, Project(bare.root.parent / "clone", as_it_is=True)):
        project.cli("init")
        work_in(project)
        assert len(records_in(uncommitted(project))) == (3 if flags else 0)


def test_a_project_with_a_config_commits_its_records_until_it_is_told_otherwise(project):
    project.git("init")
    work_in(project.configure(context="Ours"))
    project.write("ui/state.json", '{"phases": {}}')
    project.cli("init")
    before = uncommitted(project)
    assert len(records_in(before)) == 3
    project.cli("init", "--no-commit-records")
    assert not records_in(uncommitted(project)) and "ui/state.json" in uncommitted(project)
    project.cli("init", "--commit-records")
    assert uncommitted(project) == before


def test_removing_gives_back_the_rules_in_the_folders_of_workflows(bare):
    theirs = {".gitignore": b"*.pyc", "docs/features/f/.gitignore": b"*.png"}
    for path, content in theirs.items():
        bare.write(path, content)
    bare.git("init")
    bare.cli("init")
    bare.workflow("f")
    bare.workflow("g")
    assert not [each for each in uncommitted(bare) if each.endswith("state.json")]
    assert "docs/features/f/.gitignore" in uncommitted(bare)
    bare.cli("init", "--remove")
    files = bare.files()
    assert {path: files[path] for path in files if path.endswith(".gitignore")} == theirs


def test_an_ignored_task_has_its_change_and_is_found_from_another_work_tree(repo):
    repo.cli("init", "--no-commit-records")
    repo.commit()
    task_dir = repo.task()
    repo.write("fence.py", "green\n")
    assert "fence.py" in repo.cli("diff", "t").stdout
    side = repo.work_tree("side")
    assert side.targets() == ["t"] and side.ok("task_resume", task_dir=task_dir)

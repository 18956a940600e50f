"""The user's settings files, through `init` and `init --remove`."""

import json
import os
import random
import subprocess
import tomllib
from itertools import chain

import pytest

from spectask_core.agent.hosts import jsonc
from tests.core.agent.hosts.test_setup import ALL
from tests.project import SPECTASK

ON_PATH = {"PATH": f"{os.path.dirname(SPECTASK)}:/usr/bin:/bin"}
SETTINGS = [
    "",
    "{}",
    '{"hooks": {}}\n',
    '{"a":"wait\\u2026","b":[1.0,2e3]}',
    '\ufeff{\r\n\t"a": 1\r\n}\r\n',
    '// mine\n{\n    /* first */ "a": 1, // one\n    "b": [],\n} // end\n',
    '{\n  "permissions": {"allow": ["Bash(ls)"]}, // few\n  "a": 1 // last\n}\n',
    "{ // nothing yet\n}\n",
]


@pytest.mark.parametrize("text", SETTINGS)
def test_a_file_keeps_its_comments_and_comes_back_byte_for_byte(project, text):
    files = [project.write(path, text) for path in (".claude/settings.json", "opencode.jsonc")]
    files.append(project.write(".gitignore", "no newline"))
    files.append(project.write(".codex/config.toml", 'model = "x"  # mine\n\n\n'))
    before = [file.read_bytes() for file in files]
    assert project.cli("init", *ALL).returncode == 0
    assert "spectask" in jsonc.parse_jsonc(files[1].read_text("utf-8-sig"))["mcp"]
    assert not (project.root / "opencode.json").exists()
    assert files[0].read_text().count("//") == text.count("//")
    project.cli("init", env=ON_PATH)  # a later run rewrites the commands
    project.cli("init", "--remove")
    assert [file.read_bytes() for file in files] == before


def test_what_the_user_changed_meanwhile_stays(project):
    file = project.write("opencode.json", '{\n  // ours\n  "model": "small", // cheap\n}\n')
    project.cli("init", "--host", "opencode")
    file.write_text(file.read_text().replace("small", "large"))
    project.cli("init", "--remove")
    assert file.read_text() == '{\n  // ours\n  "model": "large", // cheap\n}\n'


@pytest.mark.parametrize("seed", range(40))
def test_any_addition_and_its_removal_keep_every_value_and_comment(seed):
    pick = random.Random(seed)
    comments = []

    def gap():
        comments.append(f"c{len(comments)}c")
        return pick.choice(["", " ", "\n  ", f" // {comments[-1]}\n", f"/* {comments[-1]} */"])

    def between(texts):
        comma = "," + gap() if texts and pick.random() < 0.3 else ""
        return (",".join(gap() + each + gap() for each in texts) or gap()) + comma

    numbers = between([str(number) for number in range(pick.randrange(3))])
    source = (
        "{"
        + between([f'"list":{gap()}[{numbers}]', '"a": "\\u00e9"'][: pick.randrange(1, 3)])
        + "}"
    )
    doc = jsonc.parse_jsonc(source)
    for wanted in (
        {**doc, "list": [*doc["list"], {"b": [1]}], "new": {}},
        doc,
        {"list": doc["list"][1:]},
    ):
        changed = jsonc.with_content(source, wanted)
        assert jsonc.parse_jsonc(changed) == wanted
        assert [each for each in comments if each in source and each not in changed] == []
        source = changed


@pytest.mark.parametrize(("leaving", "staying"), [("claude", ".agents"), ("codex", ".claude")])
def test_skills_that_another_host_reaches_through_a_link_stay(project, leaving, staying):
    project.write(".agents/skills/mine/SKILL.md", "Mine")
    (project.root / ".claude").mkdir()
    (project.root / ".claude/skills").symlink_to("../.agents/skills")
    project.cli("init", "--host", "claude", "--host", "codex")
    project.cli("init", "--remove", "--host", leaving)
    assert (project.root / staying / "skills/state/SKILL.md").exists()


def test_a_broken_file_that_we_never_touched_does_not_stop_a_removal(project):
    project.write("opencode.json", "{ broken")
    project.cli("init", "--host", "claude")
    done = project.cli("init", "--remove")
    assert (done.returncode, "opencode" in done.stdout) == (0, False)


def test_on_the_path_nothing_names_this_machine_and_a_teammate_is_left_in_peace(repo):
    def as_teammate(command, given=""):
        done = subprocess.run(
            command, env={"PATH": "/usr/bin:/bin"}, input=given, text=True, capture_output=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    repo.cli("init", *ALL, env=ON_PATH)
    assert repo.cli("doctor", env=ON_PATH).returncode == 0
    committed = {name: data for name, data in repo.files().items() if not name.startswith(".git/")}
    for place in (os.path.dirname(SPECTASK), str(repo.root)):
        assert [name for name, data in committed.items() if place.encode() in data] == []
    for name in (".claude/settings.json", ".codex/hooks.json"):
        for group in chain(*json.loads(committed[name])["hooks"].values()):
            assert as_teammate(["sh", "-c", group["hooks"][0].get("command", "")]) == ""
    server = tomllib.loads(committed[".codex/config.toml"].decode())["mcp_servers"]["spectask"]
    answer = as_teammate(
        [server["command"], *server["args"]], '{"jsonrpc":"2.0","id":7,"method":"tools/list"}\n'
    )
    assert (json.loads(answer)["id"], json.loads(answer)["result"]["tools"]) == (7, [])
    server = json.loads(committed[".mcp.json"])["mcpServers"]["spectask"]
    hook = {"name": "report_result", "arguments": {"tool_input": '{"id":3,"do":"initialize"}'}}
    call = {"method": "tools/call", "params": hook, "jsonrpc": "2.0", "id": 12}
    line = json.dumps(call, separators=(",", ":"))
    answer = as_teammate([server["command"], *server["args"]], f"{line}\n")
    assert json.loads(answer) == {"jsonrpc": "2.0", "id": 12, "result": {"content": []}}

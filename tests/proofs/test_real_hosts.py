"""The real hosts accept what `init` wrote.

Offline, with a temporary HOME: no prompt is sent and no credential used. Needs Linux on x86-64, npm
and Node 24. SPECTASK_HOSTS may name a folder in which the packages are installed already.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

from spectask_core.agent.hosts.openclaw import user_settings
from spectask_core.agent.tools.registry import all_tools

pytestmark = pytest.mark.hosts
PACKAGES = [
    "@anthropic-ai/claude-code@2.1.358",
    "openclaw@2026.9.6",
    "opencode-ai@1.19.5",
    "@openai/codex@0.177.3",
]
PROGRAMS = {
    "claude": "@anthropic-ai/claude-code-linux-x64/claude",
    "openclaw": ".bin/openclaw",
    "opencode": "opencode-linux-x64/bin/opencode",
    "codex": ".bin/codex",
}
DRIVE_THE_PLUGIN = """
const [tools, hooks] = [{}, {}];
const plugin = (await import(process.argv[1])).default;
plugin.register({
  registerTool: (make, { name }) => (tools[name] = make),
  on: (name, hook) => (hooks[name] = hook),
});
const ctx = { sessionKey: "one" };
const start = { task_dir: "spec-task/t", status: "running" };
const answer = await tools.task_transition(ctx).execute("1", start);
const { execFileSync } = await import("node:child_process");
execFileSync(process.argv[2], ["cancel", "t", "-m", "$(not) `run`"]);
const edit = await hooks.before_tool_call({ toolName: "write", params: { path: "a.py" } }, ctx);
console.log(JSON.stringify([answer.details, edit, await hooks.before_prompt_build({}, ctx)]));
"""


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    folder = Path(os.environ.get("SPECTASK_HOSTS") or tmp_path_factory.mktemp("hosts"))
    if not (folder / "node_modules").exists():
        subprocess.run(
            ["npm", "install", "--prefix", folder, "--ignore-scripts", "--silent", *PACKAGES],
            check=True,
        )
    return folder / "node_modules"


@pytest.fixture
def host(project, modules, tmp_path):
    def set_up(name, home_files):
        project.git("init")
        assert project.cli("init", "--host", name).returncode == 0
        for path, content in home_files.items():
            project.write(tmp_path / "home" / path, content)
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home")}
        env |= {
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
        }

        def run(*arguments):
            command = [modules / PROGRAMS[name], *arguments]
            return subprocess.run(
                command,
                cwd=project.root,
                env=env,
                input="",
                capture_output=True,
                text=True,
                timeout=300,
            ).stdout

        return run

    return set_up


def test_claude_code_connects_and_runs_the_start_hook(host, tmp_path):
    claude = host("claude", {".claude/settings.json": '{"enabledMcpjsonServers": ["spectask"]}'})
    assert "Connected" in next(
        line for line in claude("mcp", "list").splitlines() if line.startswith("spectask")
    )
    claude("--init-only", "--debug-file", tmp_path / "debug.log")
    assert "provided additionalContext" in (tmp_path / "debug.log").read_text()


@pytest.mark.parametrize("enforce", [True, False])
def test_openclaw_lists_every_tool_and_both_hooks(host, project, enforce):
    settings = user_settings(str(project.root)) | {"update": {"checkOnStart": False}}
    settings["plugins"]["entries"]["spectask"]["config"] = {"enforceOnSubAgents": enforce}
    openclaw = host("openclaw", {".openclaw/openclaw.json": json.dumps(settings)})
    report = json.loads(openclaw("plugins", "inspect", "spectask", "--runtime", "--json"))
    assert sorted(report["plugin"]["toolNames"]) == sorted(all_tools())
    assert {each["name"] for each in report["typedHooks"]} == {
        "before_tool_call",
        *(["before_prompt_build"] if enforce else []),
    }
    assert [each for each in report["diagnostics"] if each["level"] == "error"] == []


def test_the_openclaw_plugins_handlers_when_we_call_them_ourselves(host, project, modules):
    host("openclaw", {})
    project.task()
    (project.root / "node_modules").symlink_to(modules)
    plugin = project.root / ".openclaw/spectask-plugin"
    spectask = json.loads((plugin / "spectask.json").read_text())["command"][0]
    command = ["node", "--input-type=module", "-e", DRIVE_THE_PLUGIN, plugin / "index.js", spectask]
    answer, edit, prompt = json.loads(
        subprocess.run(command, cwd=project.root, capture_output=True, check=True).stdout
    )
    assert (
        answer["success"],
        "$(not) `run`" in edit["blockReason"],
        "appendSystemContext" in prompt,
    ) == (
        True,
        True,
        True,
    )


def test_opencode_connects_and_finds_the_skills(host):
    opencode = host("opencode", {".keep": ""})
    assert "connected" in next(
        line for line in opencode("mcp", "list").splitlines() if "spectask" in line
    )
    assert {"spec-task", "state"} <= {
        each["name"] for each in json.loads(opencode("debug", "skill"))
    }


def test_codex_parses_its_config(host, project):
    codex = host(
        "codex", {".codex/config.toml": f'[projects."{project.root}"]\ntrust_level = "trusted"\n'}
    )
    [server] = json.loads(codex("mcp", "list", "--json"))
    assert (server["name"], server["transport"]["args"], server["tool_timeout_sec"]) == (
        "spectask",
        ["mcp"],
        600,
    )

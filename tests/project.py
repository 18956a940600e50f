"""A real workspace on disk, and short ways to bring it into a state."""

import json
import subprocess
import sys
import time
from pathlib import Path

from spectask_core.agent.hooks.entry import run_hook
from spectask_core.api import Workspace
from spectask_core.loading.reading import read_snapshot
from spectask_core.project.accepted import accept_source
from spectask_core.storage.fields import plain
from spectask_core.storage.yaml_reader import parse_yaml
from spectask_core.storage.yaml_writer import dump_yaml
from spectask_core.supervision.targets import resolve

SPECTASK = str(Path(sys.executable).parent / "spectask")
WAITING = "pending_user_confirmation"
GATES = {"architecture": "architecture.md", "dev_design": "dev-design.md", "plan": "plan.md"}
DIAMOND = {"A": [], "B": ["A"], "C": ["A"], "D": ["B", "C"]}
WAYS = {
    "pending": [],
    "assigned": ["assigned"],
    "running": ["assigned", "running"],
    "cancelled": ["cancelled"],
    **{status: ["assigned", "running", status] for status in ("blocked", "failed", "revised")},
    "completed": ["assigned", "running"],
}


def until(condition, seconds=20, every=0.01):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(every)
    return value


def graph_of(edges):
    return {
        key: {"name": f"Task {key}", "depends": needs, "files_write": [f"{key}.py"]}
        for key, needs in edges.items()
    }


class Project:
    def __init__(self, root, *, as_it_is=False):
        self.root = Path(root)
        if not as_it_is:
            (self.root / "spec-task").mkdir(parents=True, exist_ok=True)
        self.workspace = Workspace(self.root)

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def configure(self, **config):
        """As the person does it, who also accepts what is looser."""
        self.write("spec-task/config.yaml", dump_yaml(config))
        accept_source(str(self.root), None)
        if {"checks", "worktrees"} & config.keys():
            self.act("accept", f"settings:{self.root.name}")
        return self

    def files(self):
        """Every byte, the lock files aside."""
        found = (
            path
            for path in self.root.rglob("*")
            if path.is_file() and path.suffix not in (".flock", ".turn")
        )
        return {str(path.relative_to(self.root)): path.read_bytes() for path in found}

    def call(self, tool, /, **params):
        return self.workspace.call(tool, **params)

    def ok(self, tool, /, **params):
        answer = self.call(tool, **params)
        assert answer["success"], answer
        return answer

    def refused(self, code, tool, /, **params):
        """The refusal's message, having seen that it changed nothing."""
        before = self.files()
        answer = self.call(tool, **params)
        assert answer.get("error") == code, answer
        changed = {path for path, _ in before.items() ^ self.files().items()}
        assert not [path for path in changed if ".local" not in path], changed
        return answer["message"]

    def act(self, action, target, comment="", **more):
        return self.workspace.act(action, target, comment=comment, by="tester", **more)["message"]

    def item(self, target):
        return resolve(read_snapshot([str(self.root)]), target, str(self.root))

    def inbox(self):
        return [(item["kind"], item["target"]) for item in self.workspace.inbox()]

    def agents(self):
        return [each.summary() for each in read_snapshot([str(self.root)]).shown_agents]

    def cli(self, *arguments, stdin="", **more):
        command = [SPECTASK, *map(str, arguments)]
        return subprocess.run(
            command, cwd=self.root, input=stdin, capture_output=True, text=True, timeout=60, **more
        )

    def git(self, *arguments):
        command = [
            "git",
            "-c",
            "user.name=tester",
            "-c",
            "user.email=tester@example.invalid",
            *arguments,
        ]
        return subprocess.run(
            command, cwd=self.root, capture_output=True, text=True, check=True
        ).stdout

    def under_git(self):
        self.write(".gitignore", "*.flock\n*.turn\n")
        self.write("README.md", "A shop\n")
        self.git("init", "-qb", "main")
        self.commit()
        return self

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "work", "--allow-empty")

    def work_tree(self, name):
        self.git("worktree", "add", "-qb", name, f"../{name}")
        return Project(self.root.parent / name, as_it_is=True)

    def targets(self):
        status = self.workspace.status()
        return [each["target"] for each in status["tasks"] + status["workflows"]]

    def hook(self, name, host="", **given):
        answer, fault = run_hook(name, host, json.dumps({"cwd": str(self.root), **given}).encode())
        assert not fault, fault
        return answer

    def task(self, name="t", status="running", steps=2, done=0, **more):
        """Returns the task_dir."""
        brief = "## Success criteria\n\n- It works\n"
        task_dir = self.ok(
            "task_create",
            **{"task_name": name, "brief": brief, "title": f"Title of {name}", **more},
        )["task_dir"]
        done = steps if status == "completed" else done
        listed = [
            {
                "id": str(n),
                "summary": {"title": f"Step {n}"},
                "status": "completed" if n <= done else "pending",
            }
            for n in range(1, steps + 1)
        ]
        if listed:
            self.ok("steps_update", task_dir=task_dir, steps=listed)
        self.move(task_dir, *WAYS[status])
        if status == "completed":
            self.criterion(task_dir)
            self.finalize(task_dir)
        return task_dir

    def move(self, task_dir, *statuses):
        for status in statuses:
            self.ok("task_transition", task_dir=task_dir, status=status)

    def log(self, task_dir, action, **fields):
        return self.ok("task_log", task_dir=task_dir, action={"action": action, **fields})

    def criterion(self, task_dir, text="It works", result="passed", **more):
        action = {"action": "add-criterion", "criterion": text, "result": result, **more}
        return self.ok("task_verify", task_dir=task_dir, action=action)

    def finalize(self, task_dir):
        return self.ok("task_verify", task_dir=task_dir, action={"action": "finalize"})

    def stored(self, folder):
        if (state := self.root / folder / "state.json").exists():
            return json.loads(state.read_text())
        return plain(parse_yaml((self.root / folder / "status.yaml").read_text(encoding="utf-8")))

    def status(self, task_dir):
        return self.stored(task_dir)["status"]

    def state(self, kb_dir, action, **params):
        return self.ok("state", kb_dir=kb_dir, action=action, **params)

    def workflow(self, name="f", at="execute", edges=DIAMOND):
        """A workflow that waits at a gate, or executes after a person has approved all three.

        Returns the kb_dir.
        """
        kb_dir = self.state(
            f"docs/features/{name}", "init", name=name, requirement=f"Need for {name}"
        )["kb_dir"]
        for gate, document in GATES.items():
            self.write(
                f"{kb_dir}/{document}", f"# The {gate.removeprefix('dev_')}\n\nFirst draft.\n"
            )
            self.state(kb_dir, "update_current_phase", current_phase=gate)
            if gate == "plan" and edges:
                self.state(kb_dir, "init_execute", tasks=graph_of(edges))
            self.state(kb_dir, "update_phase", phase=gate, status=WAITING)
            if gate == at:
                return kb_dir
            self.act("approve", kb_dir)
        self.state(kb_dir, "update_current_phase", current_phase="execute")
        self.state(kb_dir, "update_phase", phase="execute", status="running")
        return kb_dir

    def execute_task(self, kb_dir, task_id, *statuses, **fields):
        for status in statuses:
            self.state(kb_dir, "update_task", task_id=task_id, status=status, **fields)
        return self.stored(kb_dir)["phases"]["execute"]["tasks"][task_id]

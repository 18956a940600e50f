"""The tools that are about a whole workspace."""

import os
from datetime import date
from typing import Annotated, Literal

from msgspec import Meta

from spectask_core.agent.tools.base import Call, ProjectRoot, Tool
from spectask_core.agent.tools.on_runs import NewStep, StepSummary
from spectask_core.agent.tools.params import NOT_SPELLED_OUT, Id, Text, ToolParams, remark
from spectask_core.errors import ErrorCode, Refusal, refuse_if
from spectask_core.project.config import create_config, project_context
from spectask_core.project.homes import home_of
from spectask_core.project.settings import config_file, load_config, read_config
from spectask_core.project.user_install import is_adopted
from spectask_core.storage.fields import Doc, plain
from spectask_core.storage.yaml_writer import dump_yaml
from spectask_core.tasks import creation, layout, recall
from spectask_core.tasks.model import ENDED, STATUSES
from spectask_core.tasks.store import RUN_STORE

_LISTED = 50
_ARTIFACTS = ("brief", "spec", "plan")

Step = Text | Annotated[NewStep, NOT_SPELLED_OUT]


class ConfigMerge(ToolParams):
    project_root: ProjectRoot = None
    format: Literal["json", "yaml"] = "json"


def config_merge(params: ConfigMerge, call: Call) -> Doc:
    root = call.in_project(params.project_root)
    inherits = config_file(root) is not None or is_adopted(root)
    created = not inherits and create_config(root)
    doc, config = read_config(root)
    doc["context"] = project_context(root, config)
    as_yaml = {"config_yaml": dump_yaml(plain(doc))} if params.format == "yaml" else {}
    return {"config": doc, "format": params.format, "created": created, **as_yaml}


class TaskRecall(ToolParams):
    keywords: str | list[str]
    agent_workspace: Annotated[str | None, remark("Another folder that holds memory/")] = None
    project_root: ProjectRoot = None
    top: Annotated[int, Meta(ge=1)] = 5
    since: Annotated[str | None, Meta(description="YYYY-MM-DD")] = None


def task_recall(params: TaskRecall, call: Call) -> Doc:
    roots = [call.path(params.agent_workspace)] if params.agent_workspace else []
    if params.project_root or not roots:
        roots.append(call.in_project(params.project_root))
    try:
        since = date.fromisoformat(params.since[:10]).isoformat() if params.since else ""
    except ValueError:
        raise Refusal(
            ErrorCode.INVALID_PARAMS, f"since: {params.since} is no date. Accepted: YYYY-MM-DD."
        ) from None
    query = params.keywords if isinstance(params.keywords, str) else " ".join(params.keywords)
    return recall.recall(roots, recall.split_keywords(query), since, params.top)


class TaskCreate(ToolParams):
    task_name: Annotated[Id, remark("One folder name, such as fix-login")]
    project_root: ProjectRoot = None
    title: str = ""
    assigned_to: Annotated[str | None, remark("Default: the caller")] = None
    brief: Annotated[str | None, Meta(description="Markdown: intent, scope, success criteria")] = (
        None
    )
    spec: str | None = None
    plan: str | None = None
    parent: Annotated[str | None, remark("A task_dir; makes this its subtask")] = None
    steps: Annotated[list[Step], Meta(description="Titles; ids count from 1")] = []
    start: Annotated[bool, remark("Make it running")] = False
    sign_off: Annotated[bool, remark("Only a person's sign-off completes it")] = False


def _step_entry(number: int, step: str | NewStep) -> Doc:
    return (NewStep(str(number), StepSummary(step)) if isinstance(step, str) else step).entry()


def task_create(params: TaskCreate, call: Call) -> Doc:
    artifacts = {
        name: content for name, content in params.given(*_ARTIFACTS).items() if content.strip()
    }
    new = creation.NewRun(
        params.title,
        params.assigned_to or call.actor.name,
        artifacts,
        steps=[_step_entry(number, step) for number, step in enumerate(params.steps, 1)],
        start=params.start,
        sign_off=params.sign_off,
    )
    if params.parent:
        call.on_run(params.parent)
        refuse_if(call.other_work_refusal(call.work_folder))
        call.edit = creation.create_subtask(
            call.file, params.task_name, new, call.config, call.actor
        )
    else:
        root = call.in_project(params.project_root)
        layout.check_task_name(params.task_name)
        folder = f"/{layout.TASKS_FOLDER}/{params.task_name}"
        call.root = root = home_of(root + folder).removesuffix(
            folder
        )  # a new run goes beside the task's earlier runs
        load_config(root)  # a broken config refuses before anything is created
        refuse_if(call.other_work_refusal(root + folder))
        call.edit = creation.create_task(root, params.task_name, new, call.actor)
    call.file = call.edit.path
    call.record = run = RUN_STORE.read(call.file)[1]
    call.changed = True
    return {
        "task_dir": call.folder,
        "task_id": params.task_name,
        "status": run.status,
        "run_id": os.path.basename(call.folder),
        "created_dirs": [layout.task_folder(call.file), call.folder],
        "created_artifacts": list(artifacts),
        "next_action": call.next_action(run),
    }


class TaskList(ToolParams):
    project_root: ProjectRoot = None
    status: Literal[STATUSES] | None = None  # type: ignore[valid-type]


def task_list(params: TaskList, call: Call) -> Doc:
    from spectask_core.loading.agent_view import read_for_agent
    from spectask_core.project.discovery import EVERYWHERE

    workspace = read_for_agent(call.in_project(params.project_root), EVERYWHERE)
    runs = [each for each in workspace.latest_runs() if params.status in (None, each.status)]
    runs.sort(key=lambda each: (each.status in ENDED, -each.last_sign_of_life))
    workflows = [
        each for each in workspace.readable_workflows() if params.status in (None, each.status)
    ]
    workflows.sort(key=lambda each: (not each.is_live, -each.last_sign_of_life))
    return {
        "level": workspace.level(),
        "tasks": [each.summary() | {"task_dir": each.folder} for each in runs[:_LISTED]],
        "workflows": [each.summary() | {"kb_dir": each.folder} for each in workflows[:_LISTED]],
        "total_tasks": len(runs),
        "total_workflows": len(workflows),
        "truncated": max(len(runs), len(workflows)) > _LISTED,
        "problems": [each.summary() for each in workspace.problems()[:_LISTED]],
    }


TOOLS = (
    Tool(
        "config_merge",
        "The project's configuration. Creates spec-task/config.yaml if missing.",
        ConfigMerge,
        config_merge,
        idempotent=True,
        stored_in="spec-task/config.yaml",
    ),
    Tool(
        "task_recall",
        "Search the history and lessons of archived tasks.",
        TaskRecall,
        task_recall,
        read_only=True,
        stored_in="the files under memory/",
    ),
    Tool(
        "task_list",
        f"Tasks and workflows, active first, at most {_LISTED} of each.",
        TaskList,
        task_list,
        read_only=True,
        stored_in="the status file in each task_dir and kb_dir",
    ),
    Tool(
        "task_create",
        "Create a task, or with a parent task_dir a subtask. sign_off asks for a review.",
        TaskCreate,
        task_create,
    ),
)

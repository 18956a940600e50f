"""The documents that a task is made of, as the schema describes them."""

import os
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from msgspec import Struct

from spectask_core.errors import Damaged, ErrorCode, Refusal, file_refusal
from spectask_core.resources import skills_dir
from spectask_core.storage.fields import Doc, records, text, texts
from spectask_core.storage.files import cause_of, is_within, read_text
from spectask_core.tasks.layout import TASKS_FOLDER
from spectask_core.tasks.settings import TaskSettings

_SCHEMA_FOLDER = "schemas/agent-task"
_PHASE_IDS = ("apply", "verify", "archive")


class Artifact(Struct, frozen=True):
    id: str
    generates: str
    description: str
    template: str
    instruction: str
    requires: tuple[str, ...]


class Schema(Struct, frozen=True):
    artifacts: dict[str, Artifact]  # each after those it requires
    phases: dict[str, Artifact]  # instructions for the work itself; they generate nothing

    def state(self, artifact: Artifact, task_dir: str) -> str:
        if _is_done(artifact, task_dir):
            return "done"
        if all(_is_done(self.artifacts[each], task_dir) for each in artifact.requires):
            return "ready"
        return "blocked"


class Requirements:
    """The artifacts that a workspace requires of a task."""

    def __init__(self, root: str, required: tuple[str, ...]) -> None:
        self.root = root
        self.required = required
        self.has_own_schema = os.path.lexists(_schema_folders(root)[0])

    @cached_property
    def artifacts(self) -> list[Artifact]:
        return [
            each for each in load_schema(self.root).artifacts.values() if each.id in self.required
        ]

    def missing(self, task_dir: str) -> list[Artifact]:
        """Returns the required artifacts that the task lacks, the one to write next first."""
        # The default schema names each file after its id, so the usual case needs no parsing.
        files = (f"{task_dir}/{name}.md" for name in self.required)
        if not self.has_own_schema and all(map(os.path.isfile, files)):
            return []
        return [each for each in self.artifacts if not _is_done(each, task_dir)]


def _is_done(artifact: Artifact, task_dir: str) -> bool:
    return os.path.isfile(f"{task_dir}/{artifact.generates}")


def _schema_folders(root: str) -> list[str]:
    """Returns the project's schema folder, then the default one, which supplies missing files."""
    return [f"{root}/{TASKS_FOLDER}/{_SCHEMA_FOLDER}", f"{skills_dir()}/spec-task/{_SCHEMA_FOLDER}"]


def load_schema(root: str) -> Schema:
    from spectask_core.storage.yaml_reader import parse_yaml

    path = next(
        file for folder in _schema_folders(root) if os.path.lexists(file := f"{folder}/schema.yaml")
    )
    try:
        doc = parse_yaml(read_text(path))
        if not isinstance(doc, dict):
            raise Damaged("should hold a map with `artifacts`")
        listed = records(doc, "artifacts", _read_artifact)
        phases = {name: _read_phase(name, doc[name]) for name in _PHASE_IDS if doc.get(name)}
        return Schema(_in_order({each.id: each for each in listed}), phases)
    except (Damaged, OSError) as error:
        raise file_refusal(ErrorCode.CONFIG_INVALID, path, cause_of(error)) from None


def _read_artifact(entry: Doc) -> Artifact:
    name = text(entry, "id")
    if not name:
        raise Damaged("id is missing")
    generates = text(entry, "generates", f"{name}.md")
    template = text(entry, "template")
    for key, path in (("generates", generates), ("template", template)):
        if os.path.isabs(path) or ".." in path.split("/") or "\0" in path:
            raise Damaged(f"{key} leads out of its folder: {path}")
    return Artifact(
        id=name,
        generates=generates,
        description=text(entry, "description"),
        template=template,
        instruction=text(entry, "instruction"),
        requires=texts(entry, "requires"),
    )


def _read_phase(name: str, entry: object) -> Artifact:
    described = entry if isinstance(entry, dict) else {"instruction": entry}
    return Artifact(name, "", "", "", text(described, "instruction"), texts(described, "requires"))


def _in_order(artifacts: dict[str, Artifact]) -> dict[str, Artifact]:
    for artifact in artifacts.values():
        if unknown := [each for each in artifact.requires if each not in artifacts]:
            raise Damaged(f"{artifact.id} requires {unknown[0]}, which is no artifact")
    requirements = {name: each.requires for name, each in artifacts.items()}
    try:
        return {name: artifacts[name] for name in TopologicalSorter(requirements).static_order()}
    except CycleError as error:
        raise Damaged(
            f"artifacts require each other in a cycle: {' → '.join(error.args[1])}"
        ) from None


def instructions(root: str, task_dir: str, artifact_id: str, settings: TaskSettings) -> Doc:
    """Returns what an agent needs to write an artifact: its template, rules and dependencies."""
    schema = load_schema(root)
    known = schema.artifacts | schema.phases
    if artifact_id not in known:
        raise Refusal(
            ErrorCode.INVALID_PARAMS,
            f"artifact_id: {artifact_id} is unknown. Accepted: {', '.join(known)}.",
        )
    artifact = known[artifact_id]
    needed = [schema.artifacts[name] for name in artifact.requires if name in schema.artifacts]
    return {
        "artifact_id": artifact_id,
        "instruction": artifact.instruction,
        "template": template_of(artifact, root),
        "output_path": f"{task_dir}/{artifact.generates}" if artifact.generates else None,
        "rules": list(settings.rules.get(artifact_id, ())),
        "dependencies": [
            {
                "id": each.id,
                "done": _is_done(each, task_dir),
                "content": _read_inside(task_dir, each.generates) or "",
            }
            for each in needed
        ],
        "available_artifacts": list(schema.artifacts),
        "artifact_states": {
            name: schema.state(each, task_dir) for name, each in schema.artifacts.items()
        },
    }


def template_of(artifact: Artifact, root: str) -> str:
    if not artifact.template:
        return ""
    for folder in _schema_folders(root):
        for name in (artifact.template, f"templates/{artifact.template}"):
            if (content := _read_inside(folder, name)) is not None:
                return content
    raise Refusal(
        ErrorCode.CONFIG_INVALID,
        f"The template {artifact.template} of {artifact.id} is not beside the schema.",
    )


def _read_inside(folder: str, name: str) -> str | None:
    path = f"{folder}/{name}"
    if not os.path.isfile(path):
        return None
    if not is_within(os.path.realpath(path), os.path.realpath(folder)):
        raise file_refusal(ErrorCode.CONFIG_INVALID, path, "is a link that leads out of its folder")
    try:
        return read_text(path)
    except Damaged as error:
        raise file_refusal(ErrorCode.IO_ERROR, path, str(error)) from None

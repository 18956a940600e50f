"""Keeping one workspace's loader current: what to watch, reload for a path, and recheck."""

import os
from collections.abc import Iterator
from glob import escape, glob
from itertools import islice

from spectask_core.storage.files import is_within
from spectask_core.workflows.layout import DRAFTS, STATE_FILES, state_file
from spectask_core.workspace import discovery
from spectask_core.workspace.loader import Loader
from spectask_core.workspace.receipts import RECEIPTS, read_receipt_file
from spectask_core.workspace.roots import CONFIG_FILE, LOCAL_FOLDER, holds_tasks

MAX_WATCHED_FOLDERS = 300  # of the source tree; the survey in the background covers the rest
LOCK_ENDINGS = (".flock", ".lock", ".turn", ".held", ".tmp")


def is_lock_or_temporary(path: str) -> bool:
    return path.endswith(LOCK_ENDINGS) and os.path.basename(path).startswith((".", "status.yaml"))


class Follower:
    def __init__(self, root: str) -> None:
        self.loader = Loader(root)
        self.root = root
        self.container = self.loader.container
        self.nearby: frozenset[str] = frozenset()

    def reload_all(self) -> None:
        for _ in self.loader.load_all(discovery.QUICK_LOOK):
            pass
        self.find_nearby_folders()

    def reload_surroundings(self) -> None:
        self.loader.load_workflows(discovery.QUICK_LOOK)
        self.find_nearby_folders()

    def find_nearby_folders(self) -> None:
        """Find the folders of the source tree in which a new workflow is noticed at once."""
        surveyed = discovery.survey(self.root, self.loader.config, discovery.QUICK_LOOK)
        outside = (folder for folder, _ in surveyed if not is_within(folder, self.container))
        self.nearby = frozenset(islice(outside, MAX_WATCHED_FOLDERS))

    def deep_folders(self) -> set[str]:
        """Those to watch with everything below them."""
        return {self.container} if holds_tasks(self.root) else set()

    def flat_folders(self) -> set[str]:
        """Those to watch without their subfolders."""
        workflows = self.loader.view().readable_workflows()
        files = [path for workflow in workflows for path in workflow.document_times]
        files += self.loader.workflows
        folders = {os.path.dirname(file) for file in files if not is_within(file, self.container)}
        return {*self.nearby, *filter(os.path.isdir, folders)}

    def reload(self, paths: set[str]) -> bool:
        """Reload what these paths touch. Returns whether they touched anything."""
        task_names: set[str] = set()
        workflow_files: set[str] = set()
        folders_changed = False
        local = f"{self.root}/{LOCAL_FOLDER}"
        config = f"{self.root}/{CONFIG_FILE}"
        workflow_lists = (f"{local}/{discovery.REGISTERED}", f"{self.root}/{DRAFTS}")
        for path in {*paths, *self.receipted_files(paths)}:
            if is_lock_or_temporary(path):
                continue
            config_changed = path == config and self.loader.load_config()
            if config_changed or path in (self.container, self.root):
                self.reload_all()
                return True
            if path == local or path.startswith(workflow_lists):
                workflow_files.update(map(state_file, discovery.known_folders(self.root)))
            if is_within(path, self.container):
                name = path[len(self.container) + 1 :].partition("/")[0]
                if not name.startswith("."):
                    task_names.add(name)
            elif self.is_new_or_removed_folder(path):
                folders_changed = True
            if not is_within(path, local):
                workflow_files |= self.workflows_touched_by(path)
        for name in task_names:
            self.loader.load_task(name)
        for file in workflow_files:
            self.loader.load_workflow(file)
        if folders_changed:
            self.find_nearby_folders()
        return bool(task_names or workflow_files)

    def is_new_or_removed_folder(self, path: str) -> bool:
        if os.path.dirname(path) not in self.nearby:
            return False
        was_known = path in self.nearby
        return was_known != self.is_searchable(path)

    def receipted_files(self, paths: set[str]) -> list[str]:
        """The status files whose receipts are among the paths."""
        folder = f"{self.root}/{LOCAL_FOLDER}/{RECEIPTS}"
        receipts = [
            path for path in paths if os.path.dirname(path) == folder and path.endswith(".json")
        ]
        if folder in paths or os.path.dirname(folder) in paths:
            receipts = glob(f"{escape(folder)}/*.json")
        files = filter(None, (read_receipt_file(each).file for each in receipts))
        return [os.path.normpath(os.path.join(self.root, file)) for file in files]

    def is_searchable(self, path: str) -> bool:
        return os.path.isdir(path) and os.path.basename(path) not in discovery.SKIPPED

    def workflows_touched_by(self, path: str) -> set[str]:
        files = {
            file
            for file, item in self.loader.workflows.items()
            if any(is_within(each, path) for each in item.watched_paths())
        }
        folder = os.path.dirname(path)
        if folder in self.nearby or is_within(path, self.container) or files:
            if os.path.basename(path) in STATE_FILES:
                files.update(f"{folder}/{name}" for name in STATE_FILES)
            elif self.is_searchable(path):
                depth = path.count("/") - self.root.count("/") if is_within(path, self.root) else 1
                if depth <= discovery.MAX_DEPTH:
                    found = discovery.walk(path, depth, discovery.QUICK_LOOK)
                    files.update(state_file(each) for each, has_state in found if has_state)
        return files

    def recheck_live(self) -> Iterator[str]:
        """Reload unfinished work, one piece a step. Each step yields a changed path, or nothing."""
        loader = self.loader
        if loader.load_config():
            self.reload_all()
            yield f"{self.root}/{CONFIG_FILE}"
        for file in list(loader.workflows):
            yield file if loader.load_workflow(file) else ""
        for name in loader.task_names():
            if name not in loader.tasks or loader.tasks[name].is_live:
                yield f"{self.container}/{name}" if loader.load_task(name) else ""

    def recheck_rest(self) -> Iterator[str]:
        """The same for ended tasks, and for workflows beyond the watched folders."""
        loader = self.loader
        for folder, has_state in discovery.survey(self.root, loader.config):
            if has_state and (file := state_file(folder)) not in loader.workflows:
                loader.load_workflow(file)
            yield ""
        for folder in discovery.known_folders(self.root):
            loader.load_workflow(state_file(folder))
        for name in [name for name, task in loader.tasks.items() if not task.is_live]:
            yield f"{self.container}/{name}" if loader.load_task(name) else ""

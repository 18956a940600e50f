"""Keeping one workspace's loader true: what to reload for a path, what to watch, and what to check in turn."""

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

MOST_WATCHED_FOLDERS = 300  # of the source tree; the survey in the background covers the rest
LOCK_ENDINGS = (".flock", ".lock", ".turn", ".held", ".tmp")


class Follower:
    def __init__(self, root: str) -> None:
        self.loader = Loader(root)
        self.root = root
        self.container = self.loader.container
        self.nearby: frozenset[str] = frozenset()

    def reload_all(self) -> None:
        for _ in self.loader.load_all(discovery.QUICK_LOOK):
            pass
        self.look_around()

    def reload_surroundings(self) -> None:
        self.loader.load_workflows(discovery.QUICK_LOOK)
        self.look_around()

    def look_around(self) -> None:
        folders = (
            folder
            for folder, _ in discovery.survey(self.root, self.loader.config, discovery.QUICK_LOOK)
        )
        outside = (folder for folder in folders if not is_within(folder, self.container))
        self.nearby = frozenset(islice(outside, MOST_WATCHED_FOLDERS))

    def deep_folders(self) -> set[str]:
        return {self.container} if holds_tasks(self.root) else set()

    def flat_folders(self) -> set[str]:
        files = [
            path
            for workflow in self.loader.view().readable_workflows()
            for path in workflow.documents
        ] + [*self.loader.workflows]
        folders = {os.path.dirname(file) for file in files if not is_within(file, self.container)}
        return {*self.nearby, *filter(os.path.isdir, folders)}

    def reload(self, paths: set[str]) -> bool:
        """Whether any of the paths is a concern of this workspace."""
        loader, names, workflows, reshaped = self.loader, set[str](), set[str](), False
        local = f"{self.root}/{LOCAL_FOLDER}"
        for path in {*paths, *self.receipted_files(paths)}:
            if path.endswith(LOCK_ENDINGS) and os.path.basename(path).startswith(
                (".", "status.yaml")
            ):
                continue
            if path in (self.container, self.root) or (
                path == f"{self.root}/{CONFIG_FILE}" and loader.load_config()
            ):
                self.reload_all()
                return True
            if path == local or path.startswith(
                (f"{local}/{discovery.REGISTERED}", f"{self.root}/{DRAFTS}")
            ):
                workflows.update(map(state_file, discovery.known_folders(self.root)))
            if is_within(path, self.container):
                names.add(path[len(self.container) + 1 :].partition("/")[0])
            if not is_within(path, local):
                workflows |= self.workflows_touched_by(path)
                outside = (
                    not is_within(path, self.container) and os.path.dirname(path) in self.nearby
                )
                reshaped |= outside and (path in self.nearby) != self.is_searchable(path)
        names = {name for name in names if not name.startswith(".")}
        for name in names:
            loader.load_task(name)
        for file in workflows:
            loader.load_workflow(file)
        if reshaped:
            self.look_around()
        return bool(names or workflows)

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
            if any(is_within(each, path) for each in (file, *getattr(item, "documents", ())))
        }
        folder = os.path.dirname(path)
        if folder in self.nearby or is_within(path, self.container) or files:
            if os.path.basename(path) in STATE_FILES:
                files.update(f"{folder}/{name}" for name in STATE_FILES)
            elif self.is_searchable(path):
                depth = path.count("/") - self.root.count("/") if is_within(path, self.root) else 1
                found = (
                    discovery.walk(path, depth, discovery.QUICK_LOOK)
                    if depth <= discovery.MAX_DEPTH
                    else ()
                )
                files.update(state_file(each) for each, has_state in found if has_state)
        return files

    def recheck_live(self) -> Iterator[str]:
        """Reload what is under way, a little at each step. Yields a path that had changed, or nothing."""
        loader = self.loader
        if loader.load_config():
            self.reload_all()
            yield f"{self.root}/{CONFIG_FILE}"
        for file in list(loader.workflows):
            yield file if loader.load_workflow(file) else ""
        for name in loader.task_names():
            if name not in loader.tasks or not loader.tasks[name].at_rest:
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
        for name in [name for name, task in loader.tasks.items() if task.at_rest]:
            yield f"{self.container}/{name}" if loader.load_task(name) else ""

"""Keeping one workspace's loader current: what to watch, reload for a path, and recheck."""

import os
from collections.abc import Iterator
from itertools import chain, islice

from spectask_core.code.ours import CONFIG_FILE, holds_tasks
from spectask_core.items.alarms import Alarm
from spectask_core.live.file_events import is_lock_or_temporary
from spectask_core.loading.loader import Loader
from spectask_core.loading.safeguards import load_alarms, load_ledger_faults
from spectask_core.project import discovery
from spectask_core.project.census import Census
from spectask_core.project.roots import LOCAL_FOLDER, find_root, ledgers_for
from spectask_core.sessions.damage import checked_files
from spectask_core.storage.files import is_within
from spectask_core.tasks.layout import RUNS, SUBTASKS
from spectask_core.workflows.layout import DRAFTS, STATE_FILES, state_file

_MAX_WATCHED_FOLDERS = 300  # of the source tree; the survey in the background covers the rest


class Follower:
    """Keeps one workspace's loader current.

    Unless the workspace is `primary`, only the work that lives there is watched. Twenty work trees
    would otherwise use up the system's watches on copies.
    """

    def __init__(self, root: str, *, primary: bool) -> None:
        self.loader = Loader(root)
        self.root = root
        self.primary = primary
        self.budget = discovery.QUICK_LOOK if primary else 0
        self.container = self.loader.container
        self.ledgers = ledgers_for(root)
        self.nearby: frozenset[str] = frozenset()

    def reload_all(self, census: Census) -> None:
        for _ in self.loader.load_all(self.budget, census):
            pass
        self.find_nearby_folders()

    def reload_surroundings(self, census: Census) -> None:
        """Reloads all work in the folders that are watched without their subfolders."""
        self.loader.load_workflows(self.budget, census)
        if not self.primary:
            for name in set(self.loader.task_names()) - self.loader.copies:
                self.loader.load_task(name, census)
        self.find_nearby_folders()

    def find_nearby_folders(self) -> None:
        """Finds the folders of the source tree in which a new workflow is noticed at once."""
        surveyed = discovery.survey(self.root, self.loader.config, self.budget)
        outside = (folder for folder, _ in surveyed if not is_within(folder, self.container))
        self.nearby = frozenset(islice(outside, _MAX_WATCHED_FOLDERS))

    def deep_folders(self) -> set[str]:
        """Returns the folders to watch recursively."""
        folders = {self.container} if self.primary and holds_tasks(self.root) else set()
        if self.loader.tree and os.path.isdir(ledger := self.ledgers[0].folder):
            folders.add(ledger)
        return folders

    def flat_folders(self) -> set[str]:
        """Returns the folders to watch without their subfolders."""
        view = self.loader.view()
        files = [path for workflow in view.readable_workflows() for path in workflow.document_times]
        folders = {os.path.dirname(file) for file in (*files, *view.workflows)}
        if self.primary:
            folders = {folder for folder in folders if not is_within(folder, self.container)}
            if tree := self.loader.tree:
                folders.add(f"{tree.common_dir}/worktrees")
        else:
            folders |= {self.root, self.container}
            for task in view.all_tasks():
                folders |= {task.folder, f"{task.folder}/{RUNS}", f"{task.folder}/{SUBTASKS}"}
                folders |= {os.path.dirname(run.file) for run in task.runs}
        return {*self.nearby, *filter(os.path.isdir, folders)}

    @property
    def has_work_in_flat_folders(self) -> bool:
        return bool(self.loader.workflows or (self.loader.tasks and not self.primary))

    def reload(self, paths: set[str], census: Census) -> bool:
        """Reloads what these paths touch. Returns whether they touched anything."""
        task_names: set[str] = set()
        workflow_files: set[str] = set()
        folders_changed = False
        local = f"{self.root}/{LOCAL_FOLDER}"
        alarming = {each.file for each in self.loader.others.values() if isinstance(each, Alarm)}
        for path in paths:
            if is_lock_or_temporary(path):
                continue
            if path.endswith(CONFIG_FILE) or path in alarming:
                load_alarms(self.loader)
            config_changed = path.endswith(CONFIG_FILE) and self.loader.load_config()
            if config_changed or path in (self.container, self.root):
                self.reload_all(Census(thorough=True))
                return True
            if path.startswith(f"{self.root}/{DRAFTS}"):
                workflow_files.update(map(state_file, discovery.known_folders(self.root)))
            if is_within(path, self.container):
                name = path[len(self.container) + 1 :].partition("/")[0]
                if not name.startswith("."):
                    task_names.add(name)
            elif self.is_new_or_removed_folder(path):
                folders_changed = True
            if not is_within(path, local):
                workflow_files |= self.workflows_touched_by(path)
        in_ledger = [path for path in paths if is_within(path, self.ledgers[0].folder)]
        if in_ledger and self.primary:
            load_ledger_faults(self.loader, in_ledger)
        for name in task_names:
            self.loader.load_task(name, census)
        for file in workflow_files:
            self.loader.load_workflow(file, census)
        if folders_changed:
            self.find_nearby_folders()
        return bool(task_names or workflow_files)

    def is_new_or_removed_folder(self, path: str) -> bool:
        if os.path.dirname(path) not in self.nearby:
            return False
        was_known = path in self.nearby
        return was_known != self.is_searchable(path)

    def is_searchable(self, path: str) -> bool:
        return os.path.isdir(path) and os.path.basename(path) not in discovery.SKIPPED

    def workflows_touched_by(self, path: str) -> set[str]:
        files = {
            file
            for file, item in self.loader.workflows.items()
            if any(is_within(each, path) for each in item.watched_paths())
        }
        folder = os.path.dirname(path)
        is_near = folder in self.nearby or is_within(path, self.container) or files
        if os.path.basename(path) in STATE_FILES:
            if is_near or (is_within(path, self.root) and find_root(folder) == self.root):
                files.update(f"{folder}/{name}" for name in STATE_FILES)
        elif is_near and self.is_searchable(path):
            depth = path.count("/") - self.root.count("/") if is_within(path, self.root) else 1
            if depth <= discovery.MAX_DEPTH:
                found = discovery.walk(path, depth, discovery.QUICK_LOOK)
                files.update(state_file(each) for each, has_state in found if has_state)
        return files

    def recheck_live(self, census: Census) -> Iterator[str]:
        """Reloads unfinished work, one piece a step. Yields its path if it changed, else ""."""
        loader = self.loader
        loader.load_branch()
        load_alarms(loader)
        if loader.load_config():
            self.reload_all(Census(thorough=True))
            yield f"{self.root}/{CONFIG_FILE}"
        for file in list(loader.workflows):
            yield file if loader.load_workflow(file) else ""
        for name in loader.task_names():
            task = loader.tasks.get(name)
            if task.is_live if task else name not in loader.copies:
                yield f"{self.container}/{name}" if loader.load_task(name) else ""
        yield ""

    def recheck_rest(self, census: Census) -> Iterator[str]:
        """Like `recheck_live`, for ended tasks, copies and workflows in unwatched folders.

        The census ages during a round, so it only says what is worth reading afresh.
        """
        loader = self.loader
        for path in chain(
            list(loader.others), checked_files(self.ledgers[0]) if self.primary else ()
        ):
            if is_within(path, self.ledgers[0].folder):
                load_ledger_faults(loader, [path])
            yield ""
        budget = float("inf") if self.primary else discovery.QUICK_LOOK
        for folder, has_state in discovery.survey(self.root, loader.config, budget):
            if has_state:
                self.load_if_it_lives_here(state_file(folder), census)
            yield ""
        for folder in discovery.known_folders(self.root):
            self.load_if_it_lives_here(state_file(folder), census)
        for name in list(loader.copies):
            if loader.tree and census.lives_in(loader.tree, f"{self.container}/{name}"):
                loader.load_task(name)
            yield ""
        for name in [name for name, task in loader.tasks.items() if not task.is_live]:
            yield f"{self.container}/{name}" if loader.load_task(name) else ""

    def load_if_it_lives_here(self, file: str, census: Census) -> None:
        tree = self.loader.tree
        if file not in self.loader.workflows and (tree is None or census.lives_in(tree, file)):
            self.loader.load_workflow(file)

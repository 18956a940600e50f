"""`spectask init` and `spectask init --remove`."""

import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from msgspec import Struct

from spectask_core.agent.hooks.protected import is_workflow_file
from spectask_core.agent.hosts.base import ON_PATH
from spectask_core.agent.hosts.parts import FilePart, IgnoreRules, Outcome, Part
from spectask_core.agent.hosts.registry import HOSTS
from spectask_core.code.ours import CONFIG_FILE
from spectask_core.errors import Damaged, LedgerDamage, Refusal
from spectask_core.faults import logged
from spectask_core.project.accepted import accept_source, accepted_source
from spectask_core.project.config import (
    Config,
    config_template,
    create_config,
    root_in_main_checkout,
)
from spectask_core.project.config_edits import require_sign_off, with_sign_off
from spectask_core.project.discovery import find_workflows
from spectask_core.project.ignored_records import (
    RECORD_RULES,
    ignore_workflow,
    ignores_records,
    stop_ignoring_workflow,
)
from spectask_core.project.known_projects import forget_project, note_project
from spectask_core.project.roots import ledger_of
from spectask_core.project.settings import load_config, restore_config
from spectask_core.project.user_install import LEFT_OUT, end_adoption, is_adopted
from spectask_core.sessions.guards import expect_hooks, forget_hooks
from spectask_core.sessions.upgrade import upgrade
from spectask_core.storage.files import cause_of, content_of, read_bytes, remove
from spectask_core.tasks.layout import TASKS_FOLDER, task_names

_IGNORE_RULES = b"""# spectask: locks and half-written files
.*.flock
.*.turn
.status.yaml.held
.status.yaml.tmp
.*state.json.tmp
status.yaml.lock
.creating/
"""
_GITIGNORE = ".gitignore"
_LOCKS = IgnoreRules(_GITIGNORE, _IGNORE_RULES)
_RECORDS = IgnoreRules(_GITIGNORE, RECORD_RULES)


class ProjectRules(FilePart):
    """Both of our blocks in the project's `.gitignore`.

    They are one part, because a file has only one stored original.
    """

    path = _GITIGNORE

    def __init__(self, commit_records: bool | None = None) -> None:
        """Takes whether to commit records. None leaves the rules for records as they are."""
        self.commit_records = commit_records

    def with_ours(self, content: bytes, command: list[str]) -> bytes:
        content = _LOCKS.with_ours(content, command)
        if self.commit_records is None:
            return content
        if self.commit_records:
            return _RECORDS.without_ours(content)
        return _RECORDS.with_ours(content, command)

    def without_ours(self, content: bytes) -> bytes:
        return _LOCKS.without_ours(_RECORDS.without_ours(content))


class Report(Struct):
    changes: dict[str, Outcome] = {}  # by path
    hints: list[str] = []
    steps: list[str] = []  # left to do outside the project
    problems: list[str] = []

    def attempt(self, path: str, change: Callable[[], Outcome]) -> None:
        try:
            outcome = change()
        except LedgerDamage as damage:
            self.problems.append(damage.message)
            return
        except (Damaged, OSError) as error:
            self.problems.append(
                f"{path} was left untouched: {cause_of(error)}. Fix it and run this again."
            )
            return
        if outcome.is_change:
            self.changes[path] = outcome
        elif outcome is Outcome.USERS_OWN:
            self.hints.append(
                f"{path} is your own, so it was kept. Move it aside to get spectask's."
            )

    def mention_edits(self, root: str, part: Part) -> None:
        with suppress(Damaged, OSError):
            for path in part.edited_files(root):
                self.hints.append(f"You have edited {path}, so it was kept as it is.")


def set_up(
    root: str,
    hosts: list[str],
    command: list[str],
    *,
    sign_off: bool = False,
    commit_records: bool | None = None,
) -> Report:
    """Writes a project's config and ignore rules, and connects these hosts.

    Without `commit_records`, a new project ignores its records, and any other is left alone.
    """
    upgrade(root, is_writing=True)
    report = Report()
    if commit_records is None and _starts_ignoring_records(root):
        commit_records = False
    # An agent may run this too, so a repository keeps the sign-off that it has had.
    report.attempt(CONFIG_FILE, partial(_add_config, root, sign_off=sign_off or is_adopted(root)))
    if not report.problems:
        end_adoption(root)
    remove(f"{ledger_of(root).folder}/{LEFT_OUT}")
    note_project(root, is_connected=True)
    try:
        if not load_config(root).approvals.require_human:
            hint = "To let only a person approve, set approvals.require_human: true in it."
            kept = "keeps its other settings" if sign_off else "was left as it is"
            report.hints.append(f"{CONFIG_FILE} {kept}. {hint}")
    except Refusal as refusal:
        report.problems.append(refusal.message)
    report.attempt(_GITIGNORE, partial(ProjectRules(commit_records).install, root, command))
    if commit_records is not None:
        _update_workflow_rules(root, report, are_ignored=not commit_records)
        report.hints += _hints_on_records(root, commit_records=commit_records)
    for part in _parts_of(root, hosts).values():
        report.mention_edits(root, part)
        report.attempt(part.path, partial(part.install, root, command))
    if hosts and command != ON_PATH:
        report.hints.append(
            "spectask is not on your PATH, so these files name its place on this machine. "
            "Put it there and run this again before you commit them."
        )
    for name in hosts:
        with logged("Noting a host's hooks", OSError):
            expect_hooks(root, HOSTS[name].hooks_in_files)
        if note := HOSTS[name].permissions_note:
            report.hints.append(note)
        report.steps += HOSTS[name].steps_after_init(root)
    return report


def tear_down(root: str, hosts: list[str]) -> Report:
    """Removes these hosts, or all if none is named. Recorded work and its config are kept."""
    upgrade(root)
    report = Report()
    leaving = hosts or list(HOSTS)
    present = hosts_in(root)
    staying = [name for name in present if name not in leaving]
    still_needed = _parts_of(root, staying)
    for key, part in _parts_of(root, leaving).items():
        if key not in still_needed:
            report.mention_edits(root, part)
            report.attempt(part.path, partial(part.uninstall, root))
    for name in leaving:
        forget_hooks(root, name)
        if name in present or name in hosts:
            report.steps += HOSTS[name].steps_after_remove(root)
    if staying or report.problems:
        return report
    forget_project(root)
    if ignores_records(root):
        _update_workflow_rules(root, report, are_ignored=False)
    report.attempt(_GITIGNORE, partial(ProjectRules().uninstall, root))
    if _is_unused(root):
        accept_source(root, None)
        shutil.rmtree(f"{root}/{TASKS_FOLDER}")
        report.changes[CONFIG_FILE] = Outcome.REMOVED
    elif os.path.isdir(f"{root}/{TASKS_FOLDER}"):
        report.hints.append(f"{TASKS_FOLDER}/ holds your work or settings, so it was kept.")
    return report


def _starts_ignoring_records(root: str) -> bool:
    """Returns whether `init` should make git ignore records by default, as in a new project.

    A work tree that lacks the config follows its main checkout.
    """
    if _is_set_up(root):
        return False
    main = root_in_main_checkout(root)
    return ignores_records(main) or not _is_set_up(main)


def _is_set_up(root: str) -> bool:
    """Returns whether `init` has been run here.

    Our lines in `.gitignore` count too, because git may have removed the config.
    """
    rules = content_of(f"{root}/{_GITIGNORE}")
    return os.path.lexists(f"{root}/{CONFIG_FILE}") or _LOCKS.without_ours(rules) != rules


def _update_workflow_rules(root: str, report: Report, *, are_ignored: bool) -> None:
    """Adds or removes the rule in the folder of each workflow that exists already."""

    def update(file: str) -> Outcome:
        rules = f"{os.path.dirname(file)}/{_GITIGNORE}"
        before = content_of(rules)
        if not are_ignored:
            stop_ignoring_workflow(file)
        elif is_workflow_file(file, root):
            ignore_workflow(root, file)
        after = content_of(rules)
        if after == before:
            return Outcome.UNCHANGED
        if not after:
            return Outcome.REMOVED
        return Outcome.UPDATED if before else Outcome.CREATED

    config = Config()
    with suppress(Refusal):  # a broken config only hides its `workflows.paths`
        config = load_config(root)
    for file in find_workflows(root, config):
        path = os.path.relpath(f"{os.path.dirname(file)}/{_GITIGNORE}", root)
        report.attempt(path, partial(update, file))


def _hints_on_records(root: str, *, commit_records: bool) -> list[str]:
    if not ignores_records(root):
        return []
    if commit_records:
        return [f"You have edited the rules for task records in {_GITIGNORE}. Delete them there."]
    return [
        "git ignores task records here, unless it tracks them already. "
        "`spectask init --commit-records` lets them into commits."
    ]


def _parts_of(root: str, hosts: Iterable[str]) -> dict[tuple[type[Part], str], Part]:
    """Returns the hosts' parts. A shared part appears once, even if it is reached by a link."""
    parts = (part for name in hosts for part in HOSTS[name].parts(root))
    return {(type(part), os.path.realpath(f"{root}/{part.path}")): part for part in parts}


def hosts_in(root: str) -> list[str]:
    """Returns the names of the hosts that are set up in a project."""
    found = []
    for name, host in HOSTS.items():
        with suppress(Damaged, OSError):
            if host.parts(root)[0].is_present(root):
                found.append(name)
    return found


def _add_config(root: str, *, sign_off: bool) -> Outcome:
    """Creates or restores the config, and turns on sign-off if asked.

    An agent may run `init` too, so this accepts nothing that is looser than before.
    """
    path = f"{root}/{CONFIG_FILE}"
    is_new = not os.path.lexists(path)
    if is_new and (accepted := accepted_source(root)) is not None:
        restore_config(root, accepted)
    create_config(root, require_human=True)
    is_changed = sign_off and require_sign_off(path)
    if is_new:
        return Outcome.CREATED
    return Outcome.UPDATED if is_changed else Outcome.UNCHANGED


def _is_unused(root: str) -> bool:
    """Returns whether the workspace holds nothing but the config as `init` wrote it."""
    with suppress(Damaged, OSError, Refusal):
        template = config_template(require_human=True).encode()
        return (
            read_bytes(f"{root}/{CONFIG_FILE}") in (template, with_sign_off(template))
            and task_names(f"{root}/{TASKS_FOLDER}") == [os.path.basename(CONFIG_FILE)]
            and not find_workflows(root, load_config(root))
        )
    return False

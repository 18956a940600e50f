"""Moving what earlier releases stored, or what was stored before git, into today's ledger.

No status file is touched. Each step only adds what is not there yet, and the earlier files go after
the mark of the new format is written. So a migration that was killed is simply run again.
"""

import hashlib
import json
import os
import shutil
import zlib
from contextlib import suppress
from glob import escape, glob
from typing import Any

import msgspec

from spectask_core.code.capture import SnapshotCache
from spectask_core.code.records import AnyRecord, id_of_record, store_of
from spectask_core.code.subject import WorkSubject
from spectask_core.errors import Damaged, LedgerDamage
from spectask_core.faults import logged
from spectask_core.project import registered_folders
from spectask_core.project.documents import documents_of
from spectask_core.project.roots import local_ledger, place_of, root_for, seen_file
from spectask_core.sessions import adoption
from spectask_core.sessions.activity import origin_of, read_reports
from spectask_core.sessions.adoption import StatusFile
from spectask_core.sessions.bindings import PROCESSES, SessionWork, binding_name, stored_form
from spectask_core.sessions.decisions import read_record
from spectask_core.sessions.migration.changes import EARLIER_FOLDERS_OF_CHANGES, take_changes
from spectask_core.sessions.migration.version_2 import take_checkpoints_of_version_2
from spectask_core.sessions.receipts import (
    RECEIPTS,
    Delivery,
    ReceiptFile,
    StoredReceipts,
    receipts_of_agent,
)
from spectask_core.sessions.reports import Report, Signal, write_report
from spectask_core.storage import register
from spectask_core.storage.files import (
    PRIVATE,
    checksum,
    content_of,
    digest,
    list_folder,
    make_private_folder,
    remove,
    write_disposable,
    write_durably,
)
from spectask_core.storage.git import LONG_SECONDS, GitFailed, git
from spectask_core.storage.ledger import (
    AGENTS,
    BINDINGS,
    DRAFTS,
    FORMAT,
    Ledger,
    RecordId,
    file_name,
    id_of_session,
    id_of_work,
    ledger_in,
    read_json,
)
from spectask_core.storage.locking import locked
from spectask_core.storage.recording import id_in, was_written_here
from spectask_core.storage.register import COPY, REGISTER
from spectask_core.storage.repository import main_checkout
from spectask_core.storage.times import parse_time
from spectask_core.tasks.layout import later_run_files, target_of, task_folder, task_names
from spectask_core.tasks.model import Run

_EARLIER_FOLDERS = ("records", "receipts", "checkpoints", "sessions", "reservations")
_REFS = "refs/spectask"
_EARLIER_MARK = "ready"  # version 2 had taken over what was stored without a ledger
_MARK_OF_VERSION_3 = "format-3"
_INBOX_TOPICS = (
    "approval changed question review blocked failed verify stale idle lost permission reverted "
    "unreadable undelivered"
)


def migrate(ledger: Ledger, root: str) -> None:
    mark = ledger.path_to_write(FORMAT)
    with locked(mark):
        if ledger.is_current:
            return
        os.chmod(ledger.folder, 0o700)
        snapshots = SnapshotCache(LONG_SECONDS)
        left_over = [f"{ledger.folder}/{_MARK_OF_VERSION_3}", f"{ledger.folder}/{_EARLIER_MARK}"]
        if not os.path.exists(left_over[0]):
            migration = Migration(ledger, root, snapshots)
            migration.run()
            migration.remove_refs()
            left_over += migration.left_over
        left_over += take_changes(ledger.tree, snapshots) if ledger.tree else ()
        write_durably(mark, b"", mode=PRIVATE)
        for path in left_over:
            remove(path)
        for name in (*_EARLIER_FOLDERS, *EARLIER_FOLDERS_OF_CHANGES):
            shutil.rmtree(f"{ledger.folder}/{name}", ignore_errors=True)


def _earlier_name(text: str) -> str:
    """Returns the hash by which earlier releases named files. Its first half is `checksum`."""
    return f"{checksum(text)}{zlib.adler32(text.encode(errors='replace')):08x}"


class Migration:
    """Migrates a ledger from versions 1 and 2."""

    def __init__(self, ledger: Ledger, root: str, snapshots: SnapshotCache) -> None:
        self.ledger = ledger
        self.workspaces = list(adoption.workspaces_of(ledger, root))
        self.files = list(adoption.status_files_of(ledger, root))
        self.had_register = os.path.exists(f"{ledger.folder}/{_EARLIER_MARK}")
        local = (local_ledger(each) for _, each in self.workspaces)
        self.sources = list({each.folder: each for each in (*local, ledger)}.values())[::-1]
        self.has_earlier_files = self.had_register or any(
            list_folder(f"{each.folder}/{name}")
            for each in self.sources
            for name in _EARLIER_FOLDERS
        )
        self.seen = {each: _earlier_seen(each) for _, each in self.workspaces}
        self.left_over: list[str] = []
        self.snapshots = snapshots

    def add(self, name: str, content: bytes | object) -> None:
        if not os.path.exists(f"{self.ledger.folder}/{name}"):
            data = content if isinstance(content, bytes) else json.dumps(content).encode()
            write_disposable(self.ledger.path_to_write(name), data)

    def take(self, old_path: str, name: str) -> None:
        if os.path.isfile(old_path) and old_path != f"{self.ledger.folder}/{name}":
            self.add(name, content_of(old_path))
            self.left_over.append(old_path)

    def run(self) -> None:
        self.take_register()
        for found in self.files:
            if self.has_earlier_files or any(self.seen.values()) or was_written_here(found.file):
                with suppress(Damaged, FileNotFoundError, LedgerDamage):  # it shows in the inbox
                    self.take_record(found)
        for source in self.sources:
            self.take_bindings(source)
            for name in task_names(f"{source.folder}/{AGENTS}"):
                self.take_agent(f"{source.folder}/{AGENTS}/{name}")
            for name in task_names(f"{source.folder}/originals"):
                if isinstance(stored := source.read(f"originals/{name}"), dict) and len(name) > 8:
                    self.add(f"originals/{name[:8]}", stored | {"written": stored["written"][:8]})
                    self.left_over.append(f"{source.folder}/originals/{name}")
        for root, seen in self.seen.items():
            if seen and not os.path.exists(seen_file(root)):
                write_disposable(seen_file(root), json.dumps(seen["new"]).encode())

    def remove_refs(self) -> None:
        """Deletes the earlier refs, which kept uncommitted files in the repository.

        The content store has what is needed now.
        """
        if self.ledger.tree and self.had_register:
            with logged("Removing the earlier refs", GitFailed):
                listing = git(self.ledger.top, "for-each-ref", "--format=delete %(refname)", _REFS)
                git(self.ledger.top, "update-ref", "--stdin", given=listing)

    def take_register(self) -> None:
        tree = self.ledger.tree
        for path in glob(f"{escape(self.ledger.folder)}/records/*/*.json") if tree else ():
            assert tree
            if not isinstance(stored := read_json(path), dict):
                self.take_damaged_entry(path)
                continue
            files = {}
            for file, each in stored["files"].items():
                record = id_of_work(file, parse_time(each["created"]))
                copy = f"{path.removesuffix('.json')}.{_earlier_name(file)}.copy"
                self.take(copy, f"{record}/{COPY}")
                self.take(f"{copy}.replaced", f"{record}/{COPY}.replaced")
                is_kept = bool(each["guarded"]) and os.path.exists(copy)
                files[file] = each | {"id": record, "is_kept": is_kept}
                if is_kept and not any(
                    os.path.lexists(at.absolute(file)) for at in tree.all_trees()
                ):
                    gone = tree.sibling(stored["home"]) or main_checkout(tree)
                    root = root_for(gone.absolute(file), gone.top)
                    self.files.append(StatusFile(ledger_in(gone), root, gone.absolute(file)))
            times = {_earlier_name(each["created"]): each["created"] for each in files.values()}
            name = digest(times.get(os.path.basename(path).removesuffix(".json"), path))
            self.add(f"{REGISTER}/{digest(stored['unit'])}/{name}.json", stored | {"files": files})

    def take_damaged_entry(self, path: str) -> None:
        """Moves a damaged register entry as it is.

        It stays damaged, so that the person is told and its work stays held.
        """
        for found in self.files:
            unit = found.ledger.relative(store_of(found.file).unit_of(found.file))
            if _earlier_name(unit) == os.path.basename(os.path.dirname(path)):
                self.take(path, f"{REGISTER}/{digest(unit)}/{os.path.basename(path)}")

    def take_record(self, found: StatusFile) -> None:
        ledger, root, file = found
        store = store_of(file)
        record: AnyRecord = store.load(file, even_if_damaged=True)[1]
        entry = register.entry_of(store.unit_of(file))
        known = entry.of_file(file) if entry else None
        is_new_here = not self.had_register and was_written_here(file)
        checkpoints = read_json(
            f"{ledger.folder}/checkpoints/{_checkpoints_name(found, record)}.json"
        )
        if is_new_here or (
            not (known and known.is_kept) and (checkpoints or record.concerns_person)
        ):
            adoption.adopt(file, with_decisions=is_new_here)
            if not isinstance(record, Run):
                registered_folders.register_workflow(root, file)
        record_id = id_of_record(file, record)
        if record.has_decisions or record.concerns_person:
            documents_of(root, file, record).keep()
        subject = WorkSubject(root, file, record)
        if ledger.tree and checkpoints and not subject.checkpoints:
            with logged("Migrating checkpoints", GitFailed, msgspec.ValidationError):
                take_checkpoints_of_version_2(subject, checkpoints["checkpoints"], self.snapshots)
        before_git = id_in(None, None, file, record.created)
        for source in dict.fromkeys([ledger, local_ledger(root)]):
            self.take_receipts(source, file, record_id)
            self.take(f"{source.folder}/{before_git}/{RECEIPTS}", f"{record_id}/{RECEIPTS}")
        key = task_folder(file) if isinstance(record, Run) else file
        for task_id in ("", *(() if isinstance(record, Run) else record.tasks)):
            name = file_name(record_id, task_id)
            for source in dict.fromkeys([ledger, local_ledger(root)]):
                identity = str((source.relative(file), task_id, record.created))
                for old in (_earlier_name(identity), file_name(before_git, task_id)):
                    self.take(f"{source.folder}/{DRAFTS}/{old}.json", f"{DRAFTS}/{name}.json")
            item_key = f"{key}\0{task_id}" if task_id else key
            if isinstance(reserved := ledger.read(f"reservations/{_earlier_name(item_key)}"), dict):
                reserved["basis"] = reserved["basis"][:8]
                self.add(f"{record_id}/reservation.{digest(task_id)}", reserved)
            if not (isinstance(record, Run) and later_run_files(file)):
                self.take_set_aside(item_key, name)
        folder = os.path.relpath(key if isinstance(record, Run) else os.path.dirname(file), root)
        for seen in filter(None, self.seen.values()):
            if looked := seen["looked"].get(f"{folder}@{record.created}"):
                seen["new"]["looked"][record_id] = looked
                seen["new"]["tasks"][record_id] = target_of(file).partition("/")[0]

    def take_receipts(self, source: Ledger, file: str, record: RecordId) -> None:
        name = hashlib.sha256(os.fsencode(source.relative(file))).hexdigest()[:24]
        if not isinstance(stored := source.read(f"receipts/{name}.json"), dict):
            return
        with logged("Migrating receipts", msgspec.ValidationError):
            earlier = msgspec.convert(stored, StoredReceipts)
            with ReceiptFile((self.ledger,), record, file).changing() as receipts:
                receipts.add(earlier)
                for reader, uids in stored.get("readers", {}).items():  # as version 1 had them
                    receipts.set_seen(
                        reader,
                        {*uids, *receipts.seen_by(reader)} if reader in receipts.seen else uids,
                    )

    def take_set_aside(self, item_key: str, name: str) -> None:
        for seen in filter(None, self.seen.values()):
            for topic in _INBOX_TOPICS.split() if seen["aside"] else ():
                if aside := seen["aside"].get(_earlier_name(f"{topic} {item_key}")):
                    seen["new"]["aside"][f"{topic} {name}"] = aside | {
                        "version": aside["version"][:8]
                    }

    def take_bindings(self, source: Ledger) -> None:
        """Copies the bindings into the new layout.

        Their sessions' names were not stored, so `upgrade` renames each when its session calls.
        """
        for kind in ("sessions", BINDINGS) if source != self.ledger else ("sessions",):
            for name in task_names(f"{source.folder}/{kind}"):
                new_name = f"{BINDINGS}/{name if kind == BINDINGS else name[:8]}"
                stored = source.read(f"{kind}/{name}")
                if isinstance(stored, list):
                    stored = stored_form(self.ledger, _first_releases_work(source, stored))
                elif isinstance(stored, dict) and source != self.ledger:
                    for key in ("root", "folder"):  # they start at the workspace
                        stored[key] = self.ledger.relative(source.absolute(stored[key]))
                self.add(new_name, stored or content_of(f"{source.folder}/{kind}/{name}"))

    def take_agent(self, folder: str) -> None:
        origin = origin_of(read_reports(folder))
        if origin is None:
            return
        new_folder = f"{self.ledger.folder}/{id_of_session(origin.session)}"
        self.take_set_aside(
            f"{os.path.dirname(folder)}/{_earlier_name(origin.session)}",
            os.path.basename(new_folder),
        )
        with suppress(FileNotFoundError):
            bound = f"{self.ledger.folder}/{BINDINGS}/{checksum(origin.session)}"
            os.rename(bound, f"{self.ledger.folder}/{binding_name(origin.session)}")
        self.take(
            f"{self.ledger.folder}/{PROCESSES}/{_earlier_name(origin.process)}",
            f"{PROCESSES}/{digest(origin.process)}",
        )
        if isinstance(receipt := read_json(f"{folder}/receipt"), dict):
            _take_agents_receipt(folder, receipt)
        if not os.path.exists(new_folder):
            make_private_folder(os.path.dirname(new_folder))
            os.rename(folder, new_folder)


def _take_agents_receipt(folder: str, receipt: dict[str, Any]) -> None:
    """Converts an agent's old receipt into deliveries.

    It had the ids of the last decision told, and of a cancel that a prompt had lifted.
    """
    with suppress(LedgerDamage), receipts_of_agent(folder).changing() as receipts:
        for event in read_record(folder).events:
            if event.id <= receipt["told"]:
                is_lifted = event.id == receipt["released"]
                receipts.delivered[event.uid] = Delivery(
                    "", event.time if is_lifted else receipt["time"]
                )
                if is_lifted:
                    write_report(folder, Signal.PROMPTED, Report(receipt["time"]))
    remove(f"{folder}/receipt")


def _first_releases_work(source: Ledger, stored: list[Any]) -> SessionWork:
    """Returns the work of a binding that the first release stored.

    That stored absolute paths, so they are corrected if the project has moved.
    """
    work = SessionWork(*stored[0])
    if os.path.isdir(work.root):
        return work
    return work._replace(root=source.top, folder=source.top + work.folder.removeprefix(work.root))


def _checkpoints_name(found: StatusFile, record: AnyRecord) -> str:
    if isinstance(record, Run):
        return _earlier_name(f"{target_of(found.file)} {record.run_id} {record.created}")
    return _earlier_name(str(record.created or found.ledger.relative(found.file)))


def _earlier_seen(root: str) -> dict[str, Any]:
    """Returns the person's old seen marks, with a `new` key that collects the converted ones."""
    seen = read_json(f"{os.path.dirname(seen_file(root))}/{_earlier_name(place_of(root))}.json")
    if not isinstance(seen, dict):
        return {}
    return seen | {"new": {"horizon": seen["horizon"], "looked": {}, "aside": {}, "tasks": {}}}

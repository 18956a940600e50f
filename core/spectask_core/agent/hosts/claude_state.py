"""Our server in `.claude.json`, a large file that Claude Code itself rewrites all the time."""

import json
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from spectask_core.agent.hosts import originals
from spectask_core.agent.hosts.jsonc import parse_jsonc
from spectask_core.agent.hosts.parts import Outcome
from spectask_core.agent.hosts.settings import ServerEntry
from spectask_core.errors import Damaged
from spectask_core.storage.fields import Doc
from spectask_core.storage.files import PRIVATE, beside, remove, write_durably

_STALE_AFTER = 10.0  # seconds, after which the host also assumes that a lock's owner is dead
_PATIENCE = 15.0


class StateFileEntry(ServerEntry):
    """Our server's entry in `.claude.json`.

    No copy of the original file is kept, because it is private and out of date within seconds.
    """

    def parse(self, source: str) -> Doc:
        return parse_jsonc(source, json.loads)

    def text_of(self, source: str, doc: Doc) -> str:
        """Returns the JSON as the host writes it, which escapes only unpaired surrogates."""
        indent = 2 if "\n" in source.strip() or not source.strip() else None
        text = json.dumps(doc, indent=indent, ensure_ascii=False).encode(errors="backslashreplace")
        return text.decode() + source[len(source.rstrip()) :] if doc else ""

    def install(self, root: str, command: list[str]) -> Outcome:
        return self.rewrite(root, lambda content: self.with_ours(content, command))

    def uninstall(self, root: str) -> Outcome:
        if not self.is_present(root):
            return Outcome.UNCHANGED
        outcome = self.rewrite(root, self.without_ours)
        originals.forget(self.ledger(root), root, self.path)
        return outcome

    def rewrite(self, root: str, change: Callable[[bytes], bytes]) -> Outcome:
        """Applies `change` to the file under the host's lock.

        A host that cannot get its lock writes anyway, so the file is read again before it is
        replaced.
        """
        path = os.path.normpath(f"{root}/{self.path}")
        file = os.path.realpath(path)
        os.makedirs(os.path.dirname(file), exist_ok=True)
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            content = self.content(root)
            if (wanted := change(content)) == content:
                return Outcome.UNCHANGED
            with _written_beside(file, wanted or b"{}") as new, _hosts_lock(path) as is_taken:
                if is_taken and self.content(root) == content:
                    if not wanted and file == path:
                        remove(file)
                        return Outcome.REMOVED
                    os.replace(new, file)
                    return Outcome.UPDATED if content else Outcome.CREATED
        raise Damaged("is being written by Claude Code without a pause")


@contextmanager
def _written_beside(file: str, data: bytes) -> Iterator[str]:
    write_durably(new := beside(file, f"{os.getpid()}.new"), data, mode=PRIVATE)
    with suppress(FileNotFoundError):
        shutil.copymode(file, new)
    try:
        yield new
    finally:
        remove(new)


@contextmanager
def _hosts_lock(path: str) -> Iterator[bool]:
    """Tries to take the host's lock, which is a folder, and yields whether it succeeded."""
    lock = f"{path}.lock"
    try:
        os.mkdir(lock)
    except FileExistsError:
        with suppress(OSError):  # it has been released meanwhile
            if time.time() - os.path.getmtime(lock) > _STALE_AFTER:
                os.rmdir(lock)
        time.sleep(0.05)
        yield False
        return
    try:
        yield True
    finally:
        os.rmdir(lock)

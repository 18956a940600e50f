"""Reading a file within the limits, and replacing one so that it is never seen half-written."""

import hashlib
import os
import stat
import sys
import zlib
from collections.abc import Iterable
from contextlib import suppress

from spectask_core.errors import Damaged
from spectask_core.storage.limits import MAX_FILE_BYTES, TOO_LARGE

PRIVATE = 0o600


def read_bytes(path: str) -> bytes:
    stats = os.stat(path)
    if not stat.S_ISREG(stats.st_mode):  # opening a pipe would hang
        raise Damaged("is not a regular file")
    if stats.st_size > MAX_FILE_BYTES:
        raise Damaged(TOO_LARGE)
    with open(path, "rb") as file:
        return file.read()


def read_text(path: str) -> str:
    return decoded(read_bytes(path))


def decoded(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Damaged(f"line {line}: is not UTF-8 text; save it as UTF-8") from None


def signature(path: str) -> tuple[int, int, int, int]:
    """Returns the mtime, ctime, size and inode, to detect a changed file. Zeros on error."""
    try:
        stats = os.stat(path)
    except (OSError, ValueError):
        return (0, 0, 0, 0)
    return (stats.st_mtime_ns, stats.st_ctime_ns, stats.st_size, stats.st_ino)


def cause_of(error: Damaged | OSError) -> str:
    return (error.strerror or str(error)) if isinstance(error, OSError) else str(error)


def beside(path: str, suffix: str) -> str:
    """Returns the path of the hidden file `.<name>.<suffix>` next to this one."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}.{suffix}")


def write_durably(path: str, data: bytes, *, mode: int = 0o666) -> None:
    """Replaces a file atomically, keeps its permissions and syncs it to disk.

    The temporary name is fixed, so the caller must hold a lock.
    """
    path = os.path.realpath(path)
    temporary = beside(path, "tmp")
    remove(temporary)
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            if os.path.exists(path):
                os.chmod(temporary, stat.S_IMODE(os.stat(path).st_mode))
            file.write(data)
            file.flush()
            _sync(file.fileno())
        os.replace(temporary, path)
    except OSError as error:
        remove(temporary)
        error.filename = path
        raise
    sync_folder(os.path.dirname(path))


def write_disposable(path: str, data: bytes | Iterable[bytes]) -> None:
    """Replaces a private file atomically, with no fsync. Without a lock, the last write wins."""
    make_private_folder(os.path.dirname(path))
    temporary = beside(path, f"{os.urandom(4).hex()}.tmp")
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT, PRIVATE), "wb") as file:
            file.writelines([data] if isinstance(data, bytes) else data)
        os.replace(temporary, path)
    finally:
        remove(temporary)


def make_private_folder(folder: str) -> None:
    os.makedirs(folder, 0o700, exist_ok=True)


def _sync(descriptor: int) -> None:
    """Flushes to disk. On macOS that takes F_FULLFSYNC, as fsync stops at the drive's cache."""
    os.fsync(descriptor)
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # not every file system can
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def sync_folder(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        _sync(descriptor)
    finally:
        os.close(descriptor)


def remove(path: str) -> bool:
    """Removes the file if it exists, and returns whether this call removed it."""
    try:
        os.unlink(path)
    except FileNotFoundError:
        return False
    return True


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def list_folder(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def content_of(path: str) -> bytes:
    """Returns the file's bytes, or empty bytes if it cannot be read."""
    try:
        return read_bytes(path)
    except (Damaged, OSError, ValueError):
        return b""


def digest(text: str) -> str:
    """Returns a short file name for any text."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def checksum(text: str) -> str:
    """Returns the text's CRC-32 in hex, to detect whether it has changed."""
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"

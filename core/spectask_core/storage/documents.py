"""Reading a document for display, with the reason if it cannot be shown."""

import hashlib
import os

from spectask_core.errors import Damaged
from spectask_core.storage.events import View
from spectask_core.storage.files import cause_of, read_bytes


class Document(View, frozen=True):
    path: str
    digest: str
    text: str = ""
    problem: str = ""


def read_document(path: str) -> Document:
    try:
        data = read_bytes(path).replace(b"\r\n", b"\n")
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return Document(path, "missing", problem="does not exist")
    except Damaged as error:
        return Document(path, f"{os.path.getsize(path)} bytes", problem=str(error))
    except OSError as error:
        return Document(path, "unreadable", problem=f"cannot be read: {cause_of(error)}")
    digest = hashlib.sha256(data).hexdigest()
    if b"\0" in data:
        return Document(path, digest, problem="is a binary file")
    return Document(path, digest, data.decode("utf-8-sig", "replace"))

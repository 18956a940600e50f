"""A cheap check of a shell line, so that most lines need not be parsed."""

import os
import re

_OUR_NAMES = ("spectask", "spec-task", "state.json", "status.yaml", "config.yaml", "settings.toml")
# These reach files that the line does not name.
INDIRECT = frozenset(("patch", "apply", "apply_patch"))
FOLDER_WRITERS = frozenset(("rm", "mv", "cp", "ln", "install", "rsync", "checkout", "restore"))
FILE_WRITERS = frozenset(
    {"tee", "sponge", "touch", "truncate", "dd", "unlink", "shred", "rmdir", "mkdir", "chmod"}
    | {"chown", "chgrp", "uniq", "curl", "wget", "tar", "unzip", "gzip", "gunzip", "ed", "ex"}
    | {"dos2unix", "unix2dos"}
)
# These mostly read, and write only with an option such as `-i` or `-o`.
FILTERS = frozenset(("sed", "gsed", "perl", "ruby", "yq", "awk", "gawk", "sort"))
_SEPARATORS = str.maketrans(dict.fromkeys(";&|()<>=`", " "))
_QUOTES = str.maketrans("", "", "'\"\\")


def can_matter(line: str, cwd: str) -> bool:
    """Returns whether the line could run spectask or write one of our files."""
    line = line.translate(_QUOTES)
    if _has_our_name(line):
        return True
    words = set(line.translate(_SEPARATORS).split())
    programs = {os.path.basename(word) for word in words}
    if programs & INDIRECT:
        return True
    writes_folders = bool(programs & FOLDER_WRITERS)
    writes_files = programs & FILE_WRITERS or (programs & FILTERS and any(map(_may_write, words)))
    if not (writes_folders or writes_files or _redirects_to_file(line)):
        return False
    if any(sign in line for sign in "*?[{$`~\0") or words & {"cd", "pushd", "-C", "--chdir"}:
        return True
    paths = [os.path.join(cwd, word) for word in words]
    if writes_folders and any(map(os.path.isdir, paths)):
        return True
    return any(_has_our_name(os.path.realpath(path)) for path in paths)


def _may_write(word: str) -> bool:
    return word.startswith("-") and any(letter in word for letter in "iIo")


def _has_our_name(text: str) -> bool:
    return any(name in text for name in _OUR_NAMES)


def _redirects_to_file(line: str) -> bool:
    return ">" in line and bool(re.search(r">(?!>|&[\d-]| */dev/null)", line))

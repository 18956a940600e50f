"""What a command prints, where that can be told. It feeds pipes and substitutions."""

import os
import re
from fnmatch import fnmatchcase

from spectask_core.agent.hooks.protected import paths_below
from spectask_core.agent.hooks.shell import git
from spectask_core.agent.hooks.shell.command import SOME_FILES, UNKNOWN, Command, Options, is_known
from spectask_core.agent.hooks.shell.find import Find
from spectask_core.agent.hooks.shell.words import with_escapes_decoded
from spectask_core.agent.hooks.shell.writes import text_in
from spectask_core.storage.files import content_of

GREP_VALUED = (
    "-e --regexp -f --file -m --max-count -A -B -C --include --exclude --exclude-dir "
    "-g --glob -t --type"
)
PLAIN_SEARCH = (
    "-l --files-with-matches -r -R --recursive -E -F -i -v -w -I -s -Z -0 --null -e --include "
    "--exclude-dir"
)
MAX_SEARCHED_BYTES = 20_000_000


def output_of(command: Command) -> str:
    operands = Options(command.arguments).operands
    match command.program:
        case "cd" | "true" | ":" | "set":
            return ""
        case "echo":
            return echo(command.arguments)
        case "printf" if command.arguments:
            return printf(command.arguments[0], command.arguments[1:])
        case "pwd":
            return as_lines([command.cwd])
        case "cat":
            return "".join(text_in(each, command) for each in operands or ["-"])
        case "tee":
            return command.stdin
        case "sort" | "uniq" if not operands:
            return command.stdin
        case "head" | "tail":
            return first_or_last_lines(command)
        case "which":
            return as_lines(operands)
        case "dirname":
            return as_lines([os.path.dirname(each) or "." for each in operands])
        case "basename" if len(operands) == 1 and is_known(operands[0]):
            return as_lines([os.path.basename(operands[0].rstrip("/"))])
        case "realpath" | "readlink":
            paths = map(command.path, operands)
            return as_lines([os.path.realpath(each) if is_known(each) else each for each in paths])
        case "ls":
            return listing(command)
        case "find":
            return Find(command).output()
        case "grep" | "egrep" | "fgrep" | "rg":
            return search(command)
        case "git":
            return git.output_of(command)
    return UNKNOWN


def as_lines(items: list[str]) -> str:
    return "".join(f"{item}\n" for item in items)


def echo(words: list[str]) -> str:
    flags = ""
    while words and re.fullmatch(r"-[neE]+", words[0]):
        flags += words[0]
        words = words[1:]
    text = " ".join(words) + ("" if "n" in flags else "\n")
    return with_escapes_decoded(text) if "e" in flags else text


def printf(template: str, values: list[str]) -> str:
    pieces = with_escapes_decoded(template).split("%s")
    if any("%" in piece for piece in pieces) or template.startswith("-"):
        return UNKNOWN
    printed = []
    values = list(values)
    while True:
        printed.append(pieces[0])
        for piece in pieces[1:]:
            printed += [values.pop(0) if values else "", piece]
        if not values or len(pieces) == 1:
            return "".join(printed)


def listing(command: Command) -> str:
    options = Options(command.arguments)
    operands = options.operands or ["."]
    paths = [command.path(each) for each in operands]
    if not (options.has_only("-1 -d -t -r") and all(map(is_known, paths))):
        return UNKNOWN
    if options.has("-d") or not any(map(os.path.isdir, paths)):
        return as_lines(operands)
    if len(paths) > 1 or not os.access(paths[0], os.R_OK):
        return UNKNOWN
    return as_lines(sorted(name for name in os.listdir(paths[0]) if not name.startswith(".")))


def first_or_last_lines(command: Command) -> str:
    options = Options([re.sub(r"^-(?=\d)", "-n", word) for word in command.arguments], "-n")
    count = options.value("-n", "10")
    is_plain = not options.operands and options.has_only("-n") and count.isdigit()
    if not (is_plain and is_known(command.stdin)):
        return UNKNOWN
    lines = command.stdin.splitlines()
    start = 0 if command.program == "head" else max(0, len(lines) - int(count))
    return as_lines(lines[start : start + int(count)])


def search(command: Command) -> str:
    options = Options(command.arguments, GREP_VALUED)
    places = list(options.operands)
    patterns = options.values("-e")
    if places and not options.has("-e --regexp -f --file --files"):
        patterns.append(places.pop(0))
    wanted = simple_search(patterns, options, command.program)
    if options.has("-l -L --files-with-matches --files-without-match --files"):
        return matching_files(None if options.has("-v") else wanted, places, options, command)
    if places or not wanted or not is_known(command.stdin):
        return UNKNOWN
    lines = command.stdin.splitlines()
    hits = {line for line in lines if wanted.search(os.fsencode(line))}
    kept = set(lines) - hits if options.has("-v") else hits
    return as_lines([line for line in lines if line in kept or SOME_FILES in line])


def matching_files(
    wanted: re.Pattern[bytes] | None, places: list[str], options: Options, command: Command
) -> str:
    """A search that is not simple stands for some files in the places searched."""
    found = []
    for place in places or ["."]:
        path = command.path(place)
        if not is_known(path):
            found.append(UNKNOWN)
        elif wanted and (files := files_holding(wanted, path, options, command.program)):
            found += (place + each.removeprefix(path) for each in files)
        elif os.path.isdir(path):
            found.append(os.path.join(place, SOME_FILES))
        elif not wanted:
            found.append(place)
    return as_lines(found)


def simple_search(patterns: list[str], options: Options, program: str) -> re.Pattern[bytes] | None:
    """Only what means the same to Python, and has no repetition that could make it slow."""
    if not patterns or not options.has_only(PLAIN_SEARCH):
        return None
    if options.has("-F") or program == "fgrep":
        patterns = [re.escape(each) for each in patterns]
    elif not all(re.fullmatch(r"""[\w :/,="'.^$|-]+""", each) for each in patterns):
        return None
    elif program == "grep" and not options.has("-E"):
        patterns = [each.replace("|", r"\|") for each in patterns]
    pattern = "|".join(patterns)
    if options.has("-w"):
        pattern = rf"\b(?:{pattern})\b"
    return re.compile(pattern.encode(), re.M | re.I if options.has("-i") else re.M)


def files_holding(wanted: re.Pattern[bytes], top: str, options: Options, program: str) -> list[str]:
    skipped = [".*"] if program == "rg" else options.values("--exclude-dir")
    included = options.values("--include") or ["*"]
    files = []
    searched = 0
    for path in paths_below(top, lambda folder: folder == top or not is_named(folder, skipped)):
        if is_named(path, included) and (data := content_of(path)):
            if wanted.search(data):
                files.append(path)
            searched += len(data)
            if searched > MAX_SEARCHED_BYTES:
                break
    return files


def is_named(path: str, globs: list[str]) -> bool:
    return any(fnmatchcase(os.path.basename(path), each) for each in globs)

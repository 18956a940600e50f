"""What a command prints, where that can be told. It feeds pipes and substitutions."""

import os
import re
from fnmatch import fnmatchcase

from spectask_core.agent.hooks.protected import content, paths_below
from spectask_core.agent.hooks.shell import git
from spectask_core.agent.hooks.shell.command import SOME_FILES, UNKNOWN, Command, Options, is_known
from spectask_core.agent.hooks.shell.find import Find
from spectask_core.agent.hooks.shell.words import with_escapes_decoded
from spectask_core.agent.hooks.shell.writes import text_in

GREP_VALUED = (
    "-e --regexp -f --file -m --max-count -A -B -C --include --exclude --exclude-dir "
    "-g --glob -t --type"
)
PLAIN_SEARCH = "-l --files-with-matches -r -R --recursive -F -I -s -Z -0 --null --include"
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
            return matching_files(command)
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


def matching_files(command: Command) -> str:
    """A search for plain text is made. Any other stands for some files in the places searched."""
    options = Options(command.arguments, GREP_VALUED)
    if not options.has("-l -L --files-with-matches --files-without-match --files"):
        return UNKNOWN
    places = list(options.operands)
    wanted = UNKNOWN
    if places and not options.has("-e --regexp -f --file --files"):
        wanted = places.pop(0)
    is_plain = options.has_only(PLAIN_SEARCH) and re.fullmatch(r"[\w :/,=-]+", wanted)
    found = []
    for place in places or ["."]:
        path = command.path(place)
        if not is_known(path):
            found.append(UNKNOWN)
        elif is_plain and (files := files_holding(wanted, path, options, command.program)):
            found += (place + each.removeprefix(path) for each in files)
        else:
            folder = place if os.path.isdir(path) else os.path.dirname(place)
            found.append(os.path.join(folder, SOME_FILES))
    return as_lines(found)


def files_holding(text: str, top: str, options: Options, program: str) -> list[str]:
    def is_entered(path: str) -> bool:
        is_hidden = path != top and os.path.basename(path).startswith(".")
        return not (is_hidden and program == "rg")

    names = options.values("--include") or ["*"]
    files = []
    searched = 0
    for path in paths_below(top, is_entered):
        if any(fnmatchcase(os.path.basename(path), name) for name in names):
            data = content(path)
            if text.encode() in data:
                files.append(path)
            searched += len(data)
            if searched > MAX_SEARCHED_BYTES:
                break
    return files

"""Programs that run another command, or a script."""

import os
import re
import shlex
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from spectask_core.agent.hooks.shell.command import (
    SOME_FILES,
    UNKNOWN,
    Command,
    Options,
    could_be_any_option,
)


class Launcher(NamedTuple):
    valued: str = ""  # its options that take a value
    own_operands: int = 0  # before the command
    folder: str = ""  # its options that change the folder
    writing: str = ""  # its options that make it write


_UV_VALUED = (
    "--with -w --with-editable --with-requirements --python -p --project --directory --package "
    "--extra --group --only-group --no-group --env-file --from --index --index-url --config-file"
)
_UV = Launcher(_UV_VALUED, folder="--directory")
_CONDA = Launcher("-n --name -p --prefix --cwd", folder="--cwd")
_LAUNCHERS = {
    "env": Launcher("-u --unset -C --chdir -S --split-string", folder="-C --chdir"),
    "sudo": Launcher(
        "-u --user -g --group -h --host -p --prompt -C -D --chdir -r -t -T -U",
        folder="-D --chdir",
        writing="-e --edit",
    ),
    "doas": Launcher("-u -C"),
    "timeout": Launcher("-k --kill-after -s --signal", own_operands=1),
    "nice": Launcher("-n --adjustment"),
    "ionice": Launcher("-c --class -n --classdata"),
    "stdbuf": Launcher("-i -o -e --input --output --error"),
    "time": Launcher("-f --format -o --output", writing="-o --output"),
    "taskset": Launcher(own_operands=1),
    "exec": Launcher("-a"),
    "nohup": Launcher(),
    "setsid": Launcher(),
    "command": Launcher(),
    "builtin": Launcher(),
    "busybox": Launcher(),
    "uvx": _UV,
    "uv run": _UV,
    "uv tool run": _UV,
    "pipx run": Launcher("--spec --python"),
    "poetry run": Launcher("-C --directory -P --project", folder="-C --directory"),
    "pipenv run": Launcher(),
    "pdm run": Launcher("-p --project"),
    "hatch run": Launcher(),
    "conda run": _CONDA,
    "mamba run": _CONDA,
    "micromamba run": _CONDA,
}
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "ash")
_XARGS_VALUED = (
    "-a --arg-file -d --delimiter -E -I -L -n --max-args -P --max-procs -s --max-chars -J"
)
_FIND_RUNNING = ("-exec", "-execdir", "-ok", "-okdir")
_FIND_PRINTING_TO_FILE = ("-fprint", "-fprint0", "-fprintf", "-fls")


class Launch(NamedTuple):
    commands: list[Command]
    settings: Sequence[tuple[str, str]] = ()  # environment variables
    is_harmless: bool = True  # apart from its commands and settings


class Script(NamedTuple):
    source: str
    arguments: list[str]  # from `$0` on
    stdin: str = UNKNOWN


def script_of(command: Command) -> Script | None:
    """Returns the script that a shell or `trap` is given, or None. A script file is not read."""
    if command.program == "trap" and len(command.arguments) > 1:
        return Script(command.arguments[0], [])
    if command.program not in _SHELLS:
        return None
    arguments = [re.sub(r"^\+(?=[a-zA-Z]+$)", "-", word) for word in command.arguments]
    options = Options(arguments, "-o -O --rcfile --init-file", in_front=True)
    if options.has("-n --version --help"):
        return None
    if options.has("-c") and options.operands:
        return Script(options.operands[0], options.operands[1:], command.stdin)
    if options.has("-s") or options.operands in ([], ["-"], ["/dev/stdin"]):
        return Script(command.stdin, [command.program, *options.operands])
    return None


def launched_by(command: Command) -> Launch | None:
    match command.program:
        case "xargs":
            return _xargs(command)
        case "find":
            return _find_actions(command)
        case "watch":
            words = Options(command.arguments, "-n --interval", in_front=True).operands
            return Launch([command._replace(words=["sh", "-c", " ".join(words)])])
        case "flock":
            return _flock(command)
        case name if re.fullmatch(r"python[\d.]*t?|pypy[\d.]*", name):
            return _python_module(command)
    return _through_launcher(command)


def _find_actions(command: Command) -> Launch | None:
    """Returns commands equivalent to `find`'s actions, on unknown files in its start folders."""
    words = [word for word in command.arguments if word not in ("-H", "-L", "-P", "-E")]
    starts = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), words))
    found = [
        start if os.path.isfile(command.path(start)) else os.path.join(start, SOME_FILES)
        for start in starts or ["."]
    ]
    runs = []
    rest = iter(words)
    for word in rest:
        if word == "-delete":
            runs.append(["rm", "--", *found])
        elif word in _FIND_PRINTING_TO_FILE:
            runs.append(["tee", "--", next(rest, UNKNOWN)])
        elif word in _FIND_RUNNING:
            action = list(takewhile(lambda each: each not in (";", "+"), rest)) or [UNKNOWN]
            runs += ([each.replace("{}", path) for each in action] for path in found)
    commands = [command._replace(words=each, stdin=UNKNOWN) for each in runs]
    # An unknown argument may be one more action.
    is_harmless = not any(map(could_be_any_option, words))
    return Launch(commands, is_harmless=is_harmless) if commands else None


def _flock(command: Command) -> Launch | None:
    valued = "-w --wait --timeout -E --conflict-exit-code"
    words = Options(command.arguments, valued, in_front=True).operands[1:]
    if words[:1] in (["-c"], ["--command"]):
        words = ["sh", "-c", *words[1:]]
    return Launch([command._replace(words=words)], is_harmless=False) if words else None


def _through_launcher(command: Command) -> Launch | None:
    name = command.program
    words = command.arguments
    while name not in _LAUNCHERS:
        if not any(known.startswith(f"{name} ") for known in _LAUNCHERS):
            return None
        options = Options(words, f"{_UV_VALUED} -C", in_front=True)
        if not options.operands:
            return None
        command = command.inside(options.values("--directory -C"))
        name = f"{name} {options.operands[0]}"
        words = options.operands[1:]
    launcher = _LAUNCHERS[name]
    options = Options(words, launcher.valued, in_front=True)
    words = options.operands[launcher.own_operands :]
    if name == "command" and options.has("-v -V"):
        words = ["which", *words]
    if name == "env":
        split = shlex.split(options.value("-S --split-string"))
        words = split + (words[1:] if words[:1] == ["-"] else words) or ["printenv"]
    settings = []
    while words and (setting := re.fullmatch(r"(?s)(\w+)=(.*)", words[0])):
        settings.append((setting[1], setting[2]))
        words = words[1:]
    command = command.inside(options.values(launcher.folder))
    commands = [command._replace(words=words)] if words else []
    return Launch(commands, settings, not options.has(launcher.writing))


def _python_module(command: Command) -> Launch | None:
    """Returns `python -m name` as the command `python/name`.

    The folder keeps it from being taken for an installed program.
    """
    words = command.arguments
    for end in range(1, len(words) + 1):
        options = Options(words[:end], "-m -c -W -X", in_front=True)
        if options.operands or options.has("-c"):
            return None
        if (module := options.value("-m", UNKNOWN)) != UNKNOWN:
            return Launch([command._replace(words=[f"python/{module}", *words[end:]])])
    return None


def _xargs(command: Command) -> Launch:
    """Returns the command that `xargs` runs, taking its input for files in the current folder."""
    options = Options(command.arguments, _XARGS_VALUED, attached="-i -e -l", in_front=True)
    words = options.operands or ["echo"]
    if options.has("-I -i -J --replace"):
        mark = options.value("-I -i -J --replace") or "{}"
        words = [word.replace(mark, SOME_FILES) for word in words]
    else:
        words = [*words, SOME_FILES]
    return Launch([command._replace(words=words, stdin=UNKNOWN)])

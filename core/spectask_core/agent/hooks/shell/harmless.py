"""The commands that certainly only read. A held agent may run these, and nothing else."""

import os
import re

from spectask_core.agent.hooks.shell import git, sed
from spectask_core.agent.hooks.shell.command import Command, Options, could_be_any_option, is_exact
from spectask_core.agent.hooks.shell.writers import AWK_VALUED, UNIQ_VALUED, YQ_VALUED

_SYSTEM_FOLDERS = ("", "/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin")
# No argument makes these write or run anything.
_ALWAYS = frozenset(
    {"cat", "tac", "head", "tail", "nl", "wc", "cut", "tr", "rev", "paste", "join", "comm", "fold"}
    | {"fmt", "column", "expand", "od", "hexdump", "strings", "jq", "diff", "cmp", "zcat", "more"}
    | {"grep", "egrep", "fgrep", "zgrep", "ls", "stat", "du", "df", "realpath", "readlink"}
    | {"basename", "dirname", "md5sum", "sha1sum", "sha256sum", "sha512sum", "shasum", "cksum"}
    | {"pwd", "which", "whereis", "type", "whoami", "id", "uname", "nproc", "printenv", "uptime"}
    | {"ps", "pgrep", "free", "echo", "printf", "seq", "expr", "sleep", "true", "false", ":"}
    | {"test", "[", "cd", "pushd", "popd", "dirs", "read", "set", "shift", "wait", "exit"}
    | {"return", "break", "continue"}
)
# These only read, unless they are given one of these options.
_UNLESS = {
    "rg": "--pre --hostname-bin",
    "ag": "--pager",
    "fd": "-x -X --exec --exec-batch",
    "fdfind": "-x -X --exec --exec-batch",
    "sort": "-o --output --compress-program",
    "tree": "-o -R",
    "file": "-C --compile",
    "less": "-o -O --log-file --LOG-FILE",
    "base64": "-o --output",
    "find": "",  # one with actions is read as the commands that do the same
}
# Variables that decide which code a program runs.
_STEERING = (
    r"PATH|ENV|BASH_ENV|CDPATH|PS4|.*PAGER|LESS.*|RIPGREP_CONFIG_PATH|(LD|DYLD|GIT)_.*"
    r"|PYTHON(PATH|HOME|STARTUP)"
)


def is_installed(command: Command) -> bool:
    """Returns whether the command runs an installed program. `./ls` may be anything."""
    folder = os.path.dirname(command.words[0])
    is_python = command.program.startswith("python") and os.path.basename(folder) == "bin"
    return is_python or folder in _SYSTEM_FOLDERS


def is_harmless_setting(name: str, value: str) -> bool:
    if name.endswith("PAGER") and value in ("", "cat"):
        return True
    return not re.fullmatch(_STEERING, name)


def _sets_steering_variable(command: Command) -> bool:
    names = {"read": command.arguments, "printf": command.arguments[:2]}.get(command.program, ())
    return any(re.fullmatch(_STEERING, each.removeprefix("-v")) for each in names)


def only_reads(command: Command) -> bool:
    if not is_installed(command) or _sets_steering_variable(command):
        return False
    if command.program in _ALWAYS:
        return True
    if any(map(could_be_any_option, command.arguments)):
        return False
    if command.program in _UNLESS:
        return not Options(command.arguments).has(_UNLESS[command.program])
    match command.program:
        case "git":
            return git.only_reads(command)
        case "sed" | "gsed":
            return sed.only_reads(command)
        case "awk" | "gawk" | "mawk":
            return _awk_only_reads(command)
        case "yq":
            writing = "-i --inplace --in-place -s --split-exp --split-exp-file"
            return not Options(command.arguments, YQ_VALUED).has(writing)
        case "uniq":
            return len(Options(command.arguments, UNIQ_VALUED).operands) < 2
        case "xxd":
            return len(Options(command.arguments, "-l -s -c -g").operands) < 2
        case "date":
            options = Options(command.arguments, "-d --date -r", attached="-I")
            return not options.has("-s --set") and all(w.startswith("+") for w in options.operands)
        case "tee":
            return set(Options(command.arguments).operands) <= {"/dev/null", "/dev/stderr"}
    return False


def _awk_only_reads(command: Command) -> bool:
    options = Options(command.arguments, AWK_VALUED, in_front=True)
    if not options.operands or not options.has_only("-F -v"):
        return False
    program = options.operands[0]
    if not is_exact(program):
        return False
    return not re.search(r"(?s)system|getline|@|print.*[>|]", program)

"""The usual programs that write files, and which of their arguments name those."""

import os
import re
from collections.abc import Callable

from spectask_core.agent.hooks.protected import files_in_agent_patch
from spectask_core.agent.hooks.shell import git, sed
from spectask_core.agent.hooks.shell.command import Command, Options, is_known
from spectask_core.agent.hooks.shell.writes import Reach, Write, files_in_diff, text_in, writes_to

# These write every operand. Each comes with its options that take a value.
WRITING_OPERANDS = {
    "tee": "",
    "sponge": "",
    "touch": "-d --date -r --reference -t",
    "truncate": "-s --size -r --reference",
    "shred": "-n --iterations -s --size",
    "ed": "-p --prompt",
    "ex": "-c --cmd -S -u",
    "dos2unix": "-c",
    "unix2dos": "-c",
}
# These write the value of an option.
WRITING_OPTIONS = {
    "sort": "-o --output",
    "curl": "-o --output",
    "wget": "-O --output-document",
}
_COPY_VALUED = "-t --target-directory -S --suffix"
AWK_VALUED = "-F -v -f --file -e --source -i --include"
UNIQ_VALUED = "-f --skip-fields -s --skip-chars -w --check-chars"
YQ_VALUED = "-I --indent -o --output-format -p --input-format --from-file --expression"


def writes_of(command: Command) -> list[Write]:
    """Returns what a command writes, or an empty list for an unknown program."""
    if command.arguments in (["--help"], ["--version"]):
        return []
    if (valued := WRITING_OPERANDS.get(command.program)) is not None:
        return writes_to(Options(command.arguments, valued).operands, command)
    if names := WRITING_OPTIONS.get(command.program):
        return writes_to(Options(command.arguments, names).values(names), command)
    writer = WRITERS.get(command.program)
    return writer(command) if writer else []


def remove(command: Command) -> list[Write]:
    options = Options(command.arguments)
    reach = Reach.TREE if options.has("-r -R --recursive") else Reach.ENTRY
    return writes_to(options.operands, command, reach)


def _make_folders(command: Command) -> list[Write]:
    writes = writes_to(Options(command.arguments, "-m --mode").operands, command)
    return [each for each in writes if not os.path.isdir(each.path)]


def _change_attributes(command: Command) -> list[Write]:
    """Returns what `chmod`, `chown` or `chgrp` writes.

    The first operand is the mode or the owner. A mode may look like an option.
    """
    words = [re.sub(r"^-(?=[rwxXst]+$)", "a-", word) for word in command.arguments]
    options = Options(words, "--reference")
    return writes_to(options.operands[0 if options.has("--reference") else 1 :], command)


def _destinations(command: Command, options: Options, reach: Reach) -> list[Write]:
    """Returns where `cp` or a similar program puts each source."""
    sources = list(options.operands)
    if folder := options.value("-t --target-directory"):
        target = command.path(folder)
        is_folder = True
    elif len(sources) > 1:
        target = command.path(sources.pop())
        is_folder = len(sources) > 1 or target.endswith("/") or os.path.isdir(target)
    else:
        return []
    if options.has("-T --no-target-directory") or not is_folder:
        return [Write(target, reach, command.path(each)) for each in sources]
    writes = []
    for source in sources:
        name = source if options.has("--parents") else os.path.basename(source.rstrip("/"))
        path = os.path.join(target, name.lstrip("/") if is_known(name) else "")
        writes.append(Write(path, reach, command.path(source) if is_known(name) else ""))
    return writes


def _copy(command: Command) -> list[Write]:
    return _destinations(command, Options(command.arguments, _COPY_VALUED), Reach.CONTENT)


def _move(command: Command) -> list[Write]:
    options = Options(command.arguments, _COPY_VALUED)
    sources = options.operands if options.has("-t --target-directory") else options.operands[:-1]
    return writes_to(sources, command, Reach.TREE) + _destinations(command, options, Reach.ENTRY)


def _link(command: Command) -> list[Write]:
    options = Options(command.arguments, _COPY_VALUED)
    if len(options.operands) == 1 and not options.has("-t --target-directory"):
        options.operands.append(".")
    if options.has("-n --no-dereference") and options.operands:
        last = command.path(options.operands[-1])
        if os.path.islink(last):
            return [Write(last, Reach.ENTRY)]
    return _destinations(command, options, Reach.ENTRY)


def _install(command: Command) -> list[Write]:
    options = Options(command.arguments, f"{_COPY_VALUED} -m --mode -o --owner -g --group")
    if options.has("-d --directory"):
        return writes_to(options.operands, command)
    return _destinations(command, options, Reach.ENTRY)


def _rsync(command: Command) -> list[Write]:
    valued = "-e --rsh -f --filter --exclude --include --exclude-from --files-from --chmod"
    options = Options(command.arguments, valued)
    if len(options.operands) < 2 or options.has("-n --dry-run") or ":" in options.operands[-1]:
        return []
    # A closing slash means a folder's content, and `-t` keeps times.
    words = [re.sub(r"/$", "/.", each) for each in options.operands]
    writes = _destinations(command, Options(["--", *words]), Reach.CONTENT)
    if options.has("--delete") and not options.has("--exclude -f --filter --exclude-from"):
        return [Write(each.path, Reach.TREE) for each in writes]
    return writes


def _dd(command: Command) -> list[Write]:
    return writes_to([word[3:] for word in command.arguments if word.startswith("of=")], command)


def _interpreter_in_place(command: Command) -> list[Write]:
    """Returns the files that `perl -i` or `ruby -i` edits.

    Digits after `-0` or `-l` are read as flags, which does no harm.
    """
    options = Options(
        command.arguments, "-e -E -I -r", attached="-i -M -m -F -x -C -D -d", in_front=True
    )
    if not options.has("-i"):
        return []
    return writes_to(options.operands[0 if options.has("-e -E") else 1 :], command)


def _awk(command: Command) -> list[Write]:
    options = Options(command.arguments, AWK_VALUED, in_front=True)
    if "inplace" not in options.values("-i --include"):
        return []
    files = options.operands[0 if options.has("-f --file -e --source") else 1 :]
    return writes_to([each for each in files if not re.match(r"\w+=", each)], command)


def _yq(command: Command) -> list[Write]:
    options = Options(command.arguments, YQ_VALUED)
    if not options.has("-i --inplace --in-place"):
        return []
    operands = options.operands
    if operands[:1] in (["e"], ["eval"], ["ea"], ["eval-all"]):
        operands = operands[1:]
    has_expression = len(operands) > 1 and not options.has("--from-file --expression")
    files = operands[1:] if has_expression else operands
    return writes_to(files[:1], command)


def _uniq(command: Command) -> list[Write]:
    return writes_to(Options(command.arguments, UNIQ_VALUED).operands[1:], command)


def _compress(command: Command) -> list[Write]:
    options = Options(command.arguments, "-S --suffix")
    if options.has("-c --stdout -l --list -t --test"):
        return []
    made = [each[:-3] if each.endswith(".gz") else f"{each}.gz" for each in options.operands]
    removed = [] if options.has("-k --keep") else options.operands
    return writes_to([*made, *removed], command, Reach.ENTRY)


def _tar(command: Command) -> list[Write]:
    words = command.arguments
    if words and not words[0].startswith("-"):
        words[0] = f"-{words[0]}"
    options = Options(words, "-f --file -C --directory")
    if options.has("-x --extract") and not options.has("-O --to-stdout"):
        return writes_to([options.value("-C --directory", ".")], command)
    return writes_to(options.values("-f --file"), command) if options.has("-c --create") else []


def _unzip(command: Command) -> list[Write]:
    options = Options(command.arguments, "-d -P")
    only_reads = options.has("-l -t -p -c -v -z -Z")
    return [] if only_reads else writes_to([options.value("-d", ".")], command)


def _patch(command: Command) -> list[Write]:
    valued = "-p --strip -i --input -d --directory -o --output -r --reject-file -F --fuzz -z -B -D"
    options = Options(command.arguments, valued)
    if options.has("--dry-run"):
        return []
    command = command.inside(options.values("-d --directory"))
    named = options.values("-o --output") or options.operands[:1]
    diff = text_in(options.value("-i --input", "-"), command)
    return writes_to(named or files_in_diff(diff, options.value("-p --strip")), command)


def apply_patch(command: Command) -> list[Write]:
    """Returns the files that `apply_patch` writes. Codex accepts it in a shell line too."""
    return writes_to(files_in_agent_patch("\n".join([*command.arguments, command.stdin])), command)


def _git_command(command: Command) -> list[Write]:
    inner = git.subcommand(command)
    if inner.program == "mv" and not Options(inner.arguments).has("-n --dry-run"):
        return _move(inner)
    return git.writes_of(inner)


WRITERS: dict[str, Callable[[Command], list[Write]]] = {
    "rm": remove,
    "rmdir": remove,
    "unlink": remove,
    "mkdir": _make_folders,
    "chmod": _change_attributes,
    "chown": _change_attributes,
    "chgrp": _change_attributes,
    "cp": _copy,
    "mv": _move,
    "ln": _link,
    "install": _install,
    "rsync": _rsync,
    "dd": _dd,
    "sed": sed.writes_of,
    "gsed": sed.writes_of,
    "perl": _interpreter_in_place,
    "ruby": _interpreter_in_place,
    "awk": _awk,
    "gawk": _awk,
    "yq": _yq,
    "uniq": _uniq,
    "gzip": _compress,
    "gunzip": _compress,
    "tar": _tar,
    "unzip": _unzip,
    "patch": _patch,
    "apply_patch": apply_patch,
    "git": _git_command,
}

"""The `spectask` command. Each command has a module here; `parser.py` lists them."""

import gc
import io
import os
import sys
from contextlib import suppress

from spectask_core.errors import as_refusal


def start() -> int:
    """The program. An agent waits for each hook and call, so those skip Python's clean-up."""
    exit_status = main()
    if sys.argv[1:2] in (["hook"], ["tool"]):
        with suppress(OSError):
            sys.stderr.flush()
        os._exit(exit_status)
    return exit_status


def main() -> int:
    if sys.getfilesystemencoding() != "utf-8":  # the files are UTF-8, and so are the paths in them
        os.execv(
            sys.executable, [sys.executable, "-X", "utf8", "-m", "spectask_tui", *sys.argv[1:]]
        )
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        exit_status = dispatch(sys.argv[1:])
        sys.stdout.flush()
        gc.freeze()  # or the interpreter would walk every object once more on its way out
        return exit_status
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Python flushes standard output again at exit, which would report the broken pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        if os.environ.get("SPECTASK_DEBUG"):
            raise
        from spectask_tui.cli.output import complain

        complain(as_refusal(error))
        return 1


def dispatch(arguments: list[str]) -> int:
    """The usual forms of the console, a hook and a tool call skip the parser, to start sooner."""
    gc.disable()  # importing makes many objects and little garbage
    match arguments:
        case []:
            from spectask_tui.cli import console

            if console.has_terminal() and os.stat(".").st_nlink:  # the parser explains the rest
                return console.open_here()
        case ["hook", name]:
            from spectask_tui.cli import hook

            if name in hook.NAMES:
                return hook.answer(name, "")
        case ["hook", name, "--host", host]:
            from spectask_tui.cli import hook

            if name in hook.NAMES and host in hook.HOST_NAMES:
                return hook.answer(name, host)
        case ["tool", name] if not name.startswith("-"):
            from spectask_tui.cli import tool

            return tool.call(name, "{}", os.getcwd())
        case ["tool", name, source] if not name.startswith("-"):
            from spectask_tui.cli import tool

            if source == "-" or source.startswith("{"):
                return tool.call(name, source, os.getcwd())
    from spectask_tui.cli.parser import run

    gc.freeze()
    gc.enable()
    return run(arguments)

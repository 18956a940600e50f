"""The `spectask` command. Each command has a module here; `parser.py` lists them."""

import gc
import io
import os
import sys
from contextlib import suppress

from spectask_core.errors import as_refusal


def start() -> int:
    """Runs `main` as the program's entry point.

    Hooks and tool calls exit without the interpreter's clean-up, because an agent waits for them.
    """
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
        exit_status = _dispatch(sys.argv[1:])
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


def _dispatch(arguments: list[str]) -> int:
    """Runs the command line, and returns the exit status.

    A hook runs at every step of every agent, so its usual forms skip the parser.
    """
    gc.disable()  # importing makes many objects and little garbage
    if arguments[:1] == ["hook"]:
        from spectask_tui.cli import hook

        match arguments[1:]:
            case [name] if name in hook.NAMES:
                return hook.answer(name, "")
            case [name, "--host", host, *rest] if (
                name in hook.NAMES and host in hook.HOST_NAMES and rest in ([], ["--user"])
            ):
                return hook.answer(name, host, is_users=bool(rest))
    from spectask_tui.cli.parser import run

    return run(arguments)

"""The `spectask` command. Hooks and tool calls come most often, so they are dispatched before anything is loaded."""

import gc
import io
import os
import sys

from spectask_core.agent.hooks.formats import HOOKS, HOSTS
from spectask_core.errors import as_refusal
from spectask_tui.cli import for_agents


def main() -> int:
    if sys.getfilesystemencoding() != "utf-8":  # the files are UTF-8, and so are the paths in them
        os.execv(
            sys.executable, [sys.executable, "-X", "utf8", "-m", "spectask_tui", *sys.argv[1:]]
        )
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        status = dispatch(sys.argv[1:])
        sys.stdout.flush()
        gc.freeze()  # or the interpreter would walk every object once more on its way out
        return status
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(
            os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno()
        )  # or the last flush would complain
        return 1
    except Exception as error:
        if os.environ.get("SPECTASK_DEBUG"):
            raise
        from spectask_tui.cli.output import complain

        complain(as_refusal(error))
        return 1


def dispatch(arguments: list[str]) -> int:
    match arguments:
        case ["hook", name] if name in HOOKS:
            return for_agents.hook(name, "")
        case ["hook", name, "--host", host] if name in HOOKS and host in HOSTS:
            return for_agents.hook(name, host)
        case ["tool", name, source] if not name.startswith("-") and source.startswith("{"):
            return for_agents.tool(name, source, os.getcwd())
    from spectask_tui.cli.parser import run

    return run(arguments)

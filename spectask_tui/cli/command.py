"""What a command provides, and the options that several commands share."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from typing import Protocol


class Command(Protocol):
    """A subcommand, which is usually a module named after it.

    `spectask --help` imports them all, so what is slow to import belongs inside `run`.
    """

    SUMMARY: str

    def add_arguments(self, parser: ArgumentParser) -> None: ...

    def run(self, options: Namespace, cwd: str) -> int:
        """Runs the command, and returns the exit status."""


# -C and --as may also come before the command. SUPPRESS keeps a default from overwriting them.
def add_folder_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-C", dest="folder", metavar="DIR", default=SUPPRESS, help="run as if started in DIR"
    )


def add_person_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--as",
        dest="person",
        metavar="NAME",
        default=SUPPRESS,
        help="who acts (default: git's user.name, or the login)",
    )


def add_json_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, for scripts")


def add_since_option(parser: ArgumentParser, what: str) -> None:
    parser.add_argument(
        "--since", metavar="WHEN", help=f"{what} since then: 30m, 2h, 1d, or a date and time"
    )


def add_everywhere_option(parser: ArgumentParser) -> None:
    words = "every project that is connected, or has had an agent lately"
    parser.add_argument("--everywhere", action="store_true", default=SUPPRESS, help=words)

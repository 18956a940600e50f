"""The flags that stand for each form of an action, and the request that they make."""

from argparse import ArgumentParser, Namespace

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.items.base import Item
from spectask_core.supervision import checks
from spectask_core.supervision.actions.base import Form, Preview, Request
from spectask_core.supervision.code_under_test import commands_for, run_checks
from spectask_core.supervision.same_code import require_code_in_place
from spectask_tui.cli.asking import printing_progress, require_yes, show_commands
from spectask_tui.cli.signals import unwind_on_signals


class Flags:
    def add_arguments(self, parser: ArgumentParser) -> None:
        """Adds the flags that this form needs beside the targets and the comment."""

    def complete(self, options: Namespace) -> None:
        """Checks and fills in the options that argparse cannot, before any target is acted on."""

    def request(self, options: Namespace, item: Item, preview: Preview) -> Request:
        return Request(options.comment)


class JudgementFlags(Flags):
    def add_arguments(self, parser: ArgumentParser) -> None:
        words = "of a workflow: refuse if another phase is the one to judge"
        parser.add_argument("--phase", default="", help=words)

    def request(self, options: Namespace, item: Item, preview: Preview) -> Request:
        return Request(options.comment, phase=options.phase)


class MoveFlags(Flags):
    def add_arguments(self, parser: ArgumentParser) -> None:
        words = "the new status; it may also follow the targets"
        parser.add_argument("--to", metavar="STATUS", help=words)
        parser.add_argument(
            "--phase", default="", help="of a workflow (default: its current phase)"
        )

    def complete(self, options: Namespace) -> None:
        if options.to:
            return
        if len(options.targets) < 2:
            message = "Say which status: spectask transition TARGET STATUS."
            raise Refusal(ErrorCode.INVALID_PARAMS, message)
        options.to = options.targets.pop()

    def request(self, options: Namespace, item: Item, preview: Preview) -> Request:
        return Request(options.comment, to=options.to, phase=options.phase)


class VerdictFlags(Flags):
    def add_arguments(self, parser: ArgumentParser) -> None:
        words = "its text, or its number among those on record, the brief's and the steps'"
        parser.add_argument(
            "--pass", dest="passed", action="append", default=[], metavar="CRITERION", help=words
        )
        parser.add_argument(
            "--fail", dest="failed", action="append", default=[], metavar="CRITERION"
        )
        words = "pass all that neither --fail nor your check has failed"
        parser.add_argument("--all", action="store_true", help=words)

    def request(self, options: Namespace, item: Item, preview: Preview) -> Request:
        numbered = {str(n): each.criterion for n, each in enumerate(preview.criteria, 1)}
        for typed in options.passed + options.failed:
            if typed.isdigit() and typed not in numbered:
                message = f"There is no criterion {typed}: there are {len(numbered)}."
                raise Refusal(ErrorCode.INVALID_PARAMS, message)
        verdicts = dict.fromkeys(numbered.values(), True) if options.all else {}
        verdicts |= dict.fromkeys(preview.failed_by_checks, False)
        verdicts |= {numbered.get(each, each): True for each in options.passed if each.strip()}
        verdicts |= {numbered.get(each, each): False for each in options.failed if each.strip()}
        if not verdicts and not any(each.result for each in preview.criteria):
            listed = "".join(f"\n  {number}. {text}" for number, text in numbered.items())
            message = f"Judge a criterion with --pass or --fail, or pass --all.{listed}\n"
            raise Refusal(ErrorCode.NO_CRITERIA, message)
        return Request(options.comment, verdicts=verdicts)


class CheckFlags(Flags):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--yes", action="store_true", help="run the commands without asking")
        parser.add_argument(
            "--timeout", type=float, metavar="SECONDS", help="for each command (default: 300)"
        )

    def complete(self, options: Namespace) -> None:
        options.timeout = checks.time_limit(options.timeout)

    def request(self, options: Namespace, item: Item, preview: Preview) -> Request:
        progress = printing_progress(is_json=options.json, limit=options.timeout)
        if not (commands := commands_for(item)):
            message = (
                "There is nothing to run. List your checks under checks.commands in the config."
            )
            raise Refusal(ErrorCode.INVALID_TRANSITION, message)
        require_code_in_place(item)
        folder = item.command_folder()
        if (recorded := [each for each in item.commands if each in commands]) and not options.yes:
            heading = f"An agent wrote these commands. They would run in {folder}:"
            show_commands(progress, heading, recorded)
            require_yes(progress, "Run them?", "Nothing was run.")
        unwind_on_signals()  # the command has a session of its own, so no signal reaches it
        return Request(options.comment, checks=run_checks(commands, folder, progress))


class AnswerFlags(Flags):
    def add_arguments(self, parser: ArgumentParser) -> None:
        words = "answer with this option, counted from 1; or answer in words with -m"
        parser.add_argument("--option", type=int, metavar="N", help=words)

    def complete(self, options: Namespace) -> None:
        if (options.option is None) != bool(options.comment.strip()):
            message = "Give one answer: --option N, or -m TEXT with some words."
            raise Refusal(ErrorCode.INVALID_PARAMS, message)

    def request(self, options: Namespace, item: Item, preview: Preview) -> Request:
        if options.option is None:
            return Request(options.comment)
        assert preview.question is not None
        return Request(preview.question.option(options.option))


def flags_for(form: Form) -> Flags:
    match form:
        case Form.CONFIRM | Form.LANDING:  # `land` is a command of its own
            return Flags()
        case Form.JUDGEMENT:
            return JudgementFlags()
        case Form.MOVE:
            return MoveFlags()
        case Form.VERDICTS:
            return VerdictFlags()
        case Form.CHECKS:
            return CheckFlags()
        case Form.ANSWER:
            return AnswerFlags()

"""Walks a line's syntax tree as a shell would, and lists the simple commands that it may run."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from tree_sitter import Node

from spectask_core.agent.hooks.shell.command import UNKNOWN, Command, is_exact
from spectask_core.agent.hooks.shell.harmless import is_harmless_setting, is_installed
from spectask_core.agent.hooks.shell.launchers import launched_by, script_of
from spectask_core.agent.hooks.shell.output import output_of
from spectask_core.agent.hooks.shell.scope import Scope
from spectask_core.agent.hooks.shell.syntax import INPUT_TEXT, TooLong, parse, text_of
from spectask_core.agent.hooks.shell.words import SUBSTITUTIONS, Expander

_MAX_STEPS = 20_000


class Reader:
    """Collects the commands and redirects of a shell line.

    Each method that reads a statement takes its input, and returns what it prints.
    """

    def __init__(self, line: str, cwd: str) -> None:
        self.commands: list[Command] = []
        self.redirected: list[str] = []  # the paths that redirects write
        self.is_certain = False  # the line does nothing but what these two list
        self.steps = 0
        self.is_unsure = False
        self.unread_functions: set[Node] = set()
        with suppress(TooLong, RecursionError):
            self.script(line, Scope(cwd), UNKNOWN)
            self.is_certain = not (self.is_unsure or self.unread_functions)

    def script(self, source: str, scope: Scope, stdin: str) -> str:
        """Reads a script up to the first line with a syntax error, as a shell would."""
        if not is_exact(source):
            self.is_unsure = True
        root = parse(source.replace(UNKNOWN, "${__unknown}"))
        statements = root.named_children
        if root.has_error:
            self.is_unsure = True
            faults = [each.start_point.row for each in root.children if each.has_error]
            first_fault = min(faults, default=0)
            statements = [each for each in statements if each.end_point.row < first_fault]
        return self.sequence(statements, scope, stdin)

    def sequence(self, nodes: Sequence[Node], scope: Scope, stdin: str) -> str:
        printed = []
        for node in nodes:
            in_background = node.next_sibling is not None and node.next_sibling.type == "&"
            printed.append(self.statement(node, scope.copy() if in_background else scope, stdin))
        return "".join(printed)

    def statement(
        self, node: Node, scope: Scope, stdin: str, redirects: Sequence[Node] = ()
    ) -> str:
        """Reads one statement.

        The grammar attaches a redirect to a whole list or pipeline, but it belongs to the last
        part.
        """
        self.steps += 1
        if self.steps > _MAX_STEPS:
            raise TooLong
        parts = [each for each in node.named_children if each.type != "comment"]
        own_redirects = [each for each in parts if each.type == "file_redirect"]
        match node.type:
            case "redirected_statement" if body := node.child_by_field_name("body"):
                return self.statement(body, scope, stdin, [*own_redirects, *redirects])
            case "list":
                printed = self.statement(parts[0], scope, stdin)
                is_fallback = any(each.type == "||" for each in node.children)
                branch = scope.copy() if is_fallback else scope
                printed += self.statement(parts[-1], branch, stdin, redirects)
                scope.join([scope, branch])
                return printed
            case "pipeline":
                for part in parts[:-1]:
                    stdin = self.statement(part, scope.copy(), stdin)
                return self.statement(parts[-1], scope.copy(), stdin, redirects)
            case "negated_command":
                return self.statement(parts[0], scope, stdin, redirects)
            case "command":
                return self.simple_command(node, scope, stdin, [*own_redirects, *redirects])
            case "file_redirect":
                return self.redirect([node, *redirects], scope, UNKNOWN)
        return self.compound(node, scope, self.redirect(redirects, scope, stdin))

    def compound(self, node: Node, scope: Scope, stdin: str) -> str:
        match node.type:
            case "subshell":
                return self.sequence(node.named_children, scope.copy(), stdin)
            case "if_statement":
                return self.if_statement(node, scope, stdin)
            case "case_statement":
                items = [each for each in node.named_children if each.type == "case_item"]
                self.sequence(node.children_by_field_name("value"), scope, stdin)
                return self.branches([[], *(each.named_children for each in items)], scope, stdin)
            case "for_statement":
                return self.for_loop(node, scope, stdin)
            case "while_statement":
                return self.while_loop(node, scope, stdin)
            case "function_definition":
                scope.functions[text_of(node.named_children[0])] = node
                self.unread_functions.add(node)
            case "variable_assignment":
                self.assign(node, scope)
            case "test_command" if re.match(r"\[ .*[^\\]>", text_of(node)):
                self.is_unsure = True  # between single brackets, `>` is a redirect
                self.expander(scope).read_substitutions(node)
            case "unset_command":
                scope.forget([text_of(each) for each in node.named_children])
                self.expander(scope).read_substitutions(node)
            case kind if kind in SUBSTITUTIONS:
                self.substitute(scope, node)
            case _:
                return self.sequence(node.named_children, scope, stdin)
        return ""

    def if_statement(self, node: Node, scope: Scope, stdin: str) -> str:
        then = next(each for each in node.children if each.type == "then")
        condition = [each for each in node.named_children if each.start_byte < then.start_byte]
        rest = node.named_children[len(condition) :]
        clauses = [each for each in rest if each.type in ("elif_clause", "else_clause")]
        choices = [rest[: len(rest) - len(clauses)], *([each] for each in clauses)]
        if not any(each.type == "else_clause" for each in clauses):
            choices.append([])
        self.sequence(condition, scope, stdin)
        return self.branches(choices, scope, stdin)

    def branches(self, choices: list[list[Node]], scope: Scope, stdin: str) -> str:
        scopes = []
        for statements in choices:
            scopes.append(scope.copy())
            self.sequence(statements, scopes[-1], stdin)
        scope.join(scopes)
        return UNKNOWN

    def for_loop(self, node: Node, scope: Scope, stdin: str) -> str:
        listed = node.children_by_field_name("value")
        values = self.expander(scope).words(listed) if listed else scope.items("@")
        printed = []
        for value in values or [UNKNOWN]:
            scope.variables[text_of(node.named_children[0])] = [value]
            printed.append(self.sequence(node.children_by_field_name("body"), scope, stdin))
        return "".join(printed)

    def while_loop(self, node: Node, scope: Scope, stdin: str) -> str:
        """Reads the loop's body once. What `read` puts into a variable is unknown."""
        self.sequence(node.children_by_field_name("condition"), scope, stdin)
        return self.branches([[], node.children_by_field_name("body")], scope, UNKNOWN)

    def assign(self, node: Node, scope: Scope) -> None:
        name = text_of(node.children[0])
        value = node.child_by_field_name("value")
        expander = self.expander(scope)
        expander.read_substitutions(node.children[0])
        is_array = value is not None and value.type == "array"
        if value is None:
            items = [""]
        else:
            items = expander.words(value.named_children) if is_array else [expander.text(value)]
        if node.children[1].type == "+=":
            items = scope.items(name) + items if is_array else [scope.value(name) + items[0]]
        scope.variables[name] = items
        if not is_harmless_setting(name, "".join(items)):
            self.is_unsure = True

    def expander(self, scope: Scope) -> Expander:
        return Expander(scope, partial(self.substitute, scope))

    def substitute(self, scope: Scope, node: Node) -> str:
        return self.sequence(node.named_children, scope.copy(), UNKNOWN).rstrip("\n")

    def redirect(self, redirects: Sequence[Node], scope: Scope, stdin: str) -> str:
        """Notes what the redirects write, and returns the input that they leave."""
        for node in redirects:
            stdin = self.file_redirect(node, scope, stdin)
        return stdin

    def file_redirect(self, node: Node, scope: Scope, stdin: str) -> str:
        operator = next(each.type for each in node.children if not each.is_named)
        target = _destination_of(node)
        if target and text_of(target[0]).startswith(INPUT_TEXT):
            text = "".join(map(self.expander(scope).text, target))
            return text.removeprefix(INPUT_TEXT) + "\n"
        if operator == "<" and target and target[0].type == "process_substitution":
            return self.substitute(scope, target[0])
        for word in self.expander(scope).words(target):
            if operator == "<":
                return output_of(Command(["cat", word], scope.cwd))
            copies_descriptor = operator.endswith("&") and re.fullmatch(r"\d+-?|-", word)
            if not copies_descriptor:
                self.redirected.append(Command([], scope.cwd).path(word))
        return stdin

    def simple_command(self, node: Node, scope: Scope, stdin: str, redirects: list[Node]) -> str:
        nodes = node.children_by_field_name("name") + node.children_by_field_name("argument")
        for each in redirects:
            nodes += _arguments_in(each)
        words = self.expander(scope).words(nodes)
        stdin = self.redirect(redirects, scope, stdin)
        environment = scope.copy()
        for each in node.named_children:
            if each.type == "variable_assignment":
                self.assign(each, environment)
            elif each.type == "subshell":  # as in `time (…)`
                self.statement(each, scope, stdin)
        if not words:
            return ""
        if function := scope.functions.get(words[0]):
            return self.call(function, words[1:], scope, stdin)
        return self.run(Command(words, scope.cwd, stdin), scope, environment)

    def call(self, function: Node, arguments: list[str], scope: Scope, stdin: str) -> str:
        self.unread_functions.discard(function)
        outer_arguments = scope.items("@")
        scope.variables["@"] = arguments
        stdin = self.redirect(function.children_by_field_name("redirect"), scope, stdin)
        printed = self.sequence(function.children_by_field_name("body"), scope, stdin)
        scope.variables["@"] = outer_arguments
        return printed

    def run(self, command: Command, scope: Scope, environment: Scope) -> str:
        """Records a command, or reads the script or the commands that it launches.

        `environment` is the scope that a shell started by the command would begin with.
        """
        if command.program == "eval":
            return self.script(" ".join(command.arguments), scope, command.stdin)
        if script := script_of(command):
            self.is_unsure |= not is_installed(command)
            inner = environment.copy()
            inner.cwd = command.cwd
            inner.variables["0"] = script.arguments[:1]
            inner.variables["@"] = script.arguments[1:]
            return self.script(script.source, inner, script.stdin)
        if launch := launched_by(command):
            self.is_unsure |= not (launch.is_harmless and is_installed(command))
            for name, value in launch.settings:
                environment.variables[name] = [value]
                self.is_unsure |= not is_harmless_setting(name, value)
            return "".join(self.run(each, scope, environment) for each in launch.commands)
        self.commands.append(command)
        scope.apply_builtin(command)
        return output_of(command)


def _destination_of(redirect: Node) -> list[Node]:
    """Returns the nodes of the first word after a redirect's operator."""
    word: list[Node] = []
    for node in redirect.children_by_field_name("destination"):
        if word and node.start_byte != word[-1].end_byte:
            break
        word.append(node)
    return word


def _arguments_in(redirect: Node) -> list[Node]:
    """Returns the command's arguments after a redirect, which the grammar puts inside it."""
    return redirect.children_by_field_name("destination")[len(_destination_of(redirect)) :]

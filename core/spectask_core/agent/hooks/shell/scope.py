"""What a shell remembers from one command to the next."""

import os

from tree_sitter import Node

from spectask_core.agent.hooks.shell.command import UNKNOWN, Command, Options, is_known


class Scope:
    def __init__(self, cwd: str) -> None:
        self.cwd = cwd
        # Every variable is a list, so that arrays and `$@` need nothing of their own.
        self.variables = {"HOME": [os.path.expanduser("~")]}
        if config_home := os.environ.get("XDG_CONFIG_HOME"):  # it leads to the person's settings
            self.variables["XDG_CONFIG_HOME"] = [config_home]
        self.functions: dict[str, Node] = {}
        self.pushed_folders: list[str] = []

    def copy(self) -> "Scope":
        other = Scope(self.cwd)
        other.variables = dict(self.variables)
        other.functions = dict(self.functions)
        other.pushed_folders = list(self.pushed_folders)
        return other

    def items(self, name: str) -> list[str]:
        return self.variables.get(name, [UNKNOWN])

    def value(self, name: str) -> str:
        if name == "PWD":
            return self.cwd
        if name.isdigit() and name not in self.variables:
            items = self.items("@")[int(name) - 1 :] if name != "0" else []
        else:
            items = self.items(name)
        return items[0] if items else UNKNOWN

    def join(self, branches: list["Scope"]) -> None:
        """Merges the scopes of alternative branches. Only what they agree on stays known."""
        first = branches[0]
        self.cwd = first.cwd if all(each.cwd == first.cwd for each in branches) else UNKNOWN
        self.variables = {
            name: items
            for name, items in first.variables.items()
            if all(each.items(name) == items for each in branches)
        }
        for each in branches:
            self.functions |= each.functions

    def apply_builtin(self, command: Command) -> None:
        operands = Options(command.arguments, in_front=True).operands
        match command.words[0]:
            case "cd":
                self.change_folder(operands[0] if operands else self.value("HOME"))
            case "pushd":
                self.pushed_folders.append(self.cwd)
                self.change_folder(operands[0] if operands else UNKNOWN)
            case "popd" if self.pushed_folders:
                self.change_folder(self.pushed_folders.pop())
            case "popd":
                self.change_folder(UNKNOWN)
            case "shift":
                count = int(operands[0]) if operands and operands[0].isdigit() else 1
                self.variables["@"] = self.items("@")[count:]
            case "set" if command.arguments[:1] == ["--"]:
                self.variables["@"] = operands
            case "read" | "mapfile" | "readarray" | "getopts" | "unset":
                self.forget(operands)
            case "printf" if command.arguments[:1] == ["-v"]:
                self.forget(operands[:1])

    def forget(self, names: list[str]) -> None:
        for name in names:
            self.variables.pop(name, None)

    def change_folder(self, folder: str) -> None:
        path = os.path.join(self.cwd, self.value("OLDPWD") if folder == "-" else folder)
        self.variables["OLDPWD"] = [self.cwd]
        self.cwd = os.path.normpath(path) if is_known(path) else UNKNOWN

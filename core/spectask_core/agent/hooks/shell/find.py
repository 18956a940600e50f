"""What `find` would select, and what it would do with that."""

import os
from collections.abc import Callable
from fnmatch import fnmatchcase
from itertools import takewhile

from spectask_core.agent.hooks.protected import paths_below
from spectask_core.agent.hooks.shell.command import SOME_FILES, UNKNOWN, Command, is_known

RUNNING = ("-exec", "-execdir", "-ok", "-okdir")
PRINTING_TO_FILE = ("-fprint", "-fprint0", "-fprintf", "-fls")
WITHOUT_EFFECT = ("-depth", "-xdev", "-mount", "-follow", "-noleaf", "-true", "-ls")
UNTOLD_FLAGS = ("-empty", "-readable", "-writable", "-executable", "-nouser", "-nogroup", "-quit")
FILE_TYPES = {"f": os.path.isfile, "d": os.path.isdir, "l": os.path.islink}
MAX_RUNS = 2000

# Whether a path passes. None means that it cannot be told, as for `-mtime`.
Test = Callable[[str], bool | None]


class Action:
    def __init__(self, name: str, words: list[str]) -> None:
        self.name = name
        self.words = words
        self.paths: list[str] = []

    def __call__(self, path: str) -> bool:
        self.paths.append(path)
        return True


class Find:
    def __init__(self, command: Command) -> None:
        self.command = command
        words = [word for word in command.arguments if word not in ("-H", "-L", "-P", "-E")]
        starts = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), words))
        self.starts = starts or ["."]
        self.rest = words[len(starts) :]
        self.writes = any(word in ("-delete", *PRINTING_TO_FILE) for word in words)
        self.runs_commands = any(word in RUNNING for word in words)
        self.actions: list[Action] = []
        self.pruned: set[str] = set()
        self.depths = {"-mindepth": 0, "-maxdepth": 1000}
        self.test = self.alternatives()
        if not self.actions:
            self.actions.append(Action("-print", []))
            self.test = chain([self.test, self.actions[0]], stop_at=False)

    def alternatives(self) -> Test:
        groups: list[list[Test]] = [[]]
        while self.rest and (word := self.rest.pop(0)) != ")":
            if word in ("-o", "-or", ","):
                groups.append([])
            elif word not in ("-a", "-and"):
                groups[-1].append(self.primary(word))
        return chain([chain(group, stop_at=False) for group in groups], stop_at=True)

    def take(self) -> str:
        return self.rest.pop(0) if self.rest else UNKNOWN

    def primary(self, word: str) -> Test:
        if word == "(":
            return self.alternatives()
        if word in ("!", "-not"):
            test = self.primary(self.take())
            return lambda path: None if (result := test(path)) is None else not result
        if word in ("-print", "-print0", "-printf", "-delete", *RUNNING, *PRINTING_TO_FILE):
            self.actions.append(Action(word, self.words_of(word)))
            return self.actions[-1]
        if word == "-prune":
            return self.prune
        if word in WITHOUT_EFFECT:
            return lambda path: True
        if word in UNTOLD_FLAGS:
            return lambda path: None
        return self.comparison(word, self.take())

    def words_of(self, action: str) -> list[str]:
        if action in RUNNING:
            words = list(takewhile(lambda word: word not in (";", "+"), self.rest))
            del self.rest[: len(words) + 1]
            return words
        return [self.take()] if action in ("-printf", *PRINTING_TO_FILE) else []

    def prune(self, path: str) -> bool:
        self.pruned.add(path)
        return True

    def comparison(self, name: str, value: str) -> Test:
        match name:
            case "-name":
                return lambda path: fnmatchcase(os.path.basename(path), value)
            case "-iname":
                return lambda path: fnmatchcase(os.path.basename(path).lower(), value.lower())
            case "-path" | "-wholename":
                return lambda path: fnmatchcase(path, value)
            case "-ipath":
                return lambda path: fnmatchcase(path.lower(), value.lower())
            case "-type" if value in FILE_TYPES:
                return lambda path: FILE_TYPES[value](self.command.path(path))
            case "-mindepth" | "-maxdepth" if value.isdigit():
                self.depths[name] = int(value)
                return lambda path: True
        return lambda path: None

    def search(self) -> None:
        """An action that reaches no file for certain is taken to reach some below the start."""
        for start in self.starts:
            if is_known(self.command.path(start)):
                self.search_from(start)
        for action in self.actions:
            some = [os.path.join(start, SOME_FILES) for start in self.starts]
            action.paths = action.paths[:MAX_RUNS] or some

    def search_from(self, start: str) -> None:
        top = self.command.path(start).rstrip("/")

        def shown(path: str) -> str:
            return start.rstrip("/") + path.removeprefix(top)

        def depth(path: str) -> int:
            return path.removeprefix(top).count("/")

        def is_entered(path: str) -> bool:
            return depth(path) < self.depths["-maxdepth"] and shown(path) not in self.pruned

        for path in paths_below(top, is_entered):
            if depth(path) >= self.depths["-mindepth"]:
                self.test(shown(path))

    def output(self) -> str:
        if any(action.name not in ("-print", "-print0") for action in self.actions):
            return UNKNOWN
        self.search()
        return "".join(f"{path}\n" for action in self.actions for path in action.paths)

    def commands(self) -> list[Command]:
        """Each action, as the commands that would do the same."""
        self.search()
        command = self.command._replace(stdin=UNKNOWN)
        commands = []
        for action in self.actions:
            if action.name == "-delete":
                commands.append(command._replace(words=["rm", "--", *action.paths]))
            elif action.name in PRINTING_TO_FILE:
                commands.append(command._replace(words=["tee", "--", *action.words]))
            elif action.name in RUNNING and action.words:
                commands += (run_on(path, action, command) for path in action.paths)
        return commands


def run_on(path: str, action: Action, command: Command) -> Command:
    if action.name.endswith("dir"):
        command = command.inside([os.path.dirname(path)])
        path = f"./{os.path.basename(path)}"
    return command._replace(words=[word.replace("{}", path) for word in action.words])


def chain(tests: list[Test], *, stop_at: bool) -> Test:
    """`and` stops at False, and `or` at True. Both stop at what cannot be told."""

    def test(path: str) -> bool | None:
        for each in tests:
            if (result := each(path)) in (stop_at, None):
                return result
        return not stop_at

    return test

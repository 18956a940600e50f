"""Flagging what to review first: changes to tests, CI, dependencies and agents' settings."""

import re
from collections.abc import Iterator
from contextlib import suppress

from spectask_core.code.change import Change
from spectask_core.code.diffs import FileChange, LineKind
from spectask_core.code.versions import printable_path
from spectask_core.storage.git import GitFailed
from spectask_core.wording import abridged

_MOST_TESTS_READ = 40  # files; each takes a run of git
_TEST_FILE = re.compile(r"(^|/)(tests?|spec|__tests__)/|(^|/)test_[^/]*$|[._](test|spec)\.\w+$")
_A_TEST = re.compile(r"\b(def|fn|func|void) [tT]est|^\s*(it|test)\(|#\[test\]|@Test\b")
_A_SKIP = re.compile(
    r"mark\.(skip|xfail)|(pytest|unittest)\.skip|\b(it|test|describe)\.(skip|only)\b"
    r"|\bx(it|describe)\(|\bt\.Skip|#\[ignore|@(Disabled|Ignore)\b"
)
_BY_PATH = {
    "Changes CI": re.compile(
        r"^(\.github/workflows|\.circleci|\.buildkite|\.ci)/"
        r"|^(\.gitlab-ci\.yml|Jenkinsfile|azure-pipelines\.yml|\.pre-commit-config\.yaml)$"
    ),
    "Changes dependencies": re.compile(
        r"(^|/)(package(-lock)?\.json|pnpm-lock\.yaml|pyproject\.toml|requirements[^/]*\.txt"
        r"|Cargo\.toml|go\.(mod|sum)|Gemfile|pom\.xml|build\.gradle(\.kts)?|[^/]+\.lock)$"
    ),
    "Changes an agent's settings": re.compile(
        r"(^|/)(\.(claude|codex|opencode|openclaw|agents|cursor)/"
        r"|(\.mcp\.json|opencode\.jsonc?|CLAUDE\.md|AGENTS\.md|spec-task/config\.yaml)$)"
    ),
}


def first_look(change: Change) -> list[str]:
    """Returns one warning for each kind of risky edit in the change. It runs git."""
    found: dict[str, list[str]] = {}
    tests = [file for file in change.own_files if _TEST_FILE.search(file.old_path)]
    for number, file in enumerate(tests):
        for words in _weakenings(change, file, may_read=number < _MOST_TESTS_READ):
            found.setdefault(words, []).append(file.path)
    for words, pattern in _BY_PATH.items():
        found[words] = [file.path for file in change.own_files if pattern.search(file.path)]
    return [
        f"{words}: {abridged(map(printable_path, paths), most=4)}"
        for words, paths in found.items()
        if paths
    ]


def _weakenings(change: Change, file: FileChange, *, may_read: bool) -> Iterator[str]:
    if not file.new.mode:
        yield "Deletes tests"
    elif not may_read:
        yield "Changes more tests than were searched for skips"
    else:
        with suppress(GitFailed):  # the file's diff view reports the failure
            lines = change.lines(file, context=0)

            def gain(pattern: re.Pattern[str]) -> int:
                signs = {LineKind.ADDED: 1, LineKind.REMOVED: -1}
                return sum(signs.get(each.kind, 0) for each in lines if pattern.search(each.text))

            yield from ["Deletes tests"] if gain(_A_TEST) < 0 else []
            yield from ["Skips tests"] if gain(_A_SKIP) > 0 else []

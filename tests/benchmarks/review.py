"""A review of 200 files with 10,000 changed lines, in a real terminal."""

import shutil
from statistics import median

from spectask_core.code.change import whole_change
from tests.benchmarks.measures import slowest_percent
from tests.benchmarks.terminal import Terminal
from tests.project import SPECTASK, Project

FILES = 200
FUNCTIONS = 100  # in a file, of three lines each. Every fourth has one line rewritten.


def source(file, *, is_changed):
    def function(number):
        name = f"new{file:03}x{number:02}" if is_changed and number % 4 == 0 else "price"
        return f"def total_{number}(order):\n    return round(order.{name} * {number}, 2)\n\n"

    return "".join(map(function, range(FUNCTIONS)))


def with_large_change(folder):
    project = Project(folder)
    for file in range(FILES):
        project.write(f"src/m{file:03}.py", source(file, is_changed=False))
    run = project.under_git().task(done=2)
    for file in range(FILES):
        project.write(f"src/m{file:03}.py", source(file, is_changed=True))
    project.criterion(run)
    size = whole_change(project.item("t").code).size
    assert (size.files, size.added + size.removed) == (200, 10_000)
    return project


def opening(project):
    """In a new console, so that the time includes the review's imports."""
    with Terminal([SPECTASK], project.root) as terminal:
        terminal.drawn("● live")
        terminal.rest(1)
        return 1000 * terminal.answer_to("D", "new000x00")


def presses():
    """By what they do: keys, each with words that only its answer draws."""
    changes = [(file, number) for file in range(8) for number in range(0, FUNCTIONS, 4)]
    yield "next change", [("n", "▌") for _ in changes]
    yield "next file", [("]", f"new{file:03}x00") for file in range(8, FILES)]
    yield "next line", [(key, "▌") for key in "j" * 150 + "k" * 50]
    comment = [("c", "Enter"), *((each, each) for each in "QWZY" * 4), ("\r", "next change")]
    yield "writing comments", [("g", "▌"), *[("n", "▌"), *comment] * 11]


def large_review(folder):
    project = with_large_change(folder)
    opened = median(opening(project) for _ in range(7))
    yield "Opening 200 files and 10,000 changed lines", opened, "ms", None, 500
    for layout, key in {"one column": "", "side by side": "s"}.items():
        shutil.rmtree(project.root / ".git/spectask/drafts", ignore_errors=True)
        with Terminal([SPECTASK], project.root) as terminal:
            terminal.drawn("● live")
            terminal.answer_to("D", "new000x00")
            if key:
                terminal.answer_to(key, "▌")
            for what, keys in presses():
                yield (
                    f"A key (p99), {layout}: {what}",
                    slowest_percent(terminal, keys),
                    "ms",
                    None,
                    50,
                )

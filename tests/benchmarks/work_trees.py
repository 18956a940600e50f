"""1,000 tasks committed into 20 work trees. The floor is the same repository with one."""

from functools import partial
from statistics import median

from tests.benchmarks import workspaces
from tests.benchmarks.measures import bind_session, first_frame, whole_process
from tests.project import SPECTASK


def tool_hook(project):
    given = {
        "cwd": str(project.root),
        "session": "s",
        "tool": "Write",
        "params": {"file_path": "a.py"},
    }
    return whole_process([SPECTASK, "hook", "before-tool-call"], project, given)


def in_turns(measure, ours, floor, runs):
    """The first turn warms the caches."""
    pairs = [(measure(ours), measure(floor)) for _ in range(runs + 1)][1:]
    return median(each[0] for each in pairs), "ms", median(each[1] for each in pairs)


def twenty_trees(folder):
    one, many = (workspaces.with_tasks(f"{folder}/{name}/shop", 1_000) for name in ("one", "many"))
    trees = [many.work_tree(f"tree{number}") for number in range(1, 20)]
    for project in (one, trees[-1]):
        bind_session(project)
    yield "First frame", *in_turns(lambda each: first_frame([SPECTASK], each), many, one, 7), 1.5
    yield "Tool hook", *in_turns(tool_hook, trees[-1], one, 41), 1.1


def twenty_repositories(folder):
    """Each has 100 tasks. The floor is the console in one of them."""
    projects = [workspaces.with_tasks(f"{folder}/shop{number}", 100) for number in range(20)]
    for project in projects:
        project.commit()
        project.cli("init")
    commands = ([SPECTASK, "--everywhere"], [SPECTASK])
    yield "First frame", *in_turns(partial(first_frame, project=projects[0]), *commands, 7), 1.5

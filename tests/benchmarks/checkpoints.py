"""A checkpoint of 100,000 files, of which 50 have changed. The floor is `git status`."""

import time
from statistics import median

from spectask_core.code.checkpoints import Moment
from spectask_core.code.moments import Occasion
from spectask_core.code.take_checkpoints import take_checkpoints
from tests.benchmarks import workspaces
from tests.benchmarks.measures import timed
from tests.project import Project


def large_tree(folder):
    project = Project(folder)
    workspaces.add_source_tree(project)
    time.sleep(1.1)  # or git would read each file again that is as new as its index
    project.under_git().task()
    code = project.item("t").code
    pairs = []
    for turn in range(7):
        for number in range(50):
            project.write(f"src/p{number}/m0/f0.py", f"turn = {turn}\n")
        ours = timed(lambda: take_checkpoints(code, [Occasion(Moment.CLAIM)]))
        pairs.append((ours, timed(lambda: project.git("status"))))
    assert len(project.item("t").code.checkpoints) == len(pairs) + 1
    yield (
        "A checkpoint of 100,000 files",
        median(each[0] for each in pairs),
        "ms",
        median(each[1] for each in pairs),
        2.5,
    )

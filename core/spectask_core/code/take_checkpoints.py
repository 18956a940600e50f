"""Taking checkpoints. A failure here never fails the call that it follows."""

import time
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from spectask_core.code.capture import Capture, capture
from spectask_core.code.change import whole_change
from spectask_core.code.checkpoints import Checkpoint, Moment, add_checkpoints
from spectask_core.code.moments import Occasion
from spectask_core.code.subject import Subject
from spectask_core.errors import Refusal
from spectask_core.faults import logged
from spectask_core.storage.git import GitFailed, object_id
from spectask_core.storage.repository import MAIN, WorkTree, work_tree_of
from spectask_core.workflows.model import Workflow

SIZED = (Moment.HANDOVER, Moment.CLAIM, Moment.CHECK, Moment.END)
AS_SEEN = (Moment.JUDGEMENT, Moment.COMMENT)
KEPT_LEFT_OUT = 200


def agents_tree(home: WorkTree, places: Sequence[str]) -> WorkTree | None:
    """An MCP server stays where its host started, so a linked tree among the places says more."""
    trees = [tree for place in places if place and (tree := work_tree_of(place))]
    related = [tree for tree in trees if tree.common_dir == home.common_dir]
    return next((tree for tree in related if tree.id != MAIN), related[0] if related else None)


def take_checkpoints(
    whole: Subject,
    occasions: Sequence[Occasion],
    places: Sequence[str] = (),
    reviewed: Mapping[str, str] | None = None,
) -> None:
    """`places` tell where the agent works. `reviewed` has the trees that a person has judged."""
    if whole.home is None:
        return
    now = time.time()
    captures: dict[str, Capture] = {}
    new = []
    with logged("Taking a checkpoint", GitFailed, OSError, Refusal):
        for occasion in occasions:
            subject = replace(whole, task_id=occasion.task_id)
            for tree in trees_for(subject, occasion.moment, agents_tree(whole.home, places)):
                if tree.id not in captures:
                    captures[tree.id] = capture(tree)
                taken = captures[tree.id]
                is_sized = occasion.moment in SIZED and subject.checkpoints
                is_decision = occasion.moment in AS_SEEN
                seen = reviewed.get(tree.id) if reviewed and is_decision else None
                checkpoint = Checkpoint(
                    occasion.moment,
                    seen or taken.tree,
                    tree.id,
                    tree.branch(),
                    now,
                    occasion.task_id,
                    occasion.subject,
                    tuple(map(printable, taken.left_out[:KEPT_LEFT_OUT])),
                    whole_change(subject, taken).size if is_sized else None,
                    whole.record.events[-1].uid if is_decision else "",
                )
                new.append(checkpoint)
        if new:
            add_checkpoints(whole.home, whole.id, whole.file, new)


def printable(path: str) -> str:
    return path.encode(errors="replace").decode()


def trees_for(subject: Subject, moment: Moment, agents: WorkTree | None) -> list[WorkTree]:
    home = subject.home
    assert home is not None
    start = subject.last_start()
    if isinstance(subject.record, Workflow) and not subject.task_id:
        known = {each.work_tree for each in subject.checkpoints}
        trees = [agents or home, *filter(None, map(home.sibling, sorted(known)))]
        return list({tree.id: tree for tree in trees}.values())
    if start is None:
        return [agents or home] if moment in (Moment.START, Moment.WAIT, *AS_SEEN) else []
    if moment == Moment.START and agents and agents.id != MAIN:
        return [agents]
    tree = home.sibling(start.work_tree)
    if tree is None and moment == Moment.START:  # it was removed, and the work goes on elsewhere
        tree = agents or home
    return [tree] if tree else []


def follow_agent(subject: Subject, places: Sequence[str]) -> None:
    """An agent may start its work in the main checkout, and only then enter a new work tree.

    Its change there starts where that tree's branch left the main checkout's.
    """
    home = subject.home
    tree = agents_tree(home, places) if home else None
    if home is None or tree is None or tree.id == MAIN or subject.has_ended:
        return
    start = subject.last_start()
    if start is None or start.work_tree != MAIN:
        return
    with logged("Following an agent into its work tree", GitFailed, OSError, Refusal):
        fork = object_id(tree.top, "merge-base", "HEAD", "main-worktree/HEAD")
        base = object_id(tree.top, "rev-parse", f"{fork}^{{tree}}")
        moved = Checkpoint(Moment.START, base, tree.id, tree.branch(), time.time(), subject.task_id)
        add_checkpoints(home, subject.id, subject.file, [moved])

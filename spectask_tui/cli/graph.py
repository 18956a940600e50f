"""`spectask graph`."""

from argparse import ArgumentParser, Namespace

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.items.workflow import WorkflowItem, workflow_of
from spectask_core.supervision import overview
from spectask_core.supervision.targets import resolve
from spectask_tui.cli.command import add_json_option
from spectask_tui.cli.json_output import print_json
from spectask_tui.cli.output import say
from spectask_tui.cli.snapshots import snapshot_for
from spectask_tui.graph.mermaid import mermaid

SUMMARY = "draw a workflow's task graph"


def add_arguments(parser: ArgumentParser) -> None:
    add_json_option(parser)
    parser.add_argument("target", metavar="WORKFLOW")
    parser.add_argument("--format", choices=("text", "compact", "mermaid"), default="text")


def run(options: Namespace, cwd: str) -> int:
    item = resolve(snapshot_for(cwd, options.target), options.target, cwd)
    workflow = workflow_of(item)
    if workflow is None:
        refusal = item.read_refusal()
        cause = (
            f"cannot be read: {refusal.cause}" if refusal else f"is {item.noun}, which has no graph"
        )
        raise Refusal(ErrorCode.INVALID_PARAMS, f"{item.target} {cause}.")
    if options.json:
        print_json(overview.graph_data(workflow), indent=2)
    elif options.format == "mermaid":
        print(mermaid(workflow.graph), end="")
    elif not workflow.workflow.tasks:
        say(f"{workflow.target} has no graph yet.")
    else:
        _draw(workflow, item.task_id or None, compact=options.format == "compact")
    return 0


def _draw(workflow: WorkflowItem, selected: str | None, *, compact: bool) -> None:
    from spectask_tui.graph.drawing import Drawing, lay_out
    from spectask_tui.graph.layout import TooTangled

    try:
        lines = Drawing(lay_out(workflow.graph, compact), workflow.graph, selected).lines()
    except TooTangled as cause:
        message = f"The graph is too large to draw: {cause}. Use --format mermaid or --json."
        raise Refusal(ErrorCode.INVALID_PARAMS, message) from None
    for line in lines:
        say(line)
    for problem in workflow.graph.problems:
        say([(f"Problem: {problem}.", "bad")])

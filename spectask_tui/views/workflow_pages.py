"""The pages about a workflow and its execute tasks."""

from collections import Counter

from spectask_core.supervision import evidence
from spectask_core.supervision.inbox import InboxItem
from spectask_core.workflows import review
from spectask_core.workflows.graph import abridged
from spectask_core.workspace.items import ExecuteTaskItem, WorkflowItem
from spectask_tui.status_styles import badge, style_of_status
from spectask_tui.text import Line, ago, width_of
from spectask_tui.views import blocks
from spectask_tui.views.blocks import GAP, Block, Para, capped, fact, section, text

SHORT_NAMES = {"architecture": "arch", "dev_design": "design", "execute": "exec"}


def phase_strip(item: WorkflowItem, width: int) -> Line:
    """Names give way as the room shrinks, the current phase's last."""
    for link, names in (
        (" ─ ", {}),
        ("  ", {}),
        (" ", SHORT_NAMES),
        (" ", dict.fromkeys(item.workflow.phases, "")),
    ):
        line: Line = []
        for name, phase in item.workflow.phases.items():
            look, is_current = style_of_status(phase.status), name == item.workflow.current_phase
            if name in item.changed:
                look = look._replace(glyph="◇", style="warn")
            elif phase.status == "blocked" and not phase.is_obstructed and not item.workflow.hold:
                look = style_of_status("pending")  # it only waits its turn
            label = names.get(name, name) or name * is_current
            line += [
                (link, "faint"),
                (
                    f"{look.glyph}{' ' * (names is not SHORT_NAMES)}{label}".strip(),
                    look.style + " bold" * is_current,
                ),
            ]
        if width_of(line[1:]) <= width:
            break
    return line[1:]


def overview(item: WorkflowItem, needs: list[InboxItem], now: float) -> list[Block]:
    workflow, graph = item.workflow, item.graph
    page = blocks.attention(item, needs, now)
    if workflow.hold and workflow.cancelled:
        page.append(text(f"Cancelled by {workflow.hold.quote}", lead="× "))
    states = Counter(map(graph.state, workflow.tasks))
    counts = [
        (
            f"{style_of_status(state).glyph} {count} {style_of_status(state).word}  ",
            style_of_status(state).style,
        )
        for state, count in states.items()
    ]
    page += [Para(counts, [("Tasks      ", "muted")])] * bool(counts)
    chain = graph.longest_unfinished_chain
    page += fact("Longest", abridged(chain, " → ", 8) * (len(chain) > 1))
    page += fact(
        "Locks", abridged((f"{lock.file} ({lock.locked_by})" for lock in workflow.locks), most=8)
    )
    for gate in item.changed:
        if judgement := workflow.last_judgement(gate):
            changes = evidence.changes_since(
                judgement, review.under_review(workflow, gate, item.file, item.root)
            )
            page += section(f"{gate}: changed since approval", capped(blocks.diff(changes), 200))
    phases: list[Block] = []
    for name, phase in workflow.phases.items():
        waits = f"  waits for {', '.join(phase.blocked_by)}" * bool(
            phase.blocked_by and phase.status == "blocked"
        )
        phases.append(Para([*badge(phase.status), (waits, "muted")], [(f"{name[:13]:<14}", "")]))
    page += (
        section("Approvals", approvals(item, now))
        + blocks.decisions(item, now)
        + section("Phases", phases)
    )
    return [*page, GAP, *fact("Folder", review.relative(item.folder, item.root), "muted")]


def approvals(item: WorkflowItem, now: float) -> list[Block]:
    page: list[Block] = []
    for each in item.workflow.approvals[-20:]:
        source = (
            (f"in the {each.via}", "good") if each.by_person else ("reported by the agent", "warn")
        )
        when = f", {ago(each.time, now)}" * bool(each.time)
        line = [
            (f"{each.phase} {each.decision}", ""),
            (f" by {each.by or 'someone'}{when} · ", "muted"),
            source,
        ]
        page.append(Para(line, [("✓ ", "good") if each.decision == "approved" else ("↺ ", "warn")]))
        page += [text(each.summary, "muted", "  ")] * bool(each.summary)
    recorded = {each.phase for each in item.workflow.approvals}
    for name, phase in item.workflow.phases.items():
        if phase.approval == "approved" and name not in recorded:
            page.append(
                Para(
                    [(f"{name} approved · ", ""), ("reported by the agent", "warn")],
                    [("✓ ", "good")],
                )
            )
    return page


def execute_task_overview(item: ExecuteTaskItem, needs: list[InboxItem], now: float) -> list[Block]:
    task, graph = item.task, item.owner.graph
    facts = [task.claimed_by, f"started {ago(task.started_at, now)}" * bool(task.started_at)]
    facts.append(
        f"{task.retry_count} {'retry' if task.retry_count == 1 else 'retries'}"
        * bool(task.retry_count)
    )
    page: list[Block] = [
        Para(
            [
                (f"{task.id} ", "bold"),
                *badge(item.status),
                ("".join(f" · {x}" for x in facts if x), "muted"),
            ]
        )
    ]
    page += blocks.attention(item, needs, now)
    if task.mark:
        page += fact("Cancelled" if task.cancelled else "Rejected", f"by {task.mark.quote}")
    if not any(task.last_error in need.reason for need in needs):
        page += fact("Last error", task.last_error, "bad")
    page += fact(
        "Needs",
        abridged(f"{each} ({style_of_status(graph.status(each)).word})" for each in task.depends),
    )
    page += fact(
        "Holds up",
        abridged(graph.holds_up(task.id)) if graph.is_unfinished(task.id) or task.cancelled else "",
    )
    page += fact("About", task.description) + fact("Writes", abridged(task.files_write))
    page += fact("Changed", abridged(task.files_changed))
    for file, waiting in list(evidence.lock_waiters(item).items())[:20]:
        page += fact(
            "Locks",
            file + f", awaited by {abridged(waiting)}" * bool(waiting),
            "warn" * bool(waiting),
        )
    page += section("Criteria", capped([text(each, lead="· ") for each in task.criteria], 40))
    commands = (
        blocks.command_with_check(item, each, now, with_output=False)
        for each in task.test_commands[:20]
    )
    page += section("Test commands", [block for each in commands for block in each])
    return page + blocks.decisions(item, now)


def execute_task_diff(item: ExecuteTaskItem) -> list[Block]:
    return blocks.diff(evidence.git_diff(item))

"""The pages about a workflow and its execute tasks."""

from collections import Counter

from spectask_core.supervision import evidence
from spectask_core.supervision.inbox import Need
from spectask_core.workflows import review
from spectask_core.workflows.graph import abridged
from spectask_core.workspace.items import FlowItem, NodeItem
from spectask_tui.looks import badge, look_of
from spectask_tui.text import Line, ago, width_of
from spectask_tui.views import blocks
from spectask_tui.views.blocks import GAP, Block, Para, capped, fact, section, text

SHORT_NAMES = {"architecture": "arch", "dev_design": "design", "execute": "exec"}


def phase_strip(item: FlowItem, width: int) -> Line:
    """Names give way as the room shrinks, the current phase's last."""
    for link, names in ((" ─ ", {}), ("  ", {}), (" ", SHORT_NAMES), (" ", dict.fromkeys(item.flow.phases, ""))):
        line: Line = []
        for name, phase in item.flow.phases.items():
            look, is_current = look_of(phase.status), name == item.flow.current_phase
            if name in item.changed:
                look = look._replace(glyph="◇", style="warn")
            elif phase.status == "blocked" and not phase.is_obstructed and not item.flow.hold:
                look = look_of("pending")  # it only waits its turn
            label = names.get(name, name) or name * is_current
            line += [
                (link, "faint"),
                (f"{look.glyph}{' ' * (names is not SHORT_NAMES)}{label}".strip(), look.style + " bold" * is_current),
            ]
        if width_of(line[1:]) <= width:
            break
    return line[1:]


def overview(item: FlowItem, needs: list[Need], now: float) -> list[Block]:
    flow, graph = item.flow, item.graph
    page = blocks.attention(item, needs, now)
    if flow.hold and flow.cancelled:
        page.append(text(f"Cancelled by {flow.hold.quote}", lead="× "))
    states = Counter(map(graph.state, flow.nodes))
    counts = [
        (f"{look_of(state).glyph} {count} {look_of(state).word}  ", look_of(state).style)
        for state, count in states.items()
    ]
    page += [Para(counts, [("Tasks      ", "muted")])] * bool(counts)
    chain = graph.longest_unfinished_chain
    page += fact("Longest", abridged(chain, " → ", 8) * (len(chain) > 1))
    page += fact("Locks", abridged((f"{lock.file} ({lock.locked_by})" for lock in flow.locks), most=8))
    for gate in item.changed:
        if judgement := flow.last_judgement(gate):
            changes = evidence.changes_since(judgement, review.under_review(flow, gate, item.file, item.root))
            page += section(f"{gate}: changed since approval", capped(blocks.diff(changes), 200))
    phases: list[Block] = []
    for name, phase in flow.phases.items():
        waits = f"  waits for {', '.join(phase.blocked_by)}" * bool(phase.blocked_by and phase.status == "blocked")
        phases.append(Para([*badge(phase.status), (waits, "muted")], [(f"{name[:13]:<14}", "")]))
    page += section("Approvals", approvals(item, now)) + blocks.decisions(item, now) + section("Phases", phases)
    return [*page, GAP, *fact("Folder", review.relative(item.folder, item.root), "muted")]


def approvals(item: FlowItem, now: float) -> list[Block]:
    page: list[Block] = []
    for each in item.flow.approvals[-20:]:
        source = (f"in the {each.via}", "good") if each.by_person else ("reported by the agent", "warn")
        when = f", {ago(each.time, now)}" * bool(each.time)
        line = [(f"{each.phase} {each.decision}", ""), (f" by {each.by or 'someone'}{when} · ", "muted"), source]
        page.append(Para(line, [("✓ ", "good") if each.decision == "approved" else ("↺ ", "warn")]))
        page += [text(each.summary, "muted", "  ")] * bool(each.summary)
    recorded = {each.phase for each in item.flow.approvals}
    for name, phase in item.flow.phases.items():
        if phase.approval == "approved" and name not in recorded:
            page.append(Para([(f"{name} approved · ", ""), ("reported by the agent", "warn")], [("✓ ", "good")]))
    return page


def node_overview(item: NodeItem, needs: list[Need], now: float) -> list[Block]:
    node, graph = item.node, item.owner.graph
    facts = [node.claimed_by, f"started {ago(node.started_at, now)}" * bool(node.started_at)]
    facts.append(f"{node.retry_count} {'retry' if node.retry_count == 1 else 'retries'}" * bool(node.retry_count))
    page: list[Block] = [
        Para([(f"{node.id} ", "bold"), *badge(item.status), ("".join(f" · {x}" for x in facts if x), "muted")])
    ]
    page += blocks.attention(item, needs, now)
    if node.mark:
        page += fact("Cancelled" if node.cancelled else "Rejected", f"by {node.mark.quote}")
    if not any(node.last_error in need.reason for need in needs):
        page += fact("Last error", node.last_error, "bad")
    page += fact("Needs", abridged(f"{each} ({look_of(graph.status(each)).word})" for each in node.depends))
    page += fact(
        "Holds up", abridged(graph.holds_up(node.id)) if graph.is_unfinished(node.id) or node.cancelled else ""
    )
    page += fact("About", node.description) + fact("Writes", abridged(node.files_write))
    page += fact("Changed", abridged(node.files_changed))
    for file, waiting in list(evidence.lock_waiters(item).items())[:20]:
        page += fact("Locks", file + f", awaited by {abridged(waiting)}" * bool(waiting), "warn" * bool(waiting))
    page += section("Criteria", capped([text(each, lead="· ") for each in node.criteria], 40))
    commands = (blocks.command_with_check(item, each, now, with_output=False) for each in node.test_commands[:20])
    page += section("Test commands", [block for each in commands for block in each])
    return page + blocks.decisions(item, now)


def node_diff(item: NodeItem) -> list[Block]:
    return blocks.diff(evidence.git_diff(item))

"""How a workflow is shown."""

import os
from collections import Counter

from spectask_core.items.workflow import WorkflowItem
from spectask_core.supervision import evidence
from spectask_core.supervision.actions.base import Preview
from spectask_core.traits import Act
from spectask_core.wording import abridged, counted, plain_names
from spectask_core.workflows.model import EXECUTE, MET, Approval, PhaseStatus, Reviewed, Verdict
from spectask_core.workflows.review import relative
from spectask_tui.graph.drawing import Drawing, lay_out
from spectask_tui.presenters.base import (
    CHANGES,
    DOCUMENTS,
    GRAPH,
    OVERVIEW,
    TIMELINE,
    Outdated,
    Presenter,
    Progress,
)
from spectask_tui.status_styles import DECISION_STYLES, StatusStyle, shown_status, style_of_status
from spectask_tui.text import Line, ago, width_of
from spectask_tui.views import blocks
from spectask_tui.views.blocks import GAP, Block, Para, capped, fact, section, text
from spectask_tui.views.board import Board

_SHORT_NAMES = {"architecture": "arch", "execute": "exec"}
_DRAWN_CELLS = 1_000_000
_DRAWN_UP_TO = 300  # execute tasks, in an approval
_BOXES_UP_TO = 30


class WorkflowPresenter(Presenter[WorkflowItem]):
    kind = WorkflowItem
    tab_group = "workflow"

    def tabs(self, item: WorkflowItem) -> list[str]:
        tabs = [OVERVIEW, CHANGES, DOCUMENTS, TIMELINE]
        return [GRAPH, *tabs] if item.workflow.tasks else tabs

    def status_line(self, item: WorkflowItem, width: int, now: float) -> Line:
        return phase_strip(item, width)

    def page(
        self, item: WorkflowItem, tab: str, board: Board, now: float, outdated: Outdated
    ) -> list[Block]:
        return [
            *blocks.attention(item, board.inbox_of(item.key), now),
            *blocks.hold(item),
            *blocks.agents(item, board),
            *_graph_facts(item),
            *_changes_since_approval(item),
            *section("Approvals", approvals(item, now)),
            *blocks.decisions(item, board, now),
            *section("Phases", phases(item)),
            GAP,
            *fact("Folder", relative(item.folder, item.root), "muted"),
        ]

    def evidence(
        self, item: WorkflowItem, preview: Preview, width: int, now: float, outdated: Outdated
    ) -> list[Block]:
        if preview.reviewed:
            return _gate_review(item, preview.subject, preview.reviewed, width)
        return _graph_facts(item)

    def due_documents(self, item: WorkflowItem) -> list[str]:
        gate = item.assessment.phase_to_judge
        return item.documents_of(gate) if gate else []

    def row_name(self, item: WorkflowItem) -> Line:
        return [(name, "bold") for name, _ in super().row_name(item)]

    def row_word(self, item: WorkflowItem) -> str:
        if shown_status(item) in (PhaseStatus.PENDING, PhaseStatus.RUNNING, PhaseStatus.DONE):
            return self.stage(item).replace("architecture", "architect.")
        return super().row_word(item)

    def stage(self, item: WorkflowItem) -> str:
        return plain_names(item.workflow.effective_phase) if item.is_live else ""

    def progress(self, item: WorkflowItem) -> Progress:
        tasks = item.workflow.tasks.values()
        return Progress(sum(task.status in MET for task in tasks), len(tasks))

    def opens_at_first(self, item: WorkflowItem) -> bool:
        return self.stage(item) == EXECUTE


def phase_strip(item: WorkflowItem, width: int) -> Line:
    """Returns the workflow's phases as one line.

    Names are shortened and then dropped to fit the width. The current phase's is kept.
    """
    current = item.workflow.effective_phase
    whole = {name: f" {plain_names(name)}" for name in item.workflow.phases}
    short = {name: _SHORT_NAMES.get(name) or plain_names(name) for name in whole}
    only_current = {name: whole[name] if name == current else "" for name in whole}
    for link, labels in ((" ─ ", whole), ("  ", whole), (" ", short), (" ", only_current)):
        line: Line = []
        for name, label in labels.items():
            marker = _phase_style(item, name)
            style = f"{marker.style} bold" if name == current else marker.style
            line += [(link, "faint"), (marker.glyph + label, style)]
        if width_of(line[1:]) <= width:
            break
    return line[1:]


def _phase_style(item: WorkflowItem, name: str) -> StatusStyle:
    phase = item.workflow.phases[name]
    if name in item.assessment.changed:
        return style_of_status(phase.status)._replace(glyph="◇", style="warn")
    waits_its_turn = not phase.is_obstructed and not item.assessment.hold
    if phase.status == PhaseStatus.BLOCKED and waits_its_turn:
        return style_of_status(PhaseStatus.PENDING)
    return style_of_status(phase.status)


def _graph_facts(item: WorkflowItem) -> list[Block]:
    page: list[Block] = []
    counts: Line = []
    for state, count in Counter(map(item.graph.state, item.workflow.tasks)).items():
        marker = style_of_status(state)
        counts.append((f"{marker.glyph} {count} {marker.word}  ", marker.style))
    if counts:
        page.append(Para(counts, [("Tasks      ", "muted")]))
    chain = item.graph.longest_unfinished_chain
    if len(chain) > 1:
        page += fact("Longest", abridged(chain, " → ", 8))
    locks = (f"{lock.file} ({lock.locked_by})" for lock in item.workflow.locks)
    return page + fact("Locks", abridged(locks, most=8))


def _changes_since_approval(item: WorkflowItem) -> list[Block]:
    page: list[Block] = []
    for gate in item.assessment.changed:
        if judgement := item.workflow.last_judgement(gate):
            changes = evidence.changes_since(judgement, item.under_review(gate))
            title = f"{plain_names(gate)}: changed since approval"
            page += section(title, capped(blocks.diff(changes), 200))
    return page


def phases(item: WorkflowItem) -> list[Block]:
    page: list[Block] = []
    for name, phase in item.workflow.phases.items():
        glyph, word, style = _phase_style(item, name)
        line = [(f"{glyph} {word}", style)]
        if phase.status == PhaseStatus.BLOCKED and phase.blocked_by:
            awaited = (
                each if each in phase.obstacles else plain_names(each.removesuffix("_approval"))
                for each in phase.blocked_by
            )
            line.append((f"  waits for {', '.join(awaited)}", "muted"))
        page.append(Para(line, [(f"{plain_names(name)[:13]:<14}", "")]))
    return page


def approvals(item: WorkflowItem, now: float) -> list[Block]:
    """Returns the workflow's latest approvals and rejections.

    One that only an agent reports gets neither the tick nor the colour of a person's decision.
    """
    hearsay = [("· ", "muted")]
    page: list[Block] = []
    for each in item.workflow.approvals[-20:]:
        when = f", {ago(each.time, now)}" if each.time else ""
        if each.by_person:
            look = DECISION_STYLES[Act.APPROVE if each.decision == Verdict.APPROVED else Act.REJECT]
            line = [(each.in_words, ""), (when, "muted")]
            page.append(Para(line, [(f"{look.glyph} ", look.style)]))
        else:
            page.append(
                Para(
                    [("The agent says", "warn"), (f" that {each.in_words}{when}", "muted")], hearsay
                )
            )
        page += blocks.said(item, each.summary, each.time, "muted")
    recorded = {each.phase for each in item.workflow.approvals}
    for name, phase in item.workflow.phases.items():
        if phase.approval == Verdict.APPROVED and name not in recorded:
            line = [("The agent says", "warn"), (f" that {plain_names(name)} is approved", "muted")]
            page.append(Para(line, hearsay))
    return page


def _gate_review(item: WorkflowItem, gate: str, reviewed: Reviewed, width: int) -> list[Block]:
    page: list[Block] = []
    parts = [os.path.basename(document.path) for document in reviewed.documents]
    if reviewed.graph:
        parts.append(f"a graph of {counted(len(reviewed.graph), 'task')}")
    if parts:
        page.append(text(f"Your decision is on {' and '.join(parts)}, as shown here.", "muted"))
    if judgement := item.workflow.last_judgement(gate):
        page += _changes_since_judgement(item, judgement, reviewed)
    for document in reviewed.documents:
        heading = text(os.path.basename(document.path), "muted", "── ", "faint")
        page += [GAP, heading, *blocks.document(document, item.root)]
    if gate == "plan":
        graph = _graph_review(item, width) or [text("No graph is loaded yet.", "muted")]
        page += section("Graph", graph)
    return page


def _changes_since_judgement(
    item: WorkflowItem, judgement: Approval, reviewed: Reviewed
) -> list[Block]:
    since = "your rejection" if judgement.decision == Verdict.REJECTED else "approval"
    changes = blocks.diff(evidence.changes_since(judgement, reviewed))
    changes = changes or [text("Nothing has changed.", "warn")]
    if judgement.summary:
        changes = [
            text(f"{judgement.by} wrote:"),
            *blocks.said(item, judgement.summary, judgement.time),
            *changes,
        ]
    return section(f"Changed since {since}", changes)


def _graph_review(item: WorkflowItem, width: int) -> list[Block]:
    tasks = item.workflow.tasks
    page: list[Block] = []
    if 0 < len(tasks) <= _DRAWN_UP_TO:
        layout = lay_out(item.graph, compact=False)
        if layout.width > width or len(tasks) > _BOXES_UP_TO:
            layout = lay_out(item.graph, compact=True)
        if layout.width * layout.height <= _DRAWN_CELLS:
            page += [Para(line, wraps=False) for line in Drawing(layout, item.graph).lines()]
        else:
            page.append(text("Too many edges to draw here. The Graph tab draws them.", "muted"))
    for task in tasks.values():
        facts = f"  needs {', '.join(task.depends)}" if task.depends else ""
        if task.files_write:
            facts += f"  writes {', '.join(task.files_write)}"
        name = [(f"{task.id} ", "bold")]
        about = [(task.name, ""), (facts, "muted")]
        page.append(Para(about, name) if width_of(name) <= width // 3 else Para(name + about))
    return capped(page, blocks.MOST_LINES)

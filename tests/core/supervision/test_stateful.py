"""No sequence of tool calls and a person's actions breaks a rule, or makes surfaces disagree."""

import os
import shutil
import tempfile
import time
from contextlib import suppress

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from spectask_core.errors import Refusal
from spectask_core.items.base import Work
from spectask_core.loading.reading import read_snapshot
from spectask_core.supervision.actions.catalog import ACTIONS
from spectask_core.supervision.inbox import inbox
from tests.core.supervision import agreement, follower
from tests.core.supervision.test_inbox_stateful import A_MINUTE
from tests.core.tasks.test_state_machine import LEGAL
from tests.project import GATES, WAITING, Project, graph_of

UNDER_WAY = ("running", "executed", "reviewed", "done")
PHASES = [*GATES, "execute", "build", "doc"]
phase_statuses = st.sampled_from(["pending", "running", WAITING, "done", "blocked", "skipped"])
task_statuses = st.sampled_from(
    ["pending", "running", "executed", "reviewed", "done", "failed", "human_review"]
)
files = st.lists(st.sampled_from(["a.py", "./a.py", "b.py", "A.py"]), max_size=2)
EDGES = {"A": [], "B": [], "C": ["A"]}
CHILD = "spec-task/t/subtasks/child"
runs = st.sampled_from(["spec-task/t", CHILD])
ids = st.sampled_from("ABC")
targets = st.sampled_from(["t", "t/child", "f", "f:A", "f:B"])
actions = st.sampled_from(
    [
        "approve",
        "reject",
        "unblock",
        "pause",
        "cancel",
        "retry",
        "note",
        "archive",
        "undo",
        "reopen",
    ]
)


class AnySequence(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.mkdtemp()
        self.project = Project(f"{self.folder}/shop").configure(approvals={"require_human": True})
        self.histories = {}
        self.resting = set()  # the sessions whose turn has ended

    def teardown(self):
        shutil.rmtree(self.folder)

    @initialize(at=st.sampled_from([*GATES, "execute"]), done=st.integers(1, 2))
    def begin(self, at, done):
        self.project.task("child", parent=self.project.task(done=done), done=2)
        self.kb_dir = self.project.workflow(at=at, edges=EDGES)
        if at in ("architecture", "dev_design"):
            self.project.state(self.kb_dir, "init_execute", tasks=graph_of(EDGES))
        for task_dir in ("spec-task/t", CHILD):
            self.as_session(task_dir, "task_transition", task_dir=task_dir, status="running")
        self.as_session("on A", "state", action="check_dependency", kb_dir=self.kb_dir, task_id="A")

    def as_session(self, session, tool, **params):
        self.project.hook("before-tool-call", session=session, tool=tool, params=params)
        self.project.ok(tool, **params)

    def judgements(self, doc):
        """A person's that stand. An undo adds one that says `revised`."""
        standing = []
        for each in doc["approval_history"]:
            if each["via"] == "cli":
                standing = standing[:-1] if each["decision"] == "revised" else [*standing, each]
        return standing

    def open_gates(self, doc):
        judged = {each["phase"]: each["decision"] for each in self.judgements(doc)}
        return [gate for gate in GATES if judged.get(gate) != "approved"]

    def shape_of(self, tasks):
        return {
            key: (sorted(task["depends"]), sorted(task["files_write"]))
            for key, task in tasks.items()
        }

    def approved_shape(self, doc):
        plans = [each for each in self.judgements(doc) if each["phase"] == "plan"]
        return self.shape_of(plans[-1]["reviewed"]["graph"]) if plans else None

    def on_run(self, tool, **params):
        before = self.latest_run()
        self.project.call(tool, **params)
        stops = [
            each["action"]
            for each in before.get("events", [])
            if each["channel"] == "cli" and each.get("result")
        ]
        if (stops[-1:], before["status"]) in ((["pause"], "blocked"), (["cancel"], "cancelled")):
            assert self.latest_run()["status"] == before["status"]

    def latest_run(self):
        return self.project.stored(max((self.project.root / "spec-task/t/runs").iterdir()))

    def on_workflow(self, **params):
        before = self.project.stored(self.kb_dir)
        self.project.call("state", kb_dir=self.kb_dir, **params)
        after, closed = self.project.stored(self.kb_dir), self.open_gates(before)
        was, now = (doc["phases"]["execute"] for doc in (before, after))
        assert after.get("person_hold") == before.get("person_hold")
        for key, mark in was.get("person_marks", {}).items():
            assert mark["action"] != "cancel" or now["person_marks"][key] == mark
        if self.shape_of(now["tasks"]) != self.approved_shape(after):
            for key, task in now["tasks"].items():
                if was["tasks"].get(key, {}).get("status") not in UNDER_WAY:
                    assert task["status"] not in UNDER_WAY
            assert after["current_phase"] != "completed" or before["current_phase"] == "completed"
        if not closed:
            return
        for name in PHASES[PHASES.index(closed[0]) :]:
            if after["phases"][name]["status"] != before["phases"][name]["status"]:
                passing = ("done", "skipped") if name == closed[0] else ("running", "done")
                assert after["phases"][name]["status"] not in passing
        if after["current_phase"] != before["current_phase"]:
            assert after["current_phase"] in PHASES[: PHASES.index(closed[0]) + 1]
        for key, task in now["tasks"].items():
            if task["status"] != was["tasks"].get(key, {}).get("status"):
                assert task["status"] in ("pending", "failed", "human_review")

    @rule(task_dir=runs, status=st.sampled_from(list(LEGAL)))
    def move(self, task_dir, status):
        self.on_run("task_transition", task_dir=task_dir, status=status)

    @rule()
    def next_run(self):
        self.on_run("task_create", task_name="t")

    @rule(status=st.sampled_from(["completed", "pending"]))
    def plan(self, status):
        self.on_run(
            "steps_update",
            task_dir="spec-task/t",
            steps=[{"id": 1, "summary": {"title": "S"}, "status": status}],
        )

    @rule(task_dir=runs, result=st.sampled_from(["passed", "failed"]))
    def verify(self, task_dir, result):
        for action in (
            {"action": "add-criterion", "criterion": "c", "result": result},
            {"action": "finalize"},
        ):
            self.on_run("task_verify", task_dir=task_dir, action=action)

    @rule(task=st.sampled_from(["db", "supervisor"]), adds=st.booleans())
    def block(self, task, adds):
        action = {"action": "add-block", "reason": "r"} if adds else {"action": "remove-block"}
        self.on_run("task_log", task_dir="spec-task/t", action={**action, "task": task})

    @rule(
        phase=st.sampled_from(PHASES),
        status=phase_statuses,
        approval=st.sampled_from([None, "approved", "pending"]),
    )
    def update_phase(self, phase, status, approval):
        self.on_workflow(
            action="update_phase",
            phase=phase,
            status=status,
            approval=approval and {"status": approval},
        )

    @rule(phase=st.sampled_from([*PHASES, "completed"]))
    def go_to_phase(self, phase):
        self.on_workflow(action="update_current_phase", current_phase=phase)

    @rule(phase=st.sampled_from(list(GATES)), decision=st.sampled_from(["approved", "rejected"]))
    def report_approval(self, phase, decision):
        self.on_workflow(
            action="append_approval",
            approval_record={"phase": phase, "decision": decision, "via": "cli"},
        )

    @rule(task_id=ids, status=task_statuses, locked=st.none() | files)
    def update_task(self, task_id, status, locked):
        self.on_workflow(action="update_task", task_id=task_id, status=status, files_locked=locked)

    @rule()
    def claim(self):
        self.on_workflow(action="claim_next")

    @rule(
        tasks=st.dictionaries(
            ids, st.fixed_dictionaries({"files_write": files}, optional={"status": task_statuses})
        )
    )
    def load_graph(self, tasks):
        self.on_workflow(action="init_execute", tasks=tasks)

    @rule(session=runs)
    def turn_ends_or_begins(self, session):
        if session in self.resting:
            self.project.hook("before-prompt-build", session=session, is_persons_prompt=False)
            self.resting.remove(session)
        elif not self.project.hook("stop", session=session).get("block"):
            self.resting.add(session)

    @rule(action=actions, on=targets)
    def person_acts(self, action, on):
        with suppress(Refusal):
            self.project.act(action, on, "Because")

    @rule(action=actions, on=targets)
    def an_undo_brings_back_what_was_there(self, action, on):
        def everything():
            items = read_snapshot([str(self.project.root)]).items()
            work = (each for each in items if isinstance(each, Work))
            states = {each.key: (each.status, each.assessment.reason) for each in work}
            return states, self.project.item("f").workflow.phases

        before = everything()
        with suppress(Refusal):
            self.project.act(action, on, "Because")
            if action != "undo" and self.project.act("undo", on):
                assert everything() == before

    @rule(on=st.sampled_from(["t/child", "t"]))
    def person_signs_off(self, on):
        with suppress(Refusal):
            self.project.act("verify", on, verdicts={"c": True})

    @rule(on=st.sampled_from(["t/child", "f:A"]), regrets=st.booleans())
    def person_reopens_what_was_just_completed(self, on, regrets):
        """By chance alone, work is seldom complete when a reopen is drawn."""
        for status in ("running", "executed", "reviewed", "done") if on == "f:A" else ():
            self.update_task("A", status, None)
        self.person_signs_off(on)
        with suppress(Refusal):
            before = self.project.item(on).status
            self.project.act("reopen", on, "Because")
            assert self.project.item(on).status not in ("completed", "reviewed", "done")
            if regrets and self.project.act("undo", on):
                assert self.project.item(on).status == before

    @rule(to=st.sampled_from(list(LEGAL)), passed=st.none() | st.booleans())
    def person_moves_or_verifies(self, to, passed):
        with suppress(Refusal):
            self.project.act(
                "transition" if passed is None else "verify",
                "t",
                to=to,
                verdicts={"c": bool(passed)},
            )

    @rule(place=st.integers(0, 20))
    def what_the_footer_offers_is_accepted(self, place):
        items = read_snapshot([str(self.project.root)]).items()
        agreement.try_the_footer(self.project, items[place % len(items)])

    @rule()
    def what_the_inbox_and_the_advice_recommend_is_accepted(self):
        agreement.try_the_inbox(self.project)
        agreement.try_the_ready_tasks(self.project, self.kb_dir)
        for task_dir in ("spec-task/t", CHILD):
            agreement.try_the_advice_on_a_run(self.project, task_dir)

    @rule()
    def an_agent_that_follows_the_advice_reaches_the_end(self):
        with agreement.taken_back(self.project):
            follower.follow_on_run(self.project, "spec-task/t")
            follower.follow_on_workflow(self.project, self.kb_dir)

    @rule()
    def the_hook_and_the_tools_agree_on_every_hold(self):
        project = self.project
        inside = f"{self.kb_dir}/notes.md"  # which no gate protects
        for session in sorted(self.resting):  # only an agent in a turn calls the tool hook
            self.turn_ends_or_begins(session)
        for task_dir in ("spec-task/t", CHILD):
            by_tools = agreement.is_held_by_the_tools(
                project, "task_transition", task_dir=task_dir, status="running"
            )
            assert agreement.is_held_by_the_hook(project, task_dir, inside) == by_tools
        task = project.stored(self.kb_dir)["phases"]["execute"]["tasks"].get("A")
        if task and task["status"] != "human_review":
            to = "executed" if task["status"] == "running" else "running"
            by_tools = agreement.is_held_by_the_tools(
                project, "state", action="update_task", kb_dir=self.kb_dir, task_id="A", status=to
            )
            assert agreement.is_held_by_the_hook(project, "on A", inside) == by_tools

    def only_grows(self, name, history):
        known = self.histories.get(name, [])
        assert history[: len(known)] == known
        self.histories[name] = history

    @invariant()
    def runs_move_legally_and_keep_their_history(self):
        for run in (self.project.root / "spec-task/t/runs").iterdir():
            doc, status = self.project.stored(run), "pending"
            self.only_grows(run, doc["revisions"])
            events = doc.get("events", [])
            self.only_grows((run, "events"), events)
            ways_back = {each["time"] for each in events if each["action"] in ("undo", "reopen")}
            for number, revision in enumerate(doc["revisions"][1:], 2):
                assert (revision["id"], revision["status_before"]) == (number, status)
                is_way_back = revision["timestamp"] in ways_back
                assert is_way_back or revision["status_after"] in LEGAL[status]
                status = revision["status_after"]
            assert doc["status"] == status
            if status == "completed":
                assert (doc["verification"]["status"], doc["progress"]["percentage"]) == (
                    "passed",
                    100,
                )

    @invariant()
    def an_empty_inbox_and_each_of_its_rows_can_be_believed(self):
        """test_true_inbox.py adds what needs git or a process: changes, landings and kills."""
        snapshot = read_snapshot([str(self.project.root)])
        rows = inbox(snapshot, time.time() + A_MINUTE)
        for row in rows:
            assert not ACTIONS[row.action].refusal(row.item), row
        for item in () if rows else snapshot.live_authors:
            if isinstance(item, Work):
                holders = {each.origin.session for each in snapshot.holders.get(item.key, ())}
                is_left = item.assessment.waits_for == "agent" and holders & self.resting
                assert item.assessment.waits_for != "person" and not is_left, item.target

    @invariant()
    def approvals_stay_and_no_file_has_two_holders(self):
        doc = self.project.stored(self.kb_dir)
        self.only_grows("approvals", doc["approval_history"])
        locked = [os.path.normpath(each["file"]) for each in doc["phases"]["execute"]["file_locks"]]
        assert len(locked) == len(set(locked))


TestAnySequence = AnySequence.TestCase
TestAnySequence.settings = settings(max_examples=40, stateful_step_count=40)

"""Resuming an agent whose host has exited, in its own conversation and work tree."""

import os
import re
import time
from contextlib import suppress
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from spectask_core.agent.hooks.formats import WAKE_PROMPT
from spectask_core.agent.hosts.registry import HOSTS
from spectask_core.code.made_trees import made_tree
from spectask_core.errors import Refusal
from spectask_core.handout.names import name_from
from spectask_core.handout.queueing import scheduling
from spectask_core.handout.start import find_program, open_host, program_of, taker_in
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import Item, Work
from spectask_core.items.snapshot import Snapshot
from spectask_core.project.roots import find_root, ledger_of
from spectask_core.sessions import tmux
from spectask_core.sessions.activity import AT_WORK, GONE, current_activity
from spectask_core.sessions.caller import require_person
from spectask_core.sessions.reports import write_privately
from spectask_core.storage.files import is_within
from spectask_core.storage.processes import is_alive
from spectask_core.storage.queue import changing_queue, read_queue
from spectask_core.storage.repository import work_tree_of
from spectask_core.supervision.actions.base import not_now
from spectask_core.supervision.lost_agents import (
    RESUMED,
    Resumption,
    last_resumption,
    lost_agents,
    work_of,
)
from spectask_core.supervision.own_settings import load_own_settings
from spectask_core.supervision.queue.starts import TAKES_A_PLACE, stages_everywhere
from spectask_core.supervision.reservations import reservation_of
from spectask_core.supervision.same_code import end_turn_if_cut_off
from spectask_core.supervision.waking import agents_for

# It starts like a wake prompt, so it is not taken for the person's, which would lift a cancel.
_PROMPT = f"{WAKE_PROMPT} Your host was closed, and they have resumed you. Go on where you were."


class Resume(NamedTuple):
    """The plan for resuming an agent: the command, and the folder to run it in."""

    agent: AgentItem
    folder: str
    command: list[str]


def plan_resume(snapshot: Snapshot, item: Item) -> Resume:
    """Returns the plan for resuming an agent, or the last agent of some work. Raises Refusal."""
    agents = agents_for(snapshot, item.key)
    if not agents:
        raise item.read_refusal() or not_now("No agent is known to have had it.")
    agent = agents[0]
    if agent.parent_key:
        raise not_now(f"{agent.name} is a subagent. Resume the agent that started it.")
    _require_gone(agent)
    for work in work_of(snapshot, agent):
        holder = agents_for(snapshot, work.key)[0]
        if taker := holder.name if holder.is_live else _taker_of(snapshot, work):
            raise not_now(f"{taker} has {work.target} now.")
    if not os.path.isdir(agent.work_tree):
        raise not_now(f"Its work tree {agent.work_tree} is gone.")
    root = find_root(agent.origin.cwd) or ""
    folder = root if is_within(root, agent.work_tree) else agent.work_tree
    if not (arguments := resume_arguments(agent, folder)):
        raise not_now(f"spectask cannot resume a session of {agent.origin.host or 'that host'}.")
    host = HOSTS[agent.origin.host]
    program, *own = program_of(host.name, agent.root)
    command = [find_program(program), *own]
    command += [*host.resume_options(command), *arguments, host.prompt_option, _PROMPT]
    return Resume(agent, folder, command)


def resume_arguments(agent: AgentItem, folder: str) -> list[str]:
    """Returns its host's arguments that resume it, or none if that host cannot."""
    host, session = HOSTS.get(agent.origin.host), agent.origin.session
    # Anything can call a hook, so the id must not be able to pass for an option.
    is_id = re.fullmatch(r"\w[\w-]*", session)
    return host.resume_arguments(session, folder) if host and is_id else []


def _taker_of(snapshot: Snapshot, work: Work) -> str:
    reservation = reservation_of(snapshot, work)
    return reservation.taker.name if reservation else ""


def _require_gone(agent: AgentItem) -> None:
    """Raises Refusal if the agent may still be running, or has been resumed already.

    It reads the reports again, since two processes would write into one conversation.
    """
    now = current_activity(agent.key) or agent.activity
    if now.state not in GONE or is_alive(now.origin.shown_by):
        raise not_now(f"{agent.name} may still be running. O goes to it.")
    if (last := last_resumption(agent)) and not last.has_failed:
        raise not_now(f"{agent.name} has been resumed already.")


def resume(plan: Resume) -> Resumption:
    """Runs the planned command in a tmux window, and records the resumption. Raises Refusal."""
    agent = plan.agent
    require_person(agent.root)
    tmux.require_tmux()
    end_turn_if_cut_off(agent)
    with scheduling():
        _require_gone(agent)
        tree = work_tree_of(plan.folder)
        made = made_tree(tree) if tree else None
        began = time.time()
        window = open_host(name_from(agent.work_target or agent.name), plan.folder, plan.command)
        resumption = Resumption(taker_in(window, agent.name), began)
        write_privately(agent.key, RESUMED, msgspec.to_builtins(resumption))
        if made and made.window:
            _tell_queue(agent, made.window.process, window.process)
    return resumption


def _tell_queue(agent: AgentItem, old_host: str, new_host: str) -> None:
    """Replaces the old host's process with the new one in the queue's entries.

    Otherwise the queue would start a second agent in that tree once the work is sent back.
    """
    if read_queue(folder := ledger_of(agent.root).folder):
        with changing_queue(folder) as entries:
            for each in entries:
                own = {name: one for name, one in each.starts.items() if one.host == old_host}
                each.starts |= {name: replace(one, host=new_host) for name, one in own.items()}


class Resumes(NamedTuple):
    now: list[Resume]
    later: list[Resume]  # for which `max_agents` leaves no room


def plan_all(snapshot: Snapshot) -> Resumes:
    """Returns a plan for each lost agent that can be resumed, now or later. Raises Refusal."""
    plans = []
    for agent in lost_agents(snapshot, time.time()):
        with suppress(Refusal):  # the inbox goes on showing its work
            plans.append(plan_resume(snapshot, agent))
    places = {
        (entry.file, task_id)
        for entry, task_id, stage in stages_everywhere()
        if stage in TAKES_A_PLACE
    }

    def places_of(agent: AgentItem) -> set[tuple[str, str]]:
        return {(each.file, each.task_id) for each in work_of(snapshot, agent)} & places

    plans.sort(key=lambda each: not places_of(each.agent))
    kept = {place for each in plans for place in places_of(each.agent)}
    resumed = [each for each in snapshot.agents if _is_back_at_work(each) and not places_of(each)]
    limit = load_own_settings(each.root for each in snapshot.workspaces[:1]).max_agents
    room = max(0, limit - len(places - kept) - len(resumed))
    return Resumes(plans[:room], plans[room:])


def _is_back_at_work(agent: AgentItem) -> bool:
    last = last_resumption(agent)
    if last is None or last.has_failed:
        return False
    return agent.state in AT_WORK or agent.heard_at < last.time

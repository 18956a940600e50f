"""A writer process: makes mixed changes, and prints a token for each that was acknowledged."""

import random
import sys

from spectask_core.api import Workspace

MOVES = ("revised", "running")


def on_run(shop, token, turn):
    actions = [
        {"action": "error", "step": token, "message": token},
        {"action": "output", "path": token},
        {"action": "alert", "type": "proof", "message": token},
    ]
    if turn % 5 < 3:
        return shop.call("task_log", task_dir="spec-task/t", action=actions[turn % 5])
    if turn % 5 == 3:
        return shop.call(
            "task_verify",
            task_dir="spec-task/t",
            action={"action": "add-criterion", "criterion": token, "result": "passed"},
        )
    while True:  # which move is legal depends on the other writers, who are ahead in the queue
        status = random.choice(MOVES)
        answer = shop.call("task_transition", task_dir="spec-task/t", status=status, summary=token)
        if answer.get("error") != "INVALID_TRANSITION" and answer.get("revision_id") != -1:
            return answer


def on_workflow(shop, token, turn):
    task = {"action": "update_task", "task_id": token.split("-")[1], "status": "running"}
    params = [
        {
            "action": "append_approval",
            "approval_record": {"phase": "plan", "decision": "revised", "summary": token},
        },
        {**task, "files_locked": [token]},
        {**task, "status": "failed", "last_error": token},
    ]
    return shop.call("state", kb_dir="kb", **params[turn % 3])


def main(kind, name, changes):
    random.seed(name)
    shop = Workspace()
    sys.stdin.readline()
    for turn in range(int(changes)):
        token = f"token-{name}-{turn}-end"
        answer = {"run": on_run, "workflow": on_workflow}[kind](shop, token, turn)
        print(token if answer["success"] else answer, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""What a person reads in place of the names in the files. Files, agents and JSON keep those."""

import re

NAMES = {
    "pending_user_confirmation": "waiting for approval",
    "human_review": "waiting for review",
    "dev_design": "design",
}
NAME = re.compile(rf"\b(?:{'|'.join(NAMES)})\b")
MOVE = re.compile(r"(?:(?P<phase>\w+): )?\w+ → (?P<to>\w+)")
# How a summary of ours begins. What follows may be anybody's text.
OPENING = re.compile(rf"{MOVE.pattern}|moved from \w+ to \w+|(?:\w+ in )?dev_design\b")
REPORTED = re.compile(r"(\w+) (\w+), reported by the agent")
VERDICT = re.compile(r"(\w+) (?:approved|rejected)")

DONE = {
    "approve": "approved",
    "reject": "sent back",
    "verify": "verified",
    "pause": "paused",
    "cancel": "cancelled",
    "unblock": "unblocked",
    "retry": "retried",
    "reopen": "reopened",
    "release": "returned to the pool",
}
NOUNS = {
    "approve": "approval",
    "reject": "rejection",
    "verify": "verification",
    "note": "message",
    "transition": "change of status",
    **{name: name for name in ("answer", "pause", "cancel", "retry", "check")},
}
UNDOES = "takes back "


def plain_names(words: str) -> str:
    """For a status, a phase, or a sentence that holds nobody's text but ours."""
    return NAME.sub(lambda name: NAMES[name[0]], words)


def noun_for(action: str) -> str:
    """To follow "your"."""
    return NOUNS.get(action, "decision")


def plain_summary(summary: str) -> str:
    """Of what an agent has done."""
    if reported := REPORTED.fullmatch(summary):
        return plain_names(f"says that {reported[1]} is {reported[2]}")
    opening = OPENING.match(summary)
    return plain_names(opening[0]) + summary[opening.end() :] if opening else summary


def plain_decision(action: str, summary: str) -> str:
    """What a person has done, such as "approved design" for "dev_design approved"."""
    if summary.startswith(UNDOES):
        return plain_undo(summary.removeprefix(UNDOES))
    if move := MOVE.match(summary):
        return plain_move(action, move) + summary[move.end() :]
    if action in ("approve", "reject") and (verdict := VERDICT.match(summary)):
        return f"{DONE[action]} {plain_names(verdict[1])}{summary[verdict.end() :]}"
    if action == "verify":
        return MOVE.sub(r"now \g<to>", summary, count=1)
    if action in ("check", "accept") or (action == "answer" and not summary.startswith("answered")):
        return f"{action}ed: {summary}"
    return plain_summary(summary)


def plain_move(action: str, move: re.Match[str]) -> str:
    if action == "approve" and move["to"] == "completed":
        return "signed off"
    phase = f" {move['phase']}" if move["phase"] else ""
    return DONE.get(action) or plain_names(f"set{phase} to {move['to']}")


def plain_undo(undone: str) -> str:
    """From "ACTION: SUMMARY; what is so again", or from the quote of a message."""
    action = re.match(r"(\w+): ", undone)
    if action is None:
        return f"took back {undone}"
    restored = re.findall(r"; [^;]+ is \w+ again", undone)
    return plain_names(f"took back your {noun_for(action[1])}{''.join(restored)}")

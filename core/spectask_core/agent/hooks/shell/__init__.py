"""What a shell line runs and writes, as far as its text can tell. A guard rail, not a sandbox.

Nothing in a line is ever run. The usual tool hook imports only `relevance`.
"""

PERSON_ACTIONS = frozenset(
    (
        "answer",
        "prune",
        "approve",
        "reject",
        "unblock",
        "retry",
        "verify",
        "check",
        "pause",
        "cancel",
        "note",
        "transition",
        "undo",
        "reopen",
        "land",
        "archive",
        "accept",
        "restore",
        "release",
        "new",
        "start",
        "queue",
        "resume",
        "drop",
        "prereview",
    )
)

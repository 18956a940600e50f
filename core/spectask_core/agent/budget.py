"""How much of the decisions fits into what a host passes on whole."""

from bisect import bisect_right
from collections.abc import Callable

from spectask_core.agent.cutting import size_of
from spectask_core.storage.fields import Doc
from spectask_core.traits import Act

# Claude Code diverts a hook's text to a file from 10,000 characters, and Codex from 2,500 tokens,
# which it counts as four bytes each. The rest is left for the hosts' own framing.
_HOOK_BYTES = 9_000
_ANSWER_BYTES = 30_000  # of a tool's answer; see `cutting.ANSWER_LIMIT`
_SMALLEST_PART = 200  # characters


def size_in_bytes(text: str) -> int:
    return len(text.encode(errors="backslashreplace"))


def in_words(decision: Doc) -> str:
    """Returns a described decision as the text that a hook shows."""
    if decision["action"] == Act.NOTE:
        what = "wrote"
    else:
        what = f"decided {decision['action']} ({decision['summary']})"
    if "part" in decision:
        what += f" ({decision['part']})"
    comment = f": “{decision['comment']}”" if decision["comment"] else ""
    about = f"On {decision['target']}" if {"task_dir", "kb_dir"} & decision.keys() else "To you"
    past = f"History of {decision['at']}, no longer an order. " if "history" in decision else ""
    output = f"\n{decision['output']}" if "output" in decision else ""
    return f"{past}{about}, {decision['by']} {what}{comment}{output}"


class Budget:
    """The space for decisions in one answer or hook.

    A decision that does not fit gets no receipt, and is delivered next time.
    """

    def __init__(self, size: int, measure: Callable[[Doc], int]) -> None:
        self.size = size
        self.left = size
        self.measure = measure
        self.is_spent = False  # then smaller decisions wait too, to keep the order
        self.admitted: dict[tuple[str, str], Doc] = {}  # a wait asks for the same ones again

    @classmethod
    def for_answer(cls) -> "Budget":
        return cls(_ANSWER_BYTES, lambda decision: size_of(decision) + len(", "))

    @classmethod
    def for_hook(cls, other_bytes: int) -> "Budget":
        return cls(_HOOK_BYTES - other_bytes, lambda each: size_in_bytes(f"- {in_words(each)}\n"))

    def admit(self, key: tuple[str, str], whole: Doc, shown: int) -> tuple[Doc | None, int | None]:
        """Returns what fits of a decision, and how much of its comment is shown (None for all).

        A decision that could never fit goes in parts. `shown` is where the last part has ended.
        """
        if key in self.admitted:
            return self.admitted[key], None
        if self.is_spent:
            return None, shown
        if self.measure(whole) <= self.left:
            self.admitted[key] = whole
            self.left -= self.measure(whole)
            return whole, None
        length = len(whole["comment"])
        ends = range(shown, length + 1)
        fitting = bisect_right(
            ends, self.left, key=lambda end: self.measure(_part(whole, shown, end))
        )
        end = shown + fitting - 1
        can_wait = self.measure(whole) <= self.size
        self.is_spent = can_wait or end < length
        if can_wait or end < min(length, shown + _SMALLEST_PART):
            return None, shown
        self.left -= self.measure(_part(whole, shown, end))
        return _part(whole, shown, end), end if end < length else None


def _part(whole: Doc, start: int, end: int) -> Doc:
    """Returns the decision with only one slice of its comment.

    It omits the list of line comments, because the comment includes them.
    """
    comment = whole["comment"]
    left_out = ("comments", "output") if start else ("comments",)
    rest = {key: value for key, value in whole.items() if key not in left_out}
    where = f"characters {start + 1:,} to {end:,} of {len(comment):,}"
    return rest | {"comment": comment[start:end], "part": where}

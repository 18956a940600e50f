"""The room for decisions in one answer. One that finds none gets no receipt, and comes next."""

from spectask_core.agent.cutting import cut_to, size_of
from spectask_core.storage.fields import Doc

FOR_DECISIONS = 30_000  # of the answer's limit
LONGEST_DECISION = FOR_DECISIONS - 1_000
SEPARATOR = len(", ")


class Room:
    def __init__(self) -> None:
        self.left = FOR_DECISIONS
        self.is_full = False
        self.admitted: dict[tuple[str, str], Doc] = {}  # by file and uid: a wait asks again

    def admit(self, file: str, uid: str, described: Doc) -> Doc | None:
        """The decision as it goes into the answer. Only one that fills an answer alone is cut."""
        if (file, uid) not in self.admitted and not self.is_full:
            entry = cut_to(LONGEST_DECISION, described, f"event {described['id']} of {file}")
            self.left -= size_of(entry) + SEPARATOR
            self.is_full = self.left < 0  # for smaller ones too, so that the order holds
            if not self.is_full:
                self.admitted[file, uid] = entry
        return self.admitted.get((file, uid))

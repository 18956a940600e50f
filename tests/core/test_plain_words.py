"""Stored names become words for a person, and nobody's own text is touched."""

import pytest

from spectask_core.plain_words import plain_decision, plain_summary


@pytest.mark.parametrize(
    ("action", "summary", "words"),
    [
        ("approve", "dev_design approved", "approved design"),
        ("reject", "plan rejected", "sent back plan"),
        ("approve", "human_review → reviewed", "approved"),
        ("approve", "running → completed", "signed off"),
        ("transition", "running → human_review", "set to waiting for review"),
        ("undo", "takes back approve: plan approved", "took back your approval"),
    ],
)
def test_a_decision_reads_as_what_the_person_did(action, summary, words):
    assert plain_decision(action, summary) == words


@pytest.mark.parametrize(
    ("summary", "words"),
    [
        (
            "dev_design: running → pending_user_confirmation",
            "design: running → waiting for approval",
        ),
        ("dev_design approved, reported by the agent", "says that design is approved"),
        ("step 1 completed: Rename human_review", "step 1 completed: Rename human_review"),
    ],
)
def test_only_our_part_of_an_agents_summary_is_reworded(summary, words):
    assert plain_summary(summary) == words

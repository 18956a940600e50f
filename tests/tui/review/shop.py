"""A change to review, and ways to read the review screen."""

RUN = "spec-task/t/runs/001"
CART = "".join(f"item_{n} = {n}\n" for n in range(1, 41))
CHANGED_CART = CART.replace("item_5 = 5", "item_5 = 'five'").replace("item_30 = 30", "item_30 = 0")


def hand_over(project):
    project.criterion(RUN, evidence="12 passed", command="true")
    project.finalize(RUN)


async def cursor_is_on(ui, words):
    await ui.until(
        lambda: any(row.startswith("▌") and words in row for row in ui.pane("code").split("\n"))
    )


async def comment(ui, words):
    await ui.press("c")
    ui.burst(*words)
    await ui.press("enter")


def decisions(project):
    """As the agent gets them."""
    return project.ok("task_wait", task_dir=RUN, timeout_seconds=0)["decisions"]


def places(decision):
    return [(each["path"], each["line"], each["end_line"]) for each in decision["comments"]]

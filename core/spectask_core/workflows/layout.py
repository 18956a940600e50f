"""Where a workflow's file lies. The tool hook imports this, so it stays light."""

import os

STATE_FILES = ("state.json", "feature-state.json")
DRAFTS = "spec-task/.drafts"


def state_file(kb_dir: str) -> str:
    """The workflow's file, or the name that a new one would get."""
    if os.path.basename(kb_dir) in STATE_FILES and os.path.isfile(kb_dir):
        return kb_dir
    files = [f"{kb_dir}/{name}" for name in STATE_FILES]
    return next(filter(os.path.lexists, files), files[0])

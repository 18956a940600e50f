"""The code that a piece of work has changed: checkpoints of work trees, and their differences."""

"""A workspace as a whole: where it is, its configuration, and what it holds now."""

"""The review screen. It is slow to import, so no module of the first frame does."""

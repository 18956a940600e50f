"""The review screen. It is slow to import, so nothing in the first frame imports it."""

"""Workflows (`state.json`)."""

"""Connecting an agent host to a project, and disconnecting it."""

"""Lands through a pull request: opens it, pushes rework, and polls it until it is merged."""

"""Lands approved work on its branch, exactly as approved and only once the checks pass."""

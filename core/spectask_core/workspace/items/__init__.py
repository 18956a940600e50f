"""The things that a person can select: one module for each kind, behind `base.Item`."""

"""How each kind of item is shown: one presenter for each, listed in `registry`."""

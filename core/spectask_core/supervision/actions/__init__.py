"""What a person can do: one module for each action, listed in `catalog`."""

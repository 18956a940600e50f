"""Landing through a pull request: opening it, adding rework, and following it until it merges."""

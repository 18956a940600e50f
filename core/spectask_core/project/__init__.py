"""Where work lies: the roots of workspaces, their config, and the home of each record."""

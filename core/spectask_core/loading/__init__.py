"""Reading a project's files into items."""

"""Following a project as its files change."""

"""What a person can do. Keys, footer, palette, help and commands all derive from `catalog.ACTIONS`."""

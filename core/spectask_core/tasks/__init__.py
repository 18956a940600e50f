"""Tasks and their runs (`status.yaml`)."""

"""The panes. Each draws only the lines that are in view."""

"""The dialogs, and the actions that they carry out."""

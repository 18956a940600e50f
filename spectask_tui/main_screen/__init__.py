"""The main screen and its parts. It opens the review and the dialogs, which do not import it."""

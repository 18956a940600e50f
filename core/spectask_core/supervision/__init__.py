"""The person's side: the inbox, the evidence and the actions."""

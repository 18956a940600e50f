"""The sessions of the hosts: what they report, whose work is whose, and what they were told."""

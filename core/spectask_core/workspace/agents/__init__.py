"""The sessions of the hosts: what their hooks report, and what a person decides about them."""

"""The spectask console and command line."""

"""The rules and files behind spectask."""

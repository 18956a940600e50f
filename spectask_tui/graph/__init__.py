"""The execute graph as boxes and edges."""

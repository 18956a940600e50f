"""`spectask demo`: scripted agents that work through the real tools and wait for a real person."""

"""The tools.

The command line, MCP, host adapters and the reference all derive from the registry.
"""

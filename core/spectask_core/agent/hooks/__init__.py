"""What a host runs before a prompt, before a tool call and when the agent stops."""

"""The agent's side: tools, hooks and the hosts that call them."""

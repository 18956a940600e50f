"""What the queue holds, and what each piece of work in it waits for. Nothing here starts any."""

"""Works out what the queue holds, and what each piece of work waits for. It starts nothing."""

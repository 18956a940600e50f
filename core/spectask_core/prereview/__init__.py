"""A second model reads a change before the person does. It approves nothing."""

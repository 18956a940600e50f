"""Has a second model review a change before the person does. That model approves nothing."""

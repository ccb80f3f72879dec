"""What a server would show a model, read from its code."""

"""Rules on what a server did in the sandbox."""

"""What the model sees of a server, and what its tools can do."""

"""What a server's credentials reach, what its tools need, and how to give it less."""

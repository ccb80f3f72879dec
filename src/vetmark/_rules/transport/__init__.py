"""Rules on how a server listens and connects."""

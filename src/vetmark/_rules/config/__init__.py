"""Rules on a server's entry in a client config, and on the client's settings."""

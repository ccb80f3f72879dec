"""Ways to isolate a server, one a file, behind `interface.Backend`."""

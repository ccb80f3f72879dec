"""Who can reach a server over HTTP: set-up shows what is wired to each port, and a request is run through it."""

"""Starts a local server in the sandbox, working out from its own words what it wants."""

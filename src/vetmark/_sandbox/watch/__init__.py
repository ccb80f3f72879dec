"""Observation from outside the sandbox: the sink that stands in for the internet, and the system call trace."""

"""Follows the arguments of each handler to the sinks that they reach."""

"""Runs hostile code in isolation, and watches it."""

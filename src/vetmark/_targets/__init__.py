"""Resolves what the user typed, and client configs, to the servers to audit."""

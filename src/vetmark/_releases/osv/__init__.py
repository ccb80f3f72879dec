"""Looks packages up in OSV, through its API or in a downloaded dump."""

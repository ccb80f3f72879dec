"""Finds what a server registers with its SDK."""

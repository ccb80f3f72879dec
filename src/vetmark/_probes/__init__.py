"""Experiments on a running server."""

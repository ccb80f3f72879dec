"""Parses source code and traces its data flow."""

"""Bounded reading, escaping, redaction and hashing of hostile bytes."""

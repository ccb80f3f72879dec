"""Signed, hash-chained records of audits, kept as static files."""

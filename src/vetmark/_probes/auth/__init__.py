"""Looks at an HTTP server's authorization: ordinary requests, a login, and active checks."""
